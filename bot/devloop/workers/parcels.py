"""Carries records and bundles, through a server that takes 2 MiB at once and is all that the two sides share.

The first piece travels as the job's argument or answer. Each further piece is the argument of an activity that no
worker takes, and the other side reads it there.
"""

import asyncio
import struct
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from devloop.records.base import Record
from devloop.workers.connection import Connection
from devloop.workers.packing import RecordT, check_size, pack, unpack
from devloop.workers.protocol import PARCEL, Queues

PIECE_BYTES = 500_000  # from 512 KiB on, the server logs a warning for each
_COUNTS = struct.Struct(">II")  # the further pieces of the record, and those of its bundle
_KEPT_S = 2 * 3600  # longer than a job may be queued


@dataclass(frozen=True)
class Parcels:
    """Carries the pieces of one record, and of the bundle of commits that goes with it."""

    connection: Connection
    queues: Queues
    name: str
    _sent: list[str] = field(default_factory=list)

    async def send(self, record: Record, bundle: Path | None = None) -> bytes:
        """Sends them, and returns what the other side needs in order to receive them."""
        packed = await asyncio.to_thread(pack, record)
        size = (await asyncio.to_thread(bundle.stat)).st_size if bundle else 0
        check_size(size)
        further, of_bundle = range(PIECE_BYTES, len(packed), PIECE_BYTES), range(0, size, PIECE_BYTES)
        for number, start in enumerate(further):
            await self._send_piece(number, packed[start : start + PIECE_BYTES])
        if bundle:
            with bundle.open("rb") as file:  # it may be a whole repository, so it is never all in memory
                for number, _ in enumerate(of_bundle, len(further)):
                    await self._send_piece(number, await asyncio.to_thread(file.read, PIECE_BYTES))
        return _COUNTS.pack(len(further), len(of_bundle)) + packed[:PIECE_BYTES]

    async def receive(self, first: bytes, kind: type[RecordT]) -> RecordT:
        further, _ = _COUNTS.unpack_from(first)
        pieces = [await self.connection.argument(self._id(number)) for number in range(further)]
        return await asyncio.to_thread(unpack, b"".join([first[_COUNTS.size :], *pieces]), kind)

    async def receive_bundle(self, first: bytes, path: Path) -> Path | None:
        """Writes the bundle to this path and returns it, if one was sent."""
        further, of_bundle = _COUNTS.unpack_from(first)
        with path.open("wb") as file:
            for number in range(further, further + of_bundle):
                await asyncio.to_thread(file.write, await self.connection.argument(self._id(number)))
        return path if of_bundle else None

    async def delete(self) -> None:
        """Deletes each piece that was sent from here, whatever becomes of the others, and then looks for more.

        Pieces are sent in order, so that also finds those of a sender that died half-way.
        """
        await asyncio.gather(*map(self.connection.delete, self._sent))
        for number in count(len(self._sent)):
            if not await self.connection.delete(self._id(number)):
                return

    async def _send_piece(self, number: int, piece: bytes) -> None:
        self._sent.append(self._id(number))
        await self.connection.start(
            PARCEL, piece, id=self._id(number), queue=self.queues.parcels, queued_s=_KEPT_S, running_s=1
        )

    def _id(self, number: int) -> str:
        return f"{self.name}/{number}"


def parcels_of(connection: Connection, queues: Queues, attempt: str) -> tuple[Parcels, Parcels]:
    """Returns the parcels of a job, and those of its result."""
    return Parcels(connection, queues, f"{attempt}/job"), Parcels(connection, queues, f"{attempt}/result")
