"""`devloop serve` runs the bot."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from aiohttp import web

from devloop.cli.choices import choose_app, limits
from devloop.cli.into.publishing import publishing
from devloop.cli.output.log import log_event
from devloop.cli.process import run_until_signal
from devloop.cli.settings import load_settings
from devloop.cli.wiring import running_engine, services_for
from devloop.engine.engine import Engine
from devloop.engine.housekeeping.housekeeper import Chore, Housekeeper
from devloop.github.bot import GitHubBot
from devloop.records.errors import UsageError
from devloop.web.access import Access
from devloop.web.app import create_app

_PATIENCE_AT_THE_END_S = 2  # for requests under way


def run_server(host: str | None, port: int | None, data_dir: Path | None) -> None:
    settings = load_settings(host=host, port=port, data_dir=data_dir)
    app = choose_app(settings)
    parts = services_for(settings)

    async def serve() -> None:
        async with running_engine(settings.data_dir, parts) as engine:
            engine.subscribe(log_event)
            await engine.restore_queue()
            await open_ways_in(engine)

    async def open_ways_in(engine: Engine) -> None:
        async with (
            publishing(engine, watch_gap_s=10),
            GitHubBot(app, engine, limits=limits(settings)) if app else nullcontext() as bot,
            listening(
                engine, bot, settings.host, settings.port, access := Access.of(engine.data_path, settings.api_token)
            ) as url,
            Housekeeper(
                engine,
                settings.zone,
                _chores(bot),
                compress_all=settings.compress_old_runs,
                cache_max_gb=settings.cache_max_gb,
            ).scheduled(),
            engine.stopping_first(),
        ):
            gc.freeze()  # or each full collection would walk all that was imported, while answers wait
            await engine.pick_up()
            webhooks = f"Webhooks go to {url}/webhook" if bot else "GitHub is not set up, so it takes no webhooks"
            print(f"DevLoop is listening on {url}, with its data in {engine.data.path}. {webhooks}.")
            print(_way_in(url, access), flush=True)
            await asyncio.Event().wait()

    run_until_signal(serve(), log_level=logging.INFO, log_format=settings.log_format)


def _way_in(url: str, access: Access) -> str:
    """Says how to open the dashboard.

    Output that is not a terminal is likely a log, which must hold nothing that lets its reader in.
    """
    url = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
    token = f"the token in {access.file}" if access.file else "the token that DEVLOOP_API_TOKEN sets"
    if sys.stdout.isatty():
        return f"Open the dashboard: {access.link(url)}\nThat link works for a day. The API takes {token}."
    return f"Open the dashboard at {url}/ and sign in with {token}."


def _chores(bot: GitHubBot | None) -> dict[str, Chore]:
    return {"deliveries": bot.forget_deliveries} if bot else {}


@asynccontextmanager
async def listening(
    engine: Engine, bot: GitHubBot | None, host: str, port: int, access: Access | None = None
) -> AsyncIterator[str]:
    """Serves while the block runs, and gives the server's address.

    Without `access`, the token is the data folder's own.
    """
    runner = web.AppRunner(create_app(engine, bot, access), access_log=None, shutdown_timeout=_PATIENCE_AT_THE_END_S)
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
