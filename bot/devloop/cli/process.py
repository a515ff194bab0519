"""Runs this process's work, and decides how it ends."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from functools import cache
from typing import Any

from devloop.cli.output.log import LogFormat, configure_log

# Exit codes
BLOCKED = 3
INTERRUPTED = 130


def run_until_signal(
    work: Coroutine[Any, Any, None], *, log_level: int = logging.WARNING, log_format: LogFormat = "text"
) -> bool:
    """Runs the work, and returns False if Ctrl-C or SIGTERM ended it.

    The work is cancelled then, and tidies up as it unwinds.
    """
    configure_log(log_level, log_format)

    async def main() -> bool:
        task = asyncio.create_task(work)
        # Once only, so that no second signal cuts the tidying short. `cancelling()` would count a timeout as the first.
        cancel_once = cache(task.cancel)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, cancel_once)
        await asyncio.wait([task])
        if task.cancelled():
            return False
        task.result()
        return True

    return asyncio.run(main())
