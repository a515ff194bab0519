"""The local GitHub, as a test or the demo drives it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from aiohttp import web

from devloop.github.settings import AppSettings
from devloop.testing.github import git_http
from devloop.testing.github.credentials import private_key_pem
from devloop.testing.github.faults import Fault, Weather
from devloop.testing.github.forge import Forge
from devloop.testing.github.pages import Pages
from devloop.testing.github.rest import Rest, error_replies
from devloop.testing.github.webhooks import Delivery
from devloop.testing.github.world import APP_ID, OWNER, Access, Comment, Issue, Repo

_MAX_PUSH_BYTES = 200 * 2**20


class LocalGitHub:
    """Keeps its state in `folder`, so a second one on the same folder goes on where the first stopped.

    The repositories, issues and comments that it returns are live: they show later changes. A person's action returns
    once its webhook has been answered. By default the person is the repository's owner.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._forge = Forge(folder.resolve())
        self._weather = Weather()
        self.clock = self._forge.clock
        self.webhooks = self._forge.webhooks  # set its `url` once the bot listens
        self.requests = self._weather.requests  # each as "METHOD /path"
        self.tokens = self._forge.credentials.issued
        self.app_permissions = self._forge.world.permissions  # a change applies to new tokens

    async def __aenter__(self) -> Self:
        app = web.Application(middlewares=[self._weather.middleware, error_replies], client_max_size=_MAX_PUSH_BYTES)
        for part in (Rest, git_http.GitServer, Pages):
            app.add_routes(part(self._forge).routes())
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._forge.shapes.site = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self.webhooks.flush()

    def app_settings(self) -> AppSettings:
        return AppSettings(str(APP_ID), private_key_pem(), self.webhooks.secret, self._forge.shapes.api)

    # Repositories

    async def create_repo(
        self,
        name: str,
        *,
        owner: str = OWNER,
        private: bool = False,
        default_branch: str = "main",
        collaborators: Mapping[str, Access] | None = None,
    ) -> Repo:
        """An empty repository, with the App installed."""
        repo = Repo(
            id=self._forge.world.new_id(),
            owner=owner,
            name=name,
            private=private,
            default_branch=default_branch,
            collaborators=dict(collaborators or {}),
            created_at=self.clock.stamp(),
        )
        self._forge.world.repos[repo.id] = repo
        self._forge.save()
        await git_http.create(self.git_dir(repo), default_branch)
        return repo

    def find_repo(self, name: str, *, owner: str = OWNER) -> Repo | None:
        return self._forge.world.find(owner, name)

    def rename(self, repo: Repo, name: str) -> None:
        repo.former_names.append(repo.name)
        repo.name = name
        self._forge.save()

    def clone_url(self, repo: Repo) -> str:
        """Anyone can clone a public repository. Run git off the event loop, which has to serve it."""
        return f"{self._forge.shapes.repo_page(repo)}.git"

    def git_dir(self, repo: Repo) -> Path:
        return self._forge.git_dir(repo)

    async def branches(self, repo: Repo) -> dict[str, str]:
        return await git_http.refs(self.git_dir(repo), "heads")

    async def tags(self, repo: Repo) -> dict[str, str]:
        return await git_http.refs(self.git_dir(repo), "tags")

    async def commit(self, repo: Repo, files: dict[str, str]) -> None:
        """The owner commits to the default branch."""
        await git_http.commit(self.git_dir(repo), repo.default_branch, files, repo.owner)

    # Issues

    async def open_issue(
        self, repo: Repo, title: str, body: str | None = None, *, by: str = "", pull_request: bool = False
    ) -> Issue:
        issue = self._forge.open_issue(repo, title, body, by or repo.owner, pull_request)
        await self.webhooks.flush()
        return issue

    async def edit_issue(
        self, issue: Issue, *, title: str | None = None, body: str | None = None, by: str = ""
    ) -> None:
        fields = {name: text for name, text in (("title", title), ("body", body)) if text is not None}
        self._forge.edit_issue(issue, fields, by or self._owner(issue))
        await self.webhooks.flush()

    async def comment(self, issue: Issue, body: str, *, by: str = "") -> Comment:
        comment = self._forge.add_comment(issue, body, by or self._owner(issue))
        await self.webhooks.flush()
        return comment

    async def delete_comment(self, issue: Issue, comment: Comment) -> None:
        self._forge.delete_comment(issue, comment, self._owner(issue))
        await self.webhooks.flush()

    def issue_url(self, issue: Issue) -> str:
        """A page that shows the thread."""
        return self._forge.shapes.issue_page(issue)

    def _owner(self, issue: Issue) -> str:
        return self._forge.world.repos[issue.repo_id].owner

    # Trouble

    async def redeliver(self, delivery: Delivery) -> None:
        await self.webhooks.send(delivery, self.webhooks.url)

    @contextmanager
    def losing_webhooks(self) -> Iterator[None]:
        """They are listed in `webhooks.deliveries`, to be redelivered in any order."""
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
        fault = Fault(pattern, status, times, after_effect, headers or {})
        self._weather.faults.append(fault)
        return fault

    def revoke_tokens(self) -> None:
        self._forge.credentials.revoke_all()

    def protect(self, repo: Repo, refs: str, reason: str) -> None:
        """Refuse pushes to the refs that match a shell pattern, such as `refs/tags/*`."""
        (self.git_dir(repo) / "rule").write_text(f"{refs}\n{reason}\n")

    def unprotect(self, repo: Repo) -> None:
        (self.git_dir(repo) / "rule").unlink()
