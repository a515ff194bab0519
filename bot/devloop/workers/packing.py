"""Packs a job or a result as one ZIP archive.

A job's programs mostly have the same files, so each content is stored once.
"""

import hashlib
import io
from collections.abc import Callable
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

from devloop.records.base import Record
from devloop.records.errors import EnvironmentFault

RecordT = TypeVar("RecordT", bound=Record)

MAX_BYTES = 2**30
_OUTLINE = "outline.json"  # the record, with each content's hash in its place


def pack(record: Record, max_bytes: int = MAX_BYTES) -> bytes:
    contents: dict[str, bytes] = {}

    def set_aside(content: bytes) -> bytes:
        name = hashlib.sha256(content).hexdigest()
        contents[name] = content
        return name.encode()

    outline = record.model_validate(_with_bytes(record.model_dump(), set_aside))
    check_size(sum(map(len, contents.values())), max_bytes)
    with ZipFile(packed := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {_OUTLINE: outline.to_line(), **contents}.items():
            archive.writestr(name, content)
    return packed.getvalue()


def check_size(size: int, max_bytes: int = MAX_BYTES) -> None:
    if size > max_bytes:
        raise EnvironmentFault(
            f"A job with {size >> 20} MiB of files can't travel: the limit is {max_bytes >> 20} MiB."
        )


def unpack(packed: bytes, kind: type[RecordT]) -> RecordT:
    with ZipFile(io.BytesIO(packed)) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    outline = kind.model_validate_json(contents[_OUTLINE])
    return kind.model_validate(_with_bytes(outline.model_dump(), lambda name: contents[name.decode()]))


def _with_bytes(value: Any, replace: Callable[[bytes], bytes]) -> Any:
    match value:
        case bytes():
            return replace(value)
        case dict():
            return {key: _with_bytes(item, replace) for key, item in value.items()}
        case list():
            return [_with_bytes(item, replace) for item in value]
    return value
