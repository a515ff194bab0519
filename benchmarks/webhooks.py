"""Counts signed webhooks a second on 32 connections. DevLoop syncs each before it answers."""

import asyncio
import statistics
import time

from benchmarks.bot import Sender, p99_ms, serving
from benchmarks.rig import Row
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script

CONNECTIONS, ROUNDS, WARM_UP_S, ROUND_S = 32, 3, 3, 5


async def measure(folder):
    async with LocalGitHub(folder / "github") as github, ModelServer(Script()) as model:
        sender = await Sender.of(github)
        rounds = [await _flood(serving(folder / str(number), github, model), sender) for number in range(ROUNDS)]
    rate, p99 = map(statistics.median, zip(*rounds, strict=True))
    return [Row(f"Synced webhooks of {sender.size:,} bytes a second", rate, at_least=1000, detail=f"p99 {p99:.1f} ms")]


async def _flood(starting, sender):
    async def send_for(seconds):
        end = time.monotonic() + seconds
        senders = (sender.send(server.url, until=lambda: time.monotonic() > end) for _ in range(CONNECTIONS))
        return [wait for waits in await asyncio.gather(*senders) for wait in waits]

    async with starting as server:
        await send_for(WARM_UP_S)
        waits = await send_for(ROUND_S)
    return len(waits) / ROUND_S, p99_ms(waits)
