"""Is a driver's side of the control socket.

It is put beside every driver's files, and needs only the standard library.
"""

import json
import os
import shutil
import socket
import time
from collections.abc import Mapping, Sequence
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import quote

START_LIMIT_S = 30


class DidNotStart(Exception):
    """A service did not start. The message holds the service's log."""


def start(env: Mapping[str, str] | None = None) -> dict[str, str]:
    """Start the services in order, on the data as it is. Returns their URLs by name, once all of them answer."""
    urls = {}
    for name in _ask("list"):
        service = _ask("start", name=name, env=env or {})
        _wait_for(name, service["url"], service["health"])
        urls[name] = service["url"]
    return urls


def stop() -> None:
    _ask("stop")


def reset(seed: Path | None = None) -> None:
    """Stop the services, and leave `DATA_DIR` empty, or a copy of `seed`."""
    stop()
    data = Path(os.environ["DATA_DIR"])
    for path in data.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    if seed:
        shutil.copytree(seed, data, dirs_exist_ok=True)


def run(
    args: Sequence[str], stdin: str = "", env: Mapping[str, str] | None = None, timeout_s: float = 60
) -> dict[str, Any]:
    """Run the job's command with more arguments. Returns `exit_code`, `stdout`, `stderr` and `timed_out`."""
    return dict(_ask("run", args=args, stdin=stdin, env=env or {}, timeout_s=timeout_s))


def log() -> str:
    """Returns what the services have printed since they last started."""
    return "\n".join(_ask("logs").values())


def _wait_for(name: str, url: str, health: str) -> None:
    deadline = time.monotonic() + START_LIMIT_S
    while not _answers(url, health):
        if (code := _ask("status", name=name)) is not None:
            raise DidNotStart(f"{name} exited with status {code} before it answered. It printed:\n{log()}")
        if time.monotonic() > deadline:
            problem = f"{name} did not answer GET {health} on PORT within {START_LIMIT_S} s."
            raise DidNotStart(f"{problem} It printed:\n{log()}")
        time.sleep(0.01)


def _answers(url: str, path: str) -> bool:
    connection = HTTPConnection(url.removeprefix("http://"), timeout=5)
    try:
        connection.request("GET", quote(path, safe="/?&=%"))
        reply = connection.getresponse()
        reply.read(65536)
        return reply.status != 503
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _ask(do: str, **arguments: object) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["CONTROL_SOCKET"])
        connection.sendall(json.dumps({"do": do, **arguments}).encode() + b"\n")
        reply = json.loads(connection.makefile("rb").readline())
    if "error" in reply:
        raise ValueError(reply["error"])
    return reply["ok"]
