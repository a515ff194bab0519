"""Holds what a check found, and how that reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from devloop.records.text import one_line

_LONGEST = 2000
_SHORTEST_SECRET = 4  # a local server's stand-in key, such as `x`, would blank out letters


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "warn", "FAIL", "skip"]
    subject: str
    seen: str
    fix: str = ""

    def text(self, secrets: Iterable[str]) -> str:
        seen, fix = self.seen, self.fix
        for secret in (secret for secret in secrets if len(secret) >= _SHORTEST_SECRET):
            seen, fix = seen.replace(secret, "[secret]"), fix.replace(secret, "[secret]")
        line = f"{self.verdict:<5} {self.subject}: {one_line(seen, _LONGEST)}"
        return f"{line}\n      Fix: {one_line(fix, _LONGEST)}" if fix else line


def ok(subject: str, seen: str) -> Finding:
    return Finding("ok", subject, seen)


def failed(subject: str, seen: str, fix: str) -> Finding:
    return Finding("FAIL", subject, seen, fix)


def warned(subject: str, seen: str, fix: str) -> Finding:
    """Reports something that only some projects need, or that only makes them slower."""
    return Finding("warn", subject, seen, fix)


def unchecked(subject: str, why: str) -> Finding:
    return Finding("skip", subject, f"not checked: {why}")
