"""Gitea on loopback: a git server that we did not write."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from tests.support import shell
from tests.support.tools import conda_program

_NOBODY = 65534
_SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[repository]
ROOT = {home}/repositories
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, home, url, session, token):
        self.url, self.token = url, token
        self.git_dir = home / "repositories" / "ann" / "shop.git"
        self._session = session

    async def call(self, method, path, **data):
        headers = {"Authorization": f"token {self.token}"}
        url = f"{self.url}/api/v1{path}"
        while True:
            async with self._session.request(method, url, json=data or None, headers=headers) as got:
                if got.ok:
                    return await got.json() if got.content_type == "application/json" else None
                assert "try again later" in await got.text(), await got.text()
            await asyncio.sleep(0.1)

    async def until_it_has(self, path):
        """Gitea takes a push first, and enters it in its database a little later."""
        headers = {"Authorization": f"token {self.token}"}
        while True:
            async with self._session.get(f"{self.url}/api/v1{path}", headers=headers) as got:
                if got.ok and await got.json():  # until then it lists an empty repository
                    return
            await asyncio.sleep(0.1)


@asynccontextmanager
async def running_gitea():
    """Gitea refuses root. So it gets a folder, and a copy of itself, that another user can reach."""
    with tempfile.TemporaryDirectory(prefix="gitea-") as name:
        home, port = Path(name), shell.free_port()
        shutil.copy(await asyncio.to_thread(conda_program, "gitea", "gitea"), home / "gitea")
        (home / "app.ini").write_text(_SETTINGS.format(port=port, home=home))
        command = [home / "gitea", "--config", home / "app.ini", "--work-path", home]
        how = {"cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": name, "USER": "git"}, **_unprivileged(home)}
        token = await asyncio.to_thread(_first_user, command, how)
        server = await asyncio.create_subprocess_exec(
            *command, "web", stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True, **how
        )
        try:
            async with aiohttp.ClientSession() as session:
                await shell.until_serving(server, session, url := f"http://127.0.0.1:{port}")
                yield Gitea(home, url, session, token)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            await server.wait()


def _unprivileged(home):
    if os.geteuid():
        return {}
    for path in (home, *home.iterdir()):
        os.chown(path, _NOBODY, _NOBODY)
    return {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}


def _first_user(command, how):
    def run(*words):
        done = subprocess.run([*command, *words], capture_output=True, text=True, **how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("migrate")
    who = ["--username", "ann", "--email", "ann@example.invalid", "--random-password", "--must-change-password=false"]
    said = run("admin", "user", "create", *who, "--access-token", "--access-token-scopes", "all")
    return re.search(r"\b[0-9a-f]{40}\b", said)[0]
