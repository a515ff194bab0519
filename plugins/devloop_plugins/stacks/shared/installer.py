"""Runs a package manager, which gets its own settings and none of DevLoop's keys."""

import asyncio
import os
import re
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from subprocess import PIPE

from devloop.api import EnvironmentFault, trimmed

_LIMIT_S = 600
FIRST_LIMIT_S = 120  # npm can hang with everything downloaded, and the next try finds those files cached
_NEEDED_BY_ALL = r"SSL_(CERT_FILE|CERT_DIR|CLIENT_CERT)|(?i:(https?|all|no)_proxy)|XDG_\w+|HOME|NETRC|PATH|TMPDIR"


async def tries(
    argv: Sequence[str], settings: str, pauses_s: Sequence[float], stdin: str = ""
) -> AsyncIterator[tuple[bool, str, str]]:
    """Runs a command, and again after each pause, for as long as the caller wants another result."""
    yield await run(argv, settings, stdin, FIRST_LIMIT_S if pauses_s else _LIMIT_S)
    for pause in pauses_s:
        await asyncio.sleep(pause)
        yield await run(argv, settings, stdin)


async def run(argv: Sequence[str], settings: str, stdin: str = "", limit_s: float = _LIMIT_S) -> tuple[bool, str, str]:
    """Runs a command, and returns whether it succeeded, its output and its errors.

    `settings` is a pattern for the variables that it reads.
    """
    env = {name: value for name, value in os.environ.items() if re.fullmatch(f"{settings}|{_NEEDED_BY_ALL}", name)}
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, cwd="/", start_new_session=True
    )
    try:
        async with asyncio.timeout(limit_s):
            output, errors = await process.communicate(stdin.encode())
    except TimeoutError:
        return False, "", f"It did not finish within {limit_s} s."
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # it may have workers
            await process.wait()
    return process.returncode == 0, output.decode(), errors.decode(errors="replace")


def fault(message: str) -> EnvironmentFault:
    """Returns a fault without the password that an address may hold."""
    return EnvironmentFault(trimmed(re.sub(r"://[^/\s]*@", "://", message), 2000))
