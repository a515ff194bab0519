"""This process: its log, and how it ends."""

import asyncio
import logging
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import structlog

from devloop.store.redaction import for_log

T = TypeVar("T")


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return for_log(super().format(record))


def _configure_log(level: int) -> None:
    libraries = logging.StreamHandler(sys.stderr)
    libraries.setFormatter(_Redacting())
    logging.basicConfig(handlers=[libraries])
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            # Rich's tracebacks would print local variables, keys among them.
            structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
            lambda _logger, _level, line: for_log(str(line)),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def run_until_signal(work: Coroutine[Any, Any, T], *, log_level: int = logging.WARNING) -> T | None:
    """None if Ctrl-C or SIGTERM ended it. The work is cancelled then, and tidies up as it unwinds."""
    _configure_log(log_level)

    async def main() -> T | None:
        task = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(main())
