"""Keeps each project's link true. A webhook is only the cue: GitHub is asked, so their order doesn't matter."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.api.endpoints import segment
from devloop.github.api.errors import NotInstalled
from devloop.github.api.link import ORIGIN, Link, Target, repository_key
from devloop.github.api.payloads import Installation, Repo
from devloop.github.settings import served_accounts
from devloop.projects import Projects
from devloop.records.state.project import Project
from devloop.store.data_dir import NoSuchProject


async def linked_projects(projects: Projects, target_id: int | None = None) -> list[tuple[Project, Link]]:
    """Lists the projects that came from GitHub, with their links: all, or those whose code goes to one repository."""

    def read(project_ids: Iterable[str]) -> Iterator[tuple[Project, Link]]:
        for project_id in project_ids:
            with suppress(OSError, ValueError, NoSuchProject):  # one damaged project must not hold up all others
                project = projects.folder(project_id).project()
                if link := Link.current(project):
                    yield project, link

    ending = "" if target_id is None else repository_key("", target_id)  # the API's address may have changed
    entries = projects.newest(projects.count())
    chosen = [each.id for each in entries if each.origin == ORIGIN and each.repository.endswith(ending)]
    return await asyncio.to_thread(lambda: list(read(chosen)))


class LinkKeeper:
    def __init__(
        self,
        projects: Projects,
        client: Client,
        accounts: Sequence[str],
        on_move: Callable[[str], None],
        on_visibility: Callable[[str, bool], Awaitable[None]],
    ) -> None:
        self._projects = projects
        self._client = client
        self._accounts = accounts
        self._on_move = on_move
        self._on_visibility = on_visibility
        self._saving = asyncio.Lock()

    async def serves(self, account: str) -> bool:
        owner = "" if self._accounts else str((await self._client.app()).owner.get("login", ""))
        return account.lower() in map(str.lower, served_accounts(self._accounts, owner))

    async def locate(self, owner: str, name: str) -> tuple[Target, Repo] | None:
        """Find the repository that has or had this name, or None if the App is let into no such one."""
        path, client = f"/repos/{segment(owner)}/{segment(name)}", self._client
        try:
            reply = await client.as_app(lambda signed: client.api.getitem(f"{path}/installation", jwt=signed))
        except NotInstalled:
            return None
        if (installation := Installation.model_validate(reply)).suspended_at:
            return None
        repo = Repo.model_validate(await client.get(installation.id, path))
        return Target.at(installation.id, repo), repo

    async def refresh(self, known: Target) -> tuple[Target, Repo] | None:
        """Finds where a repository now is, and tells the links to it."""
        found = await self.locate(known.repo_owner, known.repo_name)
        if found is None or found[1].id != known.repo_id or not await self.serves(found[1].owner.login):
            return None
        for project, link in await linked_projects(self._projects):
            if link.readdressed(found[0]) != link:
                await self.change(project.id, lambda latest: latest.readdressed(found[0]))
            await self._check_visibility(project, link, found[1])
        return found

    async def _check_visibility(self, project: Project, link: Link, repo: Repo) -> None:
        """Tell a project of a change in visibility. It is private while all its repositories are."""
        places = {place.repo_id: place for place in (link.home, link.target)}
        if places.pop(repo.id, None) is None or project.ended or repo.private == project.origin.private:
            return
        others = [await self.locate(place.repo_owner, place.repo_name) for place in places.values() if repo.private]
        if all(other and other[1].private for other in others):
            await self._on_visibility(project.id, repo.private)

    async def refresh_account(self, login: str) -> None:
        """Refresh the links into an account, after a change to the App's installation there."""
        for project, link in await linked_projects(self._projects):
            if places := {place for place in (link.home, link.target) if place.repo_owner.lower() == login.lower()}:
                for place in places:
                    await self.refresh(place)
                self._on_move(project.id)

    async def link(self, project_id: str) -> Link:
        return await asyncio.to_thread(lambda: self._read(project_id)[1])

    async def change(self, project_id: str, changed: Callable[[Link], Link]) -> None:
        async with self._saving:
            project, link = await asyncio.to_thread(self._read, project_id)
            await finish_in_thread(changed(link).save, project)
        self._on_move(project_id)

    async def note(self, project_id: str, **changes: Any) -> None:
        await self.change(project_id, lambda link: link.but(**changes))

    def _read(self, project_id: str) -> tuple[Project, Link]:
        project = self._projects.folder(project_id).project()
        if (link := Link.current(project)) is None:
            raise ValueError(f"{project_id} did not come from GitHub")
        return project, link
