"""Publishes projects to their repositories on GitHub, and records what has arrived."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.git import GitError
from devloop.github.api.client import Client
from devloop.github.api.errors import Unavailable
from devloop.github.api.link import Link
from devloop.github.push.attempt import Attempt
from devloop.github.settings import Pace
from devloop.github.state.pushed import Pushed, Refusal
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.errors import Delayed
from devloop.publish.lookout import Lookout
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.store import files

_LOOK_OWED = "mirror/look-owed"

Notify = Callable[[str], None]


class Publisher:
    """Pushes each project when it has news. `wake` must lead to a call of `publish`, one at a time for a project."""

    def __init__(self, projects: Projects, client: Client, pace: Pace, on_change: Notify, wake: Notify) -> None:
        self._projects = projects
        self._client = client
        self._pace = pace
        self._on_change = on_change
        self._remote_checks = Lookout(wake, pace.look_s)
        # The tags, and whether CI was red. In memory, so a restart tries once more what has not arrived.
        self._tried: dict[str, tuple[list[str], bool]] = {}
        self._resumed: set[str] = set()

    def close(self) -> None:
        self._remote_checks.close()

    def try_again(self, project_id: str) -> None:
        self._resumed.add(project_id)

    async def remote_changed(self, project_id: str) -> None:
        """Note that someone has pushed to the project's repository, or changed a pull request there."""
        if await asyncio.to_thread(self._has_left, project_id):
            return
        root = self._projects.folder(project_id).root
        await finish_in_thread(files.replace, root / _LOOK_OWED, b"")
        self._remote_checks.ask(project_id)

    async def before_round(self, project_id: str) -> None:
        snapshot = self._projects.snapshot(project_id)
        if _is_linked(snapshot.project) and snapshot.change.shipped:
            await self._remote_checks.before_round(project_id)

    async def publish(self, project_id: str) -> None:
        """Bring a project and its repository level. With nothing to push and no reason to look, it makes no call."""
        snapshot = self._projects.snapshot(project_id)
        project, root = snapshot.project, Path(snapshot.project.root_path)
        if not _is_linked(project) or not (tags := snapshot.progress.tags):
            return
        before, branch = await asyncio.to_thread(lambda: (Pushed.load(root), Branch.load(root)))
        resumed = project_id in self._resumed
        is_asked = resumed or self._remote_checks.is_asked(project_id) or (root / _LOOK_OWED).exists()
        if not is_asked and self._is_settled(snapshot, before, branch):
            return
        self._resumed.discard(project_id)
        try:
            await self._attempt(project, before, resumed)
        except Exception:
            self._resumed |= {project_id} if resumed else set()
            raise
        finally:
            self._on_change(project_id)
        self._tried[project_id] = tags, snapshot.progress.pull.is_red
        if not self._remote_checks.is_asked(project_id):
            (root / _LOOK_OWED).unlink(missing_ok=True)

    def _has_left(self, project_id: str) -> bool:
        """Says whether a push to its repository is no longer a project's business, as once a change is merged.

        Otherwise each push would cost some requests for every project that the repository has ever had.
        """
        with suppress(OSError, ValueError):  # damage is for `publish` to report
            snapshot, root = self._projects.snapshot(project_id), self._projects.folder(project_id).root
            project, pushed, branch = snapshot.project, Pushed.load(root), Branch.load(root)
            pull, has_arrived = pushed.pull_request, pushed.arrived(project, branch) == snapshot.progress.tags
            if project.at_work or pushed.refusal or pushed.delay or not has_arrived or (pull and not pull.merged):
                return False
            return project.ended or (project.status == "shipped" and not (project.is_new or branch.name))
        return False

    def _is_settled(self, snapshot: Snapshot, pushed: Pushed, branch: Branch) -> bool:
        tags, is_red = snapshot.progress.tags, snapshot.progress.pull.is_red
        tried = self._tried.get(snapshot.project.id)
        if pushed.refusal:
            return tried is not None and tried[0] == tags
        pull = pushed.pull_request
        is_shown = pull is None or pull.closed or pull.red == is_red
        has_arrived = pushed.arrived(snapshot.project, branch) == tags
        return not pushed.delay and (tried == (tags, is_red) or (has_arrived and is_shown))

    async def _attempt(self, project: Project, before: Pushed, resumed: bool) -> None:
        link = await asyncio.to_thread(Link.current, project)
        assert link
        attempt = Attempt(self._projects, self._client, self._pace, project, link, before)
        try:
            with self._remote_checks.attempt(project.id) as looked:
                await attempt.run(resumed, looked)
        except (Delayed, Unavailable, GitError) as error:
            await self._record(project, before, attempt.pushed.but(delay=str(error)))
            if isinstance(error, Delayed):
                raise Unavailable(str(error)) from None
            raise
        after = attempt.pushed
        is_news = after.refusal is not None and (resumed or _differs(after.refusal, before.refusal))
        await self._record(project, before, after.but(delay=None, refusals=before.refusals + is_news))

    async def _record(self, project: Project, before: Pushed, after: Pushed) -> None:
        if after != before:
            await finish_in_thread(after.save, Path(project.root_path))


def _is_linked(project: Project) -> bool:
    return project.mode != "sandbox" and Link.of(project) is not None


def _differs(refusal: Refusal, last: Refusal | None) -> bool:
    return last is None or (refusal.cause, refusal.tags) != (last.cause, last.tags)
