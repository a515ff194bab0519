"""Sorts the failures of a call to GitHub by whether waiting can help."""

from collections.abc import Iterator
from contextlib import contextmanager


class Unavailable(Exception):
    """GitHub is down, limits us or won't let the App in. The same call may work later."""


class Refused(Exception):
    """GitHub understood the call, and said no."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status} {message}")
        self.status = status

    @property
    def gone(self) -> bool:
        return self.status in (404, 410)


class LockedOut(Unavailable):
    """The App is uninstalled or suspended, or its key is wrong. Only a person can put that right."""


class NotInstalled(LockedOut):
    """The key is right, but the App is not installed there, or is suspended."""


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if not refusal.gone:
            raise
