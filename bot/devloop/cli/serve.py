"""`devloop serve`: the bot."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from aiohttp import web

from devloop.cli.choices import choose_app, limits
from devloop.cli.into import publishing
from devloop.cli.process import run_until_signal
from devloop.cli.settings import load_settings
from devloop.cli.wiring import parts_for, running_engine
from devloop.engine.engine import Engine
from devloop.engine.housekeeping.housekeeper import Chore, Housekeeper
from devloop.github.bot import GitHubBot
from devloop.records.errors import UsageError
from devloop.web.app import create_app


def run_server(host: str | None, port: int | None, data_dir: Path | None) -> None:
    settings = load_settings(host=host, port=port, data_dir=data_dir)
    app = choose_app(settings)
    parts = parts_for(settings)

    async def serve() -> None:
        async with (
            running_engine(settings.data_dir, parts) as engine,
            publishing(engine, watch_gap_s=10),
            GitHubBot(app, engine, limits=limits(settings)) if app else nullcontext() as bot,
            listening(engine, bot, settings.host, settings.port) as url,
            Housekeeper(engine, settings.zone, _chores(bot), compress_all=settings.compress_old_runs).scheduled(),
        ):
            await engine.pick_up()
            webhooks = f"Webhooks go to {url}/webhook" if bot else "GitHub is not set up, so it takes no webhooks"
            print(f"DevLoop is listening on {url}, with its data in {engine.data.path}. {webhooks}.", flush=True)
            await asyncio.Event().wait()

    run_until_signal(serve(), log_level=logging.INFO)


def _chores(bot: GitHubBot | None) -> dict[str, Chore]:
    return {"deliveries": bot.forget_deliveries} if bot else {}


@asynccontextmanager
async def listening(engine: Engine, bot: GitHubBot | None, host: str, port: int) -> AsyncIterator[str]:
    runner = web.AppRunner(create_app(engine, bot), access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise UsageError(f"Can't listen on {host}:{port}: {cause}. Choose another --port or --host.") from None
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
