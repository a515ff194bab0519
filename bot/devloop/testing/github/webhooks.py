"""Sends signed webhooks, one at a time. Like GitHub, it never retries by itself."""

import asyncio
import hmac
import json
import secrets
import uuid
from dataclasses import dataclass, field

import aiohttp

from devloop.testing.github.shapes import Json


@dataclass
class Delivery:
    event: str
    payload: Json
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    status: int | None = None  # of the last attempt, if it was answered


class Webhooks:
    def __init__(self) -> None:
        self.url: str | None = None
        self.secret = secrets.token_hex(20)
        self.deliveries: list[Delivery] = []
        self._turn = asyncio.Lock()
        self._on_their_way: set[asyncio.Task[None]] = set()

    def announce(self, event: str, payload: Json) -> None:
        delivery = Delivery(event, json.loads(json.dumps(payload)))  # as things stand now
        self.deliveries.append(delivery)
        task = asyncio.create_task(self.send(delivery, self.url))
        self._on_their_way.add(task)
        task.add_done_callback(self._on_their_way.discard)

    async def flush(self) -> None:
        if self._on_their_way:
            await asyncio.wait(self._on_their_way)

    async def send(self, delivery: Delivery, url: str | None) -> None:
        if url is None:
            return
        body = json.dumps(delivery.payload, ensure_ascii=False).encode()
        async with self._turn, aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as session:
            try:
                async with session.post(url, data=body, headers=self.headers(delivery, body)) as response:
                    delivery.status = response.status
            except (aiohttp.ClientError, TimeoutError):
                delivery.status = None

    def headers(self, delivery: Delivery, body: bytes) -> dict[str, str]:
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/local",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.id,
            "X-Hub-Signature": "sha1=" + hmac.new(self.secret.encode(), body, "sha1").hexdigest(),
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest(),
        }
