"""Holds what the operator tells the GitHub side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

import jwt

from devloop.records.state.project import Budgets

Start = Literal["always", "when_asked"]


@dataclass(frozen=True)
class AppSettings:
    app_id: str
    private_key: str = field(repr=False)  # the PEM text
    webhook_secret: str = field(repr=False)
    api_url: str = "https://api.github.com"
    accounts: Sequence[str] = ()  # the logins that are served; if empty, the App's owner

    def sign(self, claims: dict[str, Any]) -> str:
        """Make a JWT with the App's key. It blocks."""
        return jwt.encode(claims, _parsed(self.private_key), algorithm="RS256")

    def key_can_sign(self) -> bool:
        """Say whether the private key can sign a JWT. It blocks."""
        try:
            self.sign({})
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):  # which one depends on what the text is instead
            return False
        return True


@lru_cache(maxsize=4)
def _parsed(private_key: str) -> Any:
    """Read a key once: that takes far longer than signing, and each missed delivery needs a signature."""
    return jwt.get_algorithm_by_name("RS256").prepare_key(private_key)


def served_accounts(listed: Sequence[str], app_owner: str) -> list[str]:
    """List the logins that are served, which are to be compared in lower case."""
    return [login.strip().removeprefix("@") for login in listed or [app_owner]]


@dataclass(frozen=True)
class Limits:
    """Sets how far a repository's `.github/devloop.yml` may go."""

    budgets: Budgets = field(default_factory=Budgets)  # it may only lower them
    models: Sequence[str] = ()  # it may choose among these, each as `provider:name`
    require_approval: bool = False  # it can't switch this off
    start: Start | None = None  # it may say otherwise; with neither, what the repository holds decides


@dataclass(frozen=True)
class Pace:
    """Sets the waits, in seconds. The defaults suit the real GitHub."""

    write_gap_s: float = 1  # between any two writes
    gather_s: float = 1  # for a burst of changes to end, between two looks at one project
    progress_gap_s: float = 15  # between two edits that only show progress, of all projects together
    first_retry_s: float = 2
    longest_retry_s: float = 300
    rate_limit_s: float = 60  # after a rate limit that doesn't say how long it lasts
    timeout_s: float = 30
    look_s: float = 5  # that a round of work waits for people's commits to be fetched
    sweep_gap_s: float = 300  # between two looks for missed deliveries
    refused_s: float = 3600  # before a write that GitHub refused is tried again, if nobody asks sooner
    review_gather_s: float = 10  # for a reviewer's next line comment
    ci_gather_s: float = 600  # for the other jobs once one has failed, and for a check to appear
    ci_patience_s: float = 6 * 3600  # for checks to end
    ci_poll_s: float = 300  # between two looks at checks that are waited for, should no webhook come
    writes_per_minute: int = 80
    writes_per_hour: int = 500
    sleep: Callable[[float], Awaitable[None]] = field(default=asyncio.sleep, repr=False)  # every wait is made with it

    @classmethod
    def quick(cls) -> "Pace":
        """Give a pace for a GitHub on this machine."""
        return cls(
            write_gap_s=0,
            writes_per_minute=10**6,
            writes_per_hour=10**6,
            gather_s=0.05,
            progress_gap_s=0.2,
            first_retry_s=0.02,
            longest_retry_s=0.2,
            rate_limit_s=0.2,
            review_gather_s=0,
        )
