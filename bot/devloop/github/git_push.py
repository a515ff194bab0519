"""Runs `git push`.

Not through the store's repository: a push that hangs would hold the lock that the build needs for its commits, and a
thread can't be stopped.
"""

import asyncio
import base64
import os
import re
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from devloop.github.errors import Unavailable

_LONGEST_PUSH_S = 300
_INHERITED = ("PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_REJECTION = re.compile(r"\[(remote )?rejected\]")
# With a token that the remote doesn't take, git goes on to ask for a name.
_DENIAL = re.compile(r"could not read Username|Authentication failed|error: 40[13]|repository '.*' not found")


class PushRejected(Exception):
    """Trying again won't help until a person has changed something. The message is what git printed."""


class PushDenied(PushRejected):
    """It was the credential that the remote turned down."""


async def push(root: Path, url: str, refs: Mapping[str, str], token: str, stall_s: float) -> None:
    """Set all of the remote's refs to these objects, or none. Never forced."""
    specs = [f"{sha}:{ref}" for ref, sha in refs.items()]
    status, output = await _git(root, ["push", "--atomic", "--", url, *specs], _environment(url, token, stall_s))
    if status == 0:
        return
    said = "\n".join(line.rstrip() for line in output.splitlines() if not line.startswith("hint:"))
    if _REJECTION.search(said):
        raise PushRejected(said)
    raise PushDenied(said) if _DENIAL.search(said) else Unavailable(said)


def _environment(url: str, token: str, stall_s: float) -> dict[str, str]:
    """The token goes in a variable, which unlike an argument or a file no other user can read."""
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    settings = {
        f"http.{url}.extraHeader": f"Authorization: Basic {basic}",
        "http.followRedirects": "false",
        "http.lowSpeedLimit": "1",
        "http.lowSpeedTime": str(max(1, round(stall_s))),
        "core.hooksPath": os.devnull,
    }
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{f"GIT_CONFIG_KEY_{index}": key for index, key in enumerate(settings)},
        **{f"GIT_CONFIG_VALUE_{index}": value for index, value in enumerate(settings.values())},
        "GIT_CONFIG_COUNT": str(len(settings)),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOW_PROTOCOL": "https:http",
        "GIT_DIR": ".git",
    }


async def _git(root: Path, args: list[str], env: Mapping[str, str]) -> tuple[int | None, str]:
    process = await asyncio.create_subprocess_exec(
        "git",
        *args,
        cwd=root,
        env=env,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    try:
        output, _ = await asyncio.wait_for(process.communicate(), _LONGEST_PUSH_S)
    except TimeoutError:
        raise Unavailable(f"git push took longer than {_LONGEST_PUSH_S} seconds") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with its helper for HTTP
            await process.communicate()
    return process.returncode, output.decode(errors="replace")
