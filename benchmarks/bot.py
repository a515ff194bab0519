"""Runs `devloop serve` in a process of its own, known to a local GitHub, and sends it signed webhooks."""

import asyncio
import hmac
import json
import os
import re
import sys
import tempfile
import time
import uuid
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from benchmarks.observed import STARTED
from tests.support import shell

TOKEN = "the-benchmarks-own-token"
IMPORTS = {"PYTHONPATH": os.pathsep.join(sys.path)}  # so that another process runs the same code


@dataclass
class Server:
    url: str
    pid: int
    start_up_s: float
    folder: Path

    @property
    def started(self):
        """Lists the arguments of each program that the server has started."""
        return list(map(json.loads, (self.folder / STARTED).read_text().split("\n")[:-1]))

    @property
    def cpu_s(self):
        """Gives the CPU time of the server alone."""
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    @property
    def peak_mb(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1]) * 1024 / 1e6


@asynccontextmanager
async def _listening(*argv, cwd, **env):
    """Runs a program that prints a line with "listening" and its address. Its log is not read, so it goes to a file."""
    with tempfile.TemporaryFile() as log:
        began = time.monotonic()
        process = await asyncio.create_subprocess_exec(
            *map(str, argv), cwd=cwd, env=shell.environment(**env), stdout=asyncio.subprocess.PIPE, stderr=log
        )
        try:
            while "listening" not in (line := (await process.stdout.readline()).decode()):
                assert line, log.seek(0) or log.read().decode()
            yield Server(re.search(r"http://[\d.:]+", line)[0], process.pid, time.monotonic() - began, cwd)
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.communicate()


def serving(folder, github, model, **settings):
    app = github.app_settings()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "key.pem").write_text(app.private_key)
    settings |= {
        "data_dir": folder / "data",
        "api_token": TOKEN,
        "model": "openai:stand-in",
        "model_base_url": model.url,
        "github_app_id": app.app_id,
        "github_private_key_path": "key.pem",
        "github_webhook_secret": app.webhook_secret,
        "github_api_url": app.api_url,
    }
    env = {f"DEVLOOP_{name.upper()}": value for name, value in settings.items()}
    return _listening(sys.executable, "-m", "benchmarks.observed", "serve", "--port", 0, cwd=folder, **IMPORTS, **env)


class Sender:
    """Sends a comment on an issue that has no project, which DevLoop must store. Raw HTTP leaves the server the CPU."""

    def __init__(self, payload, secret):
        body = json.dumps(payload).encode()
        self.size = len(body)
        signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
        self._rest = (
            f"\r\nX-GitHub-Event: issue_comment\r\nX-Hub-Signature-256: sha256={signature}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        ).encode() + body

    @classmethod
    async def of(cls, github):
        with github.losing_webhooks():
            issue = await github.open_issue(await github.create_repo("talk"), "Talk", by="stranger")
            await github.comment(issue, "Nothing to build here.")
        return cls(github.webhooks.deliveries[-1].payload, github.webhooks.secret)

    async def send(self, url, *, until, gap_s=0):
        """Sends the webhooks on one connection. Gives the seconds that each answer took."""
        address, waits = URL(url), []
        start = f"POST /webhook HTTP/1.1\r\nHost: {address.authority}\r\nX-GitHub-Delivery: ".encode()
        reader, writer = await asyncio.open_connection(address.host, address.port)
        while not until():
            began = time.monotonic()
            writer.write(start + str(uuid.uuid4()).encode() + self._rest)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 20"), head
            length = re.search(rb"(?i)content-length: (\d+)", head)
            await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"0\r\n\r\n"))
            waits.append(time.monotonic() - began)
            if gap_s:
                await asyncio.sleep(gap_s)
        writer.close()
        return waits


def p99_ms(waits):
    return 1000 * sorted(waits)[int(len(waits) * 0.99)]
