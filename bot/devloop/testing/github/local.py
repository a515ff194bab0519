"""Lets a test or the demo drive the local GitHub."""

import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from aiohttp import web

from devloop.github.settings import AppSettings
from devloop.testing.github import bare
from devloop.testing.github.credentials import private_key_pem
from devloop.testing.github.errors import error_replies
from devloop.testing.github.faults import Fault, Faults, Flake
from devloop.testing.github.forge import Forge
from devloop.testing.github.limits import Kind, Limits
from devloop.testing.github.people import People
from devloop.testing.github.routes import routes
from devloop.testing.github.traffic import Traffic
from devloop.testing.github.webhooks import Delivery
from devloop.testing.github.world import APP_ID, OWNER, Clock, Installation, Issue, Repo

_MAX_PUSH_BYTES = 200 * 2**20


class LocalGitHub(People):
    """Keeps its state in `folder`, so a second one on the same folder goes on where the first stopped.

    The repositories, issues and comments that it returns are live: they show later changes.
    """

    def __init__(
        self, folder: Path, *, api_prefix: str = "/api/v3", page_size: int = 100, now: Callable[[], float] = time.time
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.clock = Clock(now)
        self._forge = Forge(folder.resolve(), self.clock, api_prefix, page_size)
        self._port_file = folder / "port"
        self._faults = Faults()
        self._traffic = Traffic(api_prefix)
        self.limits = Limits(self._forge)
        self.webhooks = self._forge.webhooks  # set its `url` once the bot listens
        self.requests = self._traffic.requests  # each as "METHOD /path"
        self.observers = self._traffic.observers
        self.writes = self.limits.writes
        self.tokens = self._forge.credentials.issued
        self.app = self._forge.world.app
        self.app_permissions = self._forge.world.app.permissions  # a change applies to new tokens
        self.app_events = self._forge.world.app.events

    async def __aenter__(self) -> Self:
        layers = [self._traffic.middleware, self._faults.middleware, self.limits.middleware, error_replies]
        app = web.Application(middlewares=layers, client_max_size=_MAX_PUSH_BYTES)
        app.add_routes(routes(self._forge))
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        self._forge.shapes.site = f"http://127.0.0.1:{await self._listen()}"
        return self

    async def _listen(self) -> int:
        """Listens on the folder's first port unless that is taken, since links to it are stored. Gives the port."""
        try:
            await web.TCPSite(self._runner, "127.0.0.1", int(self._port_file.read_text())).start()
        except (OSError, ValueError):
            await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        port: int = self._runner.addresses[0][1]
        if not (self._port_file.exists() and self._port_file.read_text()):
            self._port_file.write_text(str(port))
        return port

    async def __aexit__(self, *_: object) -> None:
        for fault in self._faults.added:
            fault.end()
        await self._runner.cleanup()
        await self.webhooks.flush()

    def app_settings(self) -> AppSettings:
        return AppSettings(str(APP_ID), private_key_pem(), self.webhooks.secret, self._forge.shapes.api)

    @property
    def page_size(self) -> int:
        return self._forge.page_size

    @page_size.setter
    def page_size(self, size: int) -> None:
        self._forge.page_size = size

    # Looking

    @property
    def web_url(self) -> str:
        return self._forge.shapes.site

    def installation(self, owner: str = OWNER) -> Installation:
        return self._forge.world.installations[owner]

    def find_repo(self, name: str, *, owner: str = OWNER) -> Repo | None:
        return self._forge.world.find(owner, name)

    def clone_url(self, repo: Repo) -> str:
        """Gives a repository's address, from which anyone can clone a public one.

        Run git off the event loop, which has to serve it.
        """
        return f"{self._forge.shapes.repo_page(repo)}.git"

    def issue_url(self, issue: Issue) -> str:
        """Gives the address of a page that shows the thread."""
        return self._forge.shapes.issue_page(issue)

    def git_dir(self, repo: Repo) -> Path:
        return self._forge.git_dir(repo)

    async def branches(self, repo: Repo) -> dict[str, str]:
        return bare.refs(self.git_dir(repo), "heads")

    async def tags(self, repo: Repo) -> dict[str, str]:
        return bare.refs(self.git_dir(repo), "tags")

    async def files(self, repo: Repo, ref: str = "") -> dict[str, str]:
        """Gives the text of each file, by path."""
        git_dir = self.git_dir(repo)
        found = [entry for entry in await bare.entries(git_dir, ref or repo.default_branch) if entry.is_file]
        return {path: data.decode(errors="replace") for path, data in (await bare.read_all(git_dir, found)).items()}

    # Trouble

    async def redeliver(self, delivery: Delivery) -> None:
        await self.webhooks.send(delivery, self.webhooks.url)

    @contextmanager
    def losing_webhooks(self) -> Iterator[None]:
        """Loses the webhooks that are sent inside the block.

        They are listed in `webhooks.deliveries`, to be redelivered in any order.
        """
        url, self.webhooks.url = self.webhooks.url, None
        try:
            yield
        finally:
            self.webhooks.url = url

    def fail(
        self,
        pattern: str = "",
        *,
        status: int = 503,
        times: float = math.inf,
        after_effect: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> Fault:
        """Fail the requests, git's too, whose "METHOD /path" matches the regular expression."""
        return self._faults.add(Fault(pattern, status, times, after_effect, headers or {}))

    def hang(self, pattern: str = "", *, times: float = math.inf, after_effect: bool = False) -> Fault:
        """Leave the matching requests unanswered until the fault ends."""
        return self._faults.add(Fault(pattern, 504, times, after_effect, hangs=True))

    def flake(self, share: float, *, seed: int = 0, pattern: str = "") -> Fault:
        """Fail that share of the requests, half before and half after they take effect."""
        return self._faults.add(Flake(pattern, share=share, dice=random.Random(seed)))

    def rate_limit(self, kind: Kind, seconds: float, *, status: int = 403) -> None:
        self.limits.impose(kind, seconds, status)

    def revoke_tokens(self) -> None:
        self._forge.credentials.revoke_all()

    def protect(self, repo: Repo, refs: str, reason: str) -> None:
        """Refuse pushes to the refs that match a shell pattern, such as `refs/tags/*`."""
        (self.git_dir(repo) / "rule").write_text(f"{refs}\n{reason}\n")

    def unprotect(self, repo: Repo) -> None:
        (self.git_dir(repo) / "rule").unlink()
