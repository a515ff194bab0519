"""Lets hidden tests start, stop and run the release, which is in another sandbox.

It is put beside every task's tests, and needs only the standard library.
"""

import json
import os
import shutil
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

START_LIMIT_S = 30


class DidNotStart(Exception):
    """The service did not start. The message holds its log."""


def start(env: Mapping[str, str] | None = None) -> dict[str, str]:
    """Starts the service on the data as it is. Once it answers, returns its URL under the name `release`."""
    url = _ask("start", env=env or {})
    return {"release": url} if url else {}


def stop() -> None:
    _ask("stop")


def reset(seed: Path | None = None) -> None:
    """Stops the service, empties its servers, and leaves `DATA_DIR` empty, or a copy of `seed`."""
    _ask("reset")
    if seed:
        shutil.copytree(seed, os.environ["DATA_DIR"], dirs_exist_ok=True)


def run(
    args: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None, timeout_s: float = 60
) -> dict[str, Any]:
    """Runs `./run` with these arguments. Returns `exit_code`, `stdout`, `stderr` and `timed_out`."""
    return dict(_ask("run", args=args, stdin=stdin, env=env or {}, timeout_s=timeout_s))


def log() -> str:
    """Returns what the service has printed since it last started."""
    return str(_ask("log"))


def _ask(do: str, **arguments: object) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["CONTROL_SOCKET"])
        connection.sendall(json.dumps({"do": do, **arguments}).encode() + b"\n")
        reply = json.loads(connection.makefile("rb").readline())
    if "did_not_start" in reply:
        raise DidNotStart(reply["did_not_start"])
    if "error" in reply:
        raise ValueError(reply["error"])
    return reply["ok"]
