"""This process: its log, and how it ends."""

import asyncio
import logging
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

T = TypeVar("T")


def run_until_signal(work: Coroutine[Any, Any, T], *, log_level: int = logging.WARNING) -> T | None:
    """None if Ctrl-C or SIGTERM ended it. The work is cancelled then, and tidies up as it unwinds."""
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            # Rich's tracebacks would print local variables, keys among them.
            structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(log_level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )

    async def main() -> T | None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(main())
