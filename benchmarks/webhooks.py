"""Counts signed webhooks a second on 32 connections, beside Probot. DevLoop syncs each before it answers."""

import asyncio
import statistics
import time
from pathlib import Path

from benchmarks.bot import Sender, listening, p99_ms, serving
from benchmarks.rig import Row
from devloop.testing.github import LocalGitHub
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from tests.support.tools import conda_program, npm_package

PROBOT = "14.3.2"
CONNECTIONS, ROUNDS, WARM_UP_S, ROUND_S = 32, 3, 3, 5


async def measure(folder):
    node, probot = conda_program("nodejs=24", "node"), npm_package("probot", PROBOT)
    async with LocalGitHub(folder / "github") as github, ModelServer(Script()) as model:
        sender, app, ours, theirs = await Sender.of(github), github.app_settings(), [], []
        env = {"PROBOT": probot / "lib/index.js", "KEY": app.private_key, "SECRET": app.webhook_secret}
        for number in range(ROUNDS):
            ours.append(await _flood(serving(folder / str(number), github, model), sender))
            script = Path(__file__).with_name("probot.mjs")
            theirs.append(await _flood(listening(node, script, cwd=folder, **env), sender))
    (rate, p99), (their_rate, their_p99) = (map(statistics.median, zip(*runs, strict=True)) for runs in (ours, theirs))
    detail = f"p99 {p99:.1f} ms; Probot, which stores none, takes {their_rate:,.0f} with a p99 of {their_p99:.1f} ms"
    return [Row(f"Synced webhooks of {sender.size:,} bytes a second", rate, at_least=1000, detail=detail)]


async def _flood(starting, sender):
    async def send_for(seconds):
        end = time.monotonic() + seconds
        senders = (sender.send(server.url, until=lambda: time.monotonic() > end) for _ in range(CONNECTIONS))
        return [wait for waits in await asyncio.gather(*senders) for wait in waits]

    async with starting as server:
        await send_for(WARM_UP_S)
        waits = await send_for(ROUND_S)
    return len(waits) / ROUND_S, p99_ms(waits)
