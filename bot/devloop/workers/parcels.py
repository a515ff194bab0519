"""Carries records of any size, through a server that takes 2 MiB at once and is all that the two sides share.

The first piece travels as the job's argument or answer. Each further piece is the argument of an activity that no
worker takes, and the other side reads it there.
"""

import asyncio
from dataclasses import dataclass
from itertools import count

from devloop.records.base import Record
from devloop.workers.connection import Connection
from devloop.workers.packing import RecordT, pack, unpack
from devloop.workers.protocol import PARCEL, Queues

PIECE_BYTES = 500_000  # from 512 KiB on, the server logs a warning for each
_COUNT_BYTES = 4
_KEPT_S = 2 * 3600  # longer than a job may be queued


@dataclass(frozen=True)
class Parcels:
    """Carries the pieces of one record."""

    connection: Connection
    queues: Queues
    name: str

    async def send(self, record: Record) -> bytes:
        """Sends a record, and returns what the other side needs in order to receive it."""
        packed = await asyncio.to_thread(pack, record)
        further = range(PIECE_BYTES, len(packed), PIECE_BYTES)
        for number, start in enumerate(further):
            piece = packed[start : start + PIECE_BYTES]
            await self.connection.start(
                PARCEL, piece, id=self._id(number), queue=self.queues.parcels, queued_s=_KEPT_S, running_s=1
            )
        return len(further).to_bytes(_COUNT_BYTES) + packed[:PIECE_BYTES]

    async def receive(self, first: bytes, kind: type[RecordT]) -> RecordT:
        numbers = range(int.from_bytes(first[:_COUNT_BYTES]))
        packed = b"".join([first[_COUNT_BYTES:], *[await self.connection.argument(self._id(n)) for n in numbers]])
        return await asyncio.to_thread(unpack, packed, kind)

    async def delete(self) -> None:
        """Deletes the pieces. They were sent in order, so this also finds those of a sender that died half-way."""
        for number in count():
            if not await self.connection.delete(self._id(number)):
                return

    def _id(self, number: int) -> str:
        return f"{self.name}/{number}"


def parcels_of(connection: Connection, queues: Queues, attempt: str) -> tuple[Parcels, Parcels]:
    """Returns the parcels of a job, and those of its result."""
    return Parcels(connection, queues, f"{attempt}/job"), Parcels(connection, queues, f"{attempt}/result")
