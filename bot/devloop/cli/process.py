"""This process: how it runs, and how it ends."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

from devloop.cli.log import LogFormat, configure_log

T = TypeVar("T")


def run_until_signal(
    work: Coroutine[Any, Any, T], *, log_level: int = logging.WARNING, log_format: LogFormat = "text"
) -> T | None:
    """None if Ctrl-C or SIGTERM ended it. The work is cancelled then, and tidies up as it unwinds."""
    configure_log(log_level, log_format)

    async def main() -> T | None:
        task = asyncio.create_task(work)
        # Once only, so that no second signal cuts the tidying short. `cancelling()` would count a timeout as the first.
        cancel_once = cache(task.cancel)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, cancel_once)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(main())
