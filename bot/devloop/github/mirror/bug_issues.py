"""Opens, updates and closes bug issues, so that repeating any of it is harmless."""

from datetime import UTC, timedelta
from typing import Any

import structlog

from devloop.concurrency import finish_in_thread
from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused
from devloop.github.api.link import Target
from devloop.github.api.markdown import marker_key
from devloop.github.state import thread_index
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.posted import BugIssue, PostedLog
from devloop.github.state.writes import ShowBug
from devloop.projects import Projects
from devloop.records.base import digest

_CLOCKS_DIFFER_BY = timedelta(days=1)  # at most

log = structlog.get_logger()


class BugIssues:
    def __init__(self, client: Client, mirror: MirrorState, projects: Projects, posted_log: PostedLog) -> None:
        self._client = client
        self._mirror = mirror
        self._projects = projects
        self._posted_log = posted_log
        self._home = mirror.link.home

    async def show(self, write: ShowBug) -> None:
        issue = self._posted_log.posted.bugs.get(write.bug_id) or await self._note(write, BugIssue(repo=self._home))
        if issue.repo.repo_id == self._home.repo_id:  # its name or installation may have changed
            issue = issue.but(repo=self._home)
        if issue.number is None:
            issue = await self._note(write, await self._open(write, issue))
        if not issue.attached:
            await self._attach(issue)
            issue = await self._note(write, issue.but(attached=True))
        await self._update(write, issue)

    async def _open(self, write: ShowBug, issue: BugIssue) -> BugIssue:
        repo, content = issue.repo, {"title": write.title, "body": write.body}
        opened = await self._find(write, repo) or await self._client.send(
            repo.installation_id, "POST", f"{repo_path(repo)}/issues", content
        )
        owned = thread_index.Owned(project_id=self._mirror.snapshot.project.id, kind="bug", bug_id=write.bug_id)
        await finish_in_thread(thread_index.remember, self._projects.data_path, repo.repo_id, opened["number"], owned)
        return issue.but(id=opened["id"], number=opened["number"], url=opened["html_url"], body=digest(opened["body"]))

    async def _find(self, write: ShowBug, repo: Target) -> Any:
        since = self._mirror.snapshot.bugs[write.bug_id].discovered_at.astimezone(UTC) - _CLOCKS_DIFFER_BY
        url = f"{repo_path(repo)}/issues?state=all&per_page=100&since={since:%Y-%m-%dT%H:%M:%SZ}"
        login = (await self._client.app()).login
        issues = await self._client.pages(repo.installation_id, url)
        ours = (issue for issue in issues if issue["user"] and issue["user"]["login"] == login)
        return next((issue for issue in ours if marker_key(issue.get("body") or "") == write.key), None)

    async def _attach(self, issue: BugIssue) -> None:
        url = f"{repo_path(self._home)}/issues/{self._mirror.link.issue_number}/sub_issues"
        try:
            await self._client.send(self._home.installation_id, "POST", url, {"sub_issue_id": issue.id})
        except Refused as refusal:  # it is one already, the parent has 100, or the server has none; its body links it
            log.info("github.not_a_sub_issue", issue=issue.number, cause=str(refusal))

    async def _update(self, write: ShowBug, issue: BugIssue) -> None:
        unsure = write.key in self._posted_log.posted.unsure
        changes = {"body": write.body} if unsure or digest(write.body) != issue.body else {}
        if unsure or write.state != issue.state:  # otherwise one that a person closed stays closed
            is_open = write.state == "open"
            changes |= {
                "state": "open" if is_open else "closed",
                "state_reason": "reopened" if is_open else write.state,
            }
        if changes:
            async with self._posted_log.editing(write.key):
                gone = not await self._edit(issue, changes)
                await self._note(write, issue.but(body=digest(write.body), state=write.state, gone=gone))

    async def _edit(self, issue: BugIssue, changes: dict[str, str]) -> bool:
        """Edit an issue, or return False if it was deleted. A 404 may only mean that the App can't see it."""
        url = f"{repo_path(issue.repo)}/issues/{issue.number}"
        try:
            await self._client.send(issue.repo.installation_id, "PATCH", url, changes)
        except Refused as refusal:
            if refusal.status != 410:
                raise
            return False
        return True

    async def _note(self, write: ShowBug, issue: BugIssue) -> BugIssue:
        await self._posted_log.note(bugs={**self._posted_log.posted.bugs, write.bug_id: issue})
        return issue
