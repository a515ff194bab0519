"""Gives lists a page at a time. A cursor counts from the old end, so new items shift no later page."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from pydantic import Field

from devloop.records.base import Record
from devloop.store.folder import ProjectFolder
from devloop.store.tail import NoSuchLine
from devloop.web.errors import invalid
from devloop.web.views import ItemT, Page

T = TypeVar("T")

Limit = Annotated[int, Field(ge=1, le=500, description="The most items to give")]
ABOUT_CURSOR = "The `next_cursor` of the page before"


class Paging(Record):
    limit: Limit = 100
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{0,15}$", description=ABOUT_CURSOR)


def in_order(sources: Sequence[T], paging: Paging, item: Callable[[T], ItemT]) -> Page[ItemT]:
    start = int(paging.cursor or 0)
    end = start + paging.limit
    return _page([item(source) for source in sources[start:end]], len(sources), end if end < len(sources) else 0)


def newest_first(sources: Sequence[T], paging: Paging, item: Callable[[T], ItemT]) -> Page[ItemT]:
    """Give a page of `sources`, which are oldest first. Only those on the page are made into items."""
    end = min(int(paging.cursor or len(sources)), len(sources))
    start = max(0, end - paging.limit)
    return _page([item(source) for source in reversed(sources[start:end])], len(sources), start)


def from_the_end(folder: ProjectFolder, log: str, kind: type[ItemT], paging: Paging, total: int | None) -> Page[ItemT]:
    """Give a page of a log, newest first. The cursor is an offset in the log."""
    try:
        entries = folder.last_entries(log, kind, paging.limit, int(paging.cursor) if paging.cursor else None)
    except NoSuchLine:
        raise invalid(("cursor", "It is not one that this list gave")) from None
    return _page([entry for _, entry in entries], total, entries[-1][0] if entries else 0)


def as_it_is(item: T) -> T:
    return item


def _page(items: list[ItemT], total: int | None, next_at: int) -> Page[ItemT]:
    return Page(items=items, total=total, next_cursor=str(next_at) if next_at else None)
