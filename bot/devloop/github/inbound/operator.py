"""Starts a project in a repository for the operator, on an issue that the App opens for it."""

import asyncio
from contextlib import suppress
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi, repo_path
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import Installation, Issue, Repo
from devloop.github.inbound.issue_text import repository_name
from devloop.github.inbound.link_keeper import LinkKeeper
from devloop.github.inbound.repo_config import read_config
from devloop.github.inbound.start import in_repository
from devloop.github.inbound.triggers import settings_file
from devloop.github.settings import Limits
from devloop.github.state import thread_index
from devloop.projects import Projects
from devloop.records.base import digest
from devloop.records.errors import UsageError
from devloop.records.state.project import NewProject, Project
from devloop.records.text import one_line
from devloop.store import files
from devloop.store.redaction import redact_text

_LONGEST_BODY, _LONGEST_TITLE = 65_536, 200


class OperatorRequests:
    """Its methods raise Unavailable while GitHub can't be asked."""

    def __init__(self, projects: Projects, client: Client, link_keeper: LinkKeeper, limits: Limits) -> None:
        self._projects = projects
        self._client = client
        self._link_keeper = link_keeper
        self._limits = limits
        self._starting = asyncio.Lock()

    async def repositories(self) -> list[Repo]:
        """Lists the repositories that the App is installed on, of the accounts that it serves."""
        client = self._client

        async def installations(signed: str) -> list[Installation]:
            listed = client.api.getiter("/app/installations?per_page=100", jwt=signed)
            return [Installation.model_validate(item) async for item in listed]

        found = []
        for each in await client.as_app(installations):
            if not each.suspended_at and await self._link_keeper.serves(str((each.account or {}).get("login", ""))):
                found += await client.pages(each.id, "/installation/repositories?per_page=100", "repositories")
        return sorted(map(Repo.model_validate, found), key=lambda repo: (repo.owner.login.lower(), repo.name.lower()))

    async def start(self, repository: str, request: NewProject) -> Project:
        """Opens the issue and creates its project. A repeat with the origin's key does neither. Raises UsageError."""
        if len(request.text) > _LONGEST_BODY:
            raise UsageError(f"The requirement becomes an issue there, which holds {_LONGEST_BODY:,} characters.")
        try:
            async with self._starting:
                return await self._start(repository, request)
        except Refused as refusal:
            fix = "The repository needs issues turned on, and the App write access to Issues and Contents."
            raise UsageError(f"GitHub refused ({refusal}). {fix}") from None

    async def _start(self, repository: str, request: NewProject) -> Project:
        named = repository_name(repository, self._client.api.base_url)
        found = await self._link_keeper.locate(named.owner, named.name)
        if found is None or not await self._link_keeper.serves(found[1].owner.login):
            raise UsageError(f"DevLoop can't build in {named}. Check the name, and that the App is installed there.")
        target, repo = found
        content, path = await settings_file(RepoApi(self._client, target))
        config = await asyncio.to_thread(read_config, content, self._limits, path)
        placed = await in_repository(self._client, target, request, config, self._limits)
        issue = await self._issue(target, request)
        link = Link.at(target, issue).but(bug_issues=config.bug_issues, closings_known=True)
        project = await self._projects.create(
            placed.but(company_id=str(repo.owner.id), origin=link.origin(private=repo.private))
        )
        owned = thread_index.Owned(project_id=project.id, kind="project")
        await finish_in_thread(thread_index.remember, self._projects.data_path, repo.id, issue.number, owned)
        return project

    async def _issue(self, target: Target, request: NewProject) -> Issue:
        record = self._record(target, request.origin.key)
        if record:
            with suppress(FileNotFoundError):
                return Issue.model_validate_json(await asyncio.to_thread(record.read_bytes))
        text = redact_text(request.text)
        title = one_line(redact_text(request.name) or text.strip().partition("\n")[0], _LONGEST_TITLE)
        url, content = f"{repo_path(target)}/issues", {"title": title, "body": text}
        issue = Issue.model_validate(await self._client.send(target.installation_id, "POST", url, content))
        if record:
            place = issue.model_copy(update={"title": "", "body": None})
            await finish_in_thread(files.replace, record, place.model_dump_json().encode())
        return issue

    def _record(self, target: Target, key: str | None) -> Path | None:
        name = digest(str(target.repo_id), key or "").removeprefix("sha256:")
        return self._projects.data_path / "github" / "requests" / f"{name}.json" if key else None
