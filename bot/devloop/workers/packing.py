"""Packs a request or a reply for its way through Temporal."""

import zlib
from typing import TypeVar

from devloop.records.base import Record
from devloop.records.errors import EnvironmentFault

RecordT = TypeVar("RecordT", bound=Record)

MAX_BYTES = 2**30


def pack(record: Record, max_bytes: int = MAX_BYTES) -> bytes:
    check_size(len(line := record.to_line()), max_bytes)
    return zlib.compress(line, level=1)


def check_size(size: int, max_bytes: int = MAX_BYTES) -> None:
    if size > max_bytes:
        raise EnvironmentFault(
            f"A job with {size >> 20} MiB of files can't travel: the limit is {max_bytes >> 20} MiB."
        )


def unpack(packed: bytes, kind: type[RecordT]) -> RecordT:
    return kind.model_validate_json(zlib.decompress(packed))
