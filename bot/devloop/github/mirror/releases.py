"""Puts a tag's release and check runs in the repository that it was pushed to. Each is looked for first."""

from pathlib import Path
from typing import Any

from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path, segment
from devloop.github.api.errors import unless_gone
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.posted import PostedLog
from devloop.github.state.writes import AddCheck, AddRelease
from devloop.github.text import change
from devloop.github.text.check_runs import MAX_CHARACTERS, change_check, check
from devloop.github.text.release_notes import release_name, release_notes


class Releases:
    def __init__(self, client: Client, mirror: MirrorState, root: Path, posted_log: PostedLog) -> None:
        self._client = client
        self._mirror = mirror
        self._root = root
        self._posted_log = posted_log
        self._installation = mirror.link.target.installation_id
        self._repo = repo_path(mirror.link.target)

    async def release(self, write: AddRelease) -> None:
        release = await self._find_release(write.tag) or await self._create_release(write.tag)
        await self._posted_log.note(releases={**self._posted_log.posted.releases, write.tag: release["html_url"]})

    async def check(self, write: AddCheck) -> None:
        commit, mark = self._mirror.pushed.commits[write.tag], f"{self._mirror.snapshot.project.id}:{write.key}"
        url = f"{self._repo}/commits/{commit}/check-runs?filter=all&per_page=100"
        if mark not in [run["external_id"] for run in await self._client.pages(self._installation, url, "check_runs")]:
            await self._create_check(write, commit, mark)
        await self._posted_log.note(checks=[*self._posted_log.posted.checks, write.key])

    async def _find_release(self, tag: str) -> Any:
        url = f"{self._repo}/releases/tags/{segment(self._mirror.pushed.remote_tag(tag))}"
        with unless_gone():
            return await self._client.get(self._installation, url)
        return None

    async def _create_release(self, tag: str) -> Any:
        mirror = self._mirror
        if shipped := mirror.shipments[tag].change:
            name = f"{change.title(shipped)} ({mirror.pushed.remote_tag(tag)})"
            body = change.description(shipped, mirror.snapshot.project.total_usage)
        else:
            evidence = await self._evidence(tag)
            name, body = release_name(evidence, mirror), release_notes(evidence, mirror)
        # In a repository that is not the project's own, "latest" is its owners' to give.
        is_latest = not mirror.pushed.tag_prefix and tag == list(mirror.shipments)[-1]
        release = {
            "tag_name": mirror.pushed.remote_tag(tag),
            "target_commitish": mirror.pushed.commits[tag],  # a tag that was deleted meanwhile is made from it
            "name": name,
            "body": body,
            "make_latest": "true" if is_latest else "false",
        }
        return await self._client.send(self._installation, "POST", f"{self._repo}/releases", release)

    async def _create_check(self, write: AddCheck, commit: str, mark: str) -> None:
        notes = {}
        if shipped := self._mirror.shipments[write.tag].change:
            made = change_check(shipped)
        else:
            evidence = await self._evidence(write.tag)
            made = check(write.loop, evidence)
            if write.loop == "L2" and write.tag in self._mirror.pushed.untagged:  # a pull request keeps only the latest
                notes["text"] = release_notes(evidence, self._mirror, MAX_CHARACTERS)
        run = {
            "name": made.name,
            "head_sha": commit,
            "external_id": mark,
            "status": "completed",
            "conclusion": made.conclusion,
            "output": {"title": made.title, "summary": made.summary, **notes},
        }
        await self._client.send(self._installation, "POST", f"{self._repo}/check-runs", run)

    async def _evidence(self, tag: str) -> Evidence:
        return await Evidence.read(self._root, self._mirror.shipments[tag])
