"""Writes this process's log to standard error: a line for each entry, as text or JSON, without its secrets."""

import logging
import sys
from typing import Literal

import structlog
from structlog.typing import Processor

from devloop.records.logs import Event
from devloop.store.redaction import for_log

log = structlog.get_logger()

LogFormat = Literal["text", "json"]

_TOO_MANY = {"agent.stream", "agent.step", "agent.todolist", "project.usage"}
# What says which thing it is, and how it went. People's and models' words stay in the project's own files.
_LOGGED = (
    *("agent", "mode", "unit_id", "run_id", "bug_id", "rev", "tag", "sha"),
    *("from", "to", "blocked_reason", "reason", "ok", "category", "code", "duration_ms", "tokens"),
)


def configure_log(level: int, log_format: LogFormat = "text") -> None:
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    rendering = [*_renderers(log_format), lambda _logger, _level, line: for_log(str(line))]
    structlog.configure(
        processors=[*stamps, *rendering],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    libraries = logging.StreamHandler(sys.stderr)
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamps, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
        )
    )
    logging.basicConfig(handlers=[libraries])
    logging.captureWarnings(log_format == "json")


def log_event(event: Event) -> None:
    if event.name not in _TOO_MANY:
        fields = {name: value for name in _LOGGED if (value := event.data.get(name)) is not None}
        call = {"call": event.data["call_id"]} if "call_id" in event.data else {}
        log.info(event.name, project=event.project_id, **call, **fields)


def _renderers(log_format: LogFormat) -> list[Processor]:
    """Returns the renderers of a format, which give plain tracebacks.

    Richer ones would print local variables, keys among them.
    """
    if log_format == "json":
        return [structlog.processors.format_exc_info, structlog.processors.JSONRenderer(ensure_ascii=False)]
    return [structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)]
