"""What the operator tells the GitHub side."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class AppSettings:
    app_id: str
    private_key: str = field(repr=False)  # the PEM text
    webhook_secret: str = field(repr=False)
    api_url: str = "https://api.github.com"
    accounts: Sequence[str] = ()  # the logins that are served; if empty, the App's owner


@dataclass(frozen=True)
class Pace:
    """The waits, in seconds. The defaults suit the real GitHub."""

    write_gap_s: float = 1  # between any two writes
    gather_s: float = 1  # for a burst of changes to end, between two looks at one project
    progress_gap_s: float = 15  # between two edits of a status comment that only show progress
    first_retry_s: float = 2
    longest_retry_s: float = 300
    rate_limit_s: float = 60  # after a rate limit that doesn't say how long it lasts
    timeout_s: float = 30

    @classmethod
    def quick(cls) -> "Pace":
        """For a GitHub on this machine."""
        return cls(
            write_gap_s=0, gather_s=0.05, progress_gap_s=0.2, first_retry_s=0.02, longest_retry_s=0.2, rate_limit_s=0.2
        )
