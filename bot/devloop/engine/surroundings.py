"""Lets agents read the repository that their project will live in."""

import asyncio
from pathlib import Path

from devloop.api import Tool
from devloop.records.base import Record
from devloop.records.errors import Rejected

_PAGE_CHARACTERS = 16_000


class Place(Record):
    path: str = ""
    page: int = 1


def repository_tools(copy: Path) -> list[Tool]:
    async def read(place: Place) -> str:
        text = await asyncio.to_thread(_text_at, copy, place.path)
        start = (max(place.page, 1) - 1) * _PAGE_CHARACTERS
        more = f"\n[goes on in page {place.page + 1}]" if len(text) > start + _PAGE_CHARACTERS else ""
        return text[start : start + _PAGE_CHARACTERS] + more

    about = "List a folder or read a file of the repository that this project is added to. Its code can't be imported."
    return [Tool("read_repository", about, Place, read)] if copy.is_dir() else []


def _text_at(copy: Path, relative: str) -> str:
    try:
        path = (copy / relative.lstrip("/")).resolve()
        if not path.is_relative_to(copy.resolve()):
            raise FileNotFoundError
        if path.is_dir():
            return "\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in path.iterdir()))
        return path.read_text(encoding="utf-8", errors="replace")
    except (OSError, ValueError):
        raise Rejected(f"There is no {relative!r} in the repository. An empty path lists its top.") from None
