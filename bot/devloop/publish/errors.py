"""Why work has not arrived, by whether waiting can help."""

from typing import Literal

Cause = Literal[
    "rule",
    "workflows",
    "access",
    "moved",
    "pull_request",
    "checked_out",
    "rewritten",
    "unrelated",
    "tag_taken",
    "no_base",
    "unreadable",
    "ended",
]


class Delayed(Exception):
    """The same may work later."""


class Overtaken(Delayed):
    """The remote changed between two looks at it."""


class Stopped(Exception):
    """Trying again won't help until a person has changed something. The message has the particulars."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause
