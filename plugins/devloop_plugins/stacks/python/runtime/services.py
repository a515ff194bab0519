"""Child processes, which end when the block that started them does."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPException
from typing import Any

from .client import Client
from .launch import command
from .units import Unit

START_LIMIT_S = 30


class DidNotStart(Exception):
    pass


@contextmanager
def child(argv: list[str], env: dict[str, str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(argv, env=env, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Services(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.urls: dict[str, str] = {}  # by variable, such as AUTH_BE_URL
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start_dependencies(self, unit: Unit, settings: dict[str, str]) -> None:
        for name in unit.services:
            self.start(Unit.named(name), settings)

    def start(self, unit: Unit, settings: dict[str, str]) -> str:
        """Serve a unit on a free port. Returns its URL once it answers."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        argv, env = command(unit, {**settings, **self.urls, "HOST": "127.0.0.1", "PORT": str(port)})
        self.processes[unit.id] = self.enter_context(child(argv, env, stdin=subprocess.DEVNULL, stdout=2))
        url = self.urls[f"{unit.module.upper()}_URL"] = f"http://127.0.0.1:{port}"
        deadline = time.monotonic() + START_LIMIT_S
        while not _answers(url, unit.health):
            if self.processes[unit.id].poll() is not None or time.monotonic() > deadline:
                raise DidNotStart(f"{unit.id} did not start.")
            time.sleep(0.02)
        return url


def supervise(unit: Unit, arguments: list[str]) -> int:
    """Run a unit until it ends, or a service that it needs does."""
    with Services() as services:
        services.start_dependencies(unit, {})
        argv, env = command(unit, services.urls)
        process = services.enter_context(child(argv + arguments, env))
        while process.poll() is None:
            if ended := [name for name, other in services.processes.items() if other.poll() is not None]:
                print(f"{ended[0]} has ended, and {unit.id} needs it.", file=sys.stderr)
                return 1
            time.sleep(0.05)
        return process.returncode


def _answers(url: str, path: str) -> bool:
    try:
        return Client(url).send("GET", path, None, {}, timeout=5).status_code != 503
    except (OSError, HTTPException):
        return False
