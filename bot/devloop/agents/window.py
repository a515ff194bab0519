"""How much a model can read, and how much of that a conversation may fill."""

from dataclasses import dataclass

from devloop.agents.usage import BYTES_PER_TOKEN

UNKNOWN_WINDOW = 128_000
LARGEST_WINDOW = 200_000  # every request pays for all that it holds, so a larger one is used only if asked for
LEAST_FREE = 1000  # with less, an agent would work blind

# Shares of what the prompt leaves free. The gap between the first two lets a cached prefix last many requests.
_FULL = 0.7
_ACCOUNT = 0.3
_PAGE = 0.25


@dataclass
class Window:
    """Sizes other than `tokens` are as estimated from bytes."""

    tokens: int
    prompt: int = 0  # what is never cut: the tools, the system prompt and the task
    density: float = 1  # the tokens that the server counts for each that was estimated

    @classmethod
    def of(cls, given: int | None, known: int | None) -> "Window":
        return cls(given or min(known or UNKNOWN_WINDOW, LARGEST_WINDOW))

    @property
    def page_characters(self) -> int:
        return int(self._free * _PAGE * BYTES_PER_TOKEN)

    @property
    def account_bytes(self) -> int:
        return int(self._free * _ACCOUNT * BYTES_PER_TOKEN)

    def is_full(self, size: int) -> bool:
        return size - self.prompt > self._free * _FULL

    def note_count(self, size: int, counted: int) -> None:
        self.density = max(counted / max(size, 1), 1)

    def note_overflow(self, size: int) -> None:
        self.tokens = min(self.tokens, int(size * self.density))

    @property
    def _free(self) -> float:
        return max(self.tokens / self.density - self.prompt, LEAST_FREE)
