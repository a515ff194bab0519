"""Sends signed webhooks, one at a time, and keeps them. Like GitHub, it never retries by itself."""

import asyncio
import hmac
import json
import os
import secrets
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from devloop.testing.github.shapes import Json
from devloop.testing.github.world import Clock

_FIRST_ATTEMPT_ID = 10**12


@dataclass
class Delivery:
    event: str
    payload: Json
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: int | None = None  # of the last attempt, if it was answered

    def body(self) -> bytes:
        return json.dumps(self.payload, ensure_ascii=False).encode()


@dataclass(frozen=True)
class Attempt:
    id: int
    delivery: Delivery
    at: str
    status: int | None
    redelivery: bool


class Webhooks:
    def __init__(self, journal: Path, clock: Clock) -> None:
        self.url: str | None = None
        self.secret = secrets.token_hex(20)
        self.deliveries: list[Delivery] = []
        self.attempts: list[Attempt] = []
        self.observers: list[Callable[[Delivery], None]] = []
        self.unsent: dict[str, tuple[str, Json]] = {}
        self._journal = journal
        self._clock = clock
        self._turn = asyncio.Lock()
        self._on_their_way: set[asyncio.Task[None]] = set()
        if journal.exists():
            self._load()

    def announce(self, event: str, payload: Json) -> None:
        delivery = Delivery(event, json.loads(json.dumps(payload)))  # as things stand now
        self.deliveries.append(delivery)
        self.unsent[delivery.id] = (event, delivery.payload)
        for observe in self.observers:
            observe(delivery)
        self.send_soon(delivery, redelivery=False)

    def send_soon(self, delivery: Delivery, *, redelivery: bool) -> None:
        task = asyncio.create_task(self.send(delivery, self.url, redelivery=redelivery))
        self._on_their_way.add(task)
        task.add_done_callback(self._on_their_way.discard)

    async def flush(self) -> None:
        if self._on_their_way:
            await asyncio.wait(self._on_their_way)

    async def send(self, delivery: Delivery, url: str | None, *, redelivery: bool = True) -> None:
        async with self._turn:
            delivery.status = await self._post(delivery, url) if url else None
            self._note_attempt(delivery, redelivery=redelivery)

    def list_as_failed(self, unsent: Mapping[str, tuple[str, Json]]) -> None:
        """Lists as failed what a killed run had yet to send.

        The real GitHub would have lived on, and found nobody there.
        """
        sent = {delivery.id for delivery in self.deliveries}
        for guid, (event, payload) in unsent.items():
            if guid not in sent:
                self.deliveries.append(Delivery(event, payload, guid))
                self._note_attempt(self.deliveries[-1], redelivery=False)

    def _note_attempt(self, delivery: Delivery, *, redelivery: bool) -> None:
        outcome: Json = {"at": self._clock.stamp(), "status": delivery.status, "redelivery": redelivery}
        self._add_attempt(delivery, outcome)
        with self._journal.open("a") as journal:
            print(json.dumps([delivery.id, delivery.event, delivery.payload, outcome]), file=journal)
        self.unsent.pop(delivery.id, None)

    async def _post(self, delivery: Delivery, url: str) -> int | None:
        body = delivery.body()
        headers, timeout = self.headers(delivery, body), aiohttp.ClientTimeout(total=10)
        try:
            async with aiohttp.request("POST", url, data=body, headers=headers, timeout=timeout) as response:
                return response.status
        except (aiohttp.ClientError, TimeoutError):
            return None

    def _add_attempt(self, delivery: Delivery, outcome: Json) -> None:
        self.attempts.append(Attempt(_FIRST_ATTEMPT_ID + len(self.attempts), delivery, **outcome))

    def _load(self) -> None:
        *lines, torn = self._journal.read_text().split("\n")
        known: dict[str, Delivery] = {}
        for guid, event, payload, outcome in map(json.loads, lines):
            known.setdefault(guid, Delivery(event, payload, guid)).status = outcome["status"]
            self._add_attempt(known[guid], outcome)
        self.deliveries += known.values()
        if torn:
            os.truncate(self._journal, sum(len(line) + 1 for line in lines))  # it is ASCII

    def headers(self, delivery: Delivery, body: bytes) -> dict[str, str]:
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/local",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.id,
            "X-Hub-Signature": "sha1=" + hmac.new(self.secret.encode(), body, "sha1").hexdigest(),
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest(),
        }
