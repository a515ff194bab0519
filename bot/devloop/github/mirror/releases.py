"""Puts a version's release, screenshots and check runs in its repository. Each is looked for first."""

import asyncio
from pathlib import Path
from typing import Any

from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path, segment
from devloop.github.api.errors import unless_gone
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.posted import PostedLog
from devloop.github.state.writes import AddCheck, AddRelease, AddScreenshots
from devloop.github.text import change
from devloop.github.text.check_runs import MAX_CHARACTERS, change_check, check
from devloop.github.text.release_notes import release_notes, title
from devloop.records.change.shipped import ShippedChange
from devloop.store import layout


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

    async def screenshots(self, write: AddScreenshots) -> None:
        """Attaches a version's screenshots to its release, unless a person has deleted that."""
        if release := await self._find_release(write.tag):
            shipment, assets = self._mirror.shipments[write.tag], {each["name"]: each for each in release["assets"]}
            for shot in shipment.screenshots:
                await self._upload(
                    release, self._root / layout.screenshot(shipment.integration_run, shot.name), assets.get(shot.name)
                )
        await self._posted_log.note(screenshots=[*self._posted_log.posted.screenshots, write.tag])

    async def _upload(self, release: Any, file: Path, asset: Any) -> None:
        if (asset and asset["state"] == "uploaded") or not file.exists():
            return
        if asset:  # an upload that failed can leave an empty one, which keeps the name
            await self._client.send(self._installation, "DELETE", f"{self._repo}/releases/assets/{asset['id']}")
        url = f"{release['upload_url'].partition('{')[0]}?name={segment(file.name)}"
        content = await asyncio.to_thread(file.read_bytes)
        await self._client.send(self._installation, "POST", url, content, media_type="image/png")

    async def check(self, write: AddCheck) -> None:
        commit, mark = self._mirror.branch.commits[write.tag], f"{self._mirror.snapshot.project.id}:{write.key}"
        url = f"{self._repo}/commits/{commit}/check-runs?filter=all&per_page=100"
        if mark not in [run["external_id"] for run in await self._client.pages(self._installation, url, "check_runs")]:
            await self._create_check(write, commit, mark)
        await self._posted_log.note(checks=[*self._posted_log.posted.checks, write.key])

    async def _find_release(self, tag: str) -> Any:
        url = f"{self._repo}/releases/tags/{segment(self._mirror.branch.remote_tag(tag))}"
        with unless_gone():
            return await self._client.get(self._installation, url)
        return None

    async def _create_release(self, tag: str) -> Any:
        mirror = self._mirror
        if mirror.snapshot.project.is_new:
            evidence = await self._evidence(tag)
            name, body = title(evidence), release_notes(evidence, mirror)
        else:
            shipped = self._shipped(tag)
            name, body = change.title(shipped), change.description(shipped, mirror.snapshot.project.total_usage)
        # In a repository that is not the project's own, "latest" is its owners' to give.
        is_latest = not mirror.branch.tag_prefix and tag == list(mirror.shipments)[-1]
        release = {
            "tag_name": mirror.branch.remote_tag(tag),
            "target_commitish": mirror.branch.commits[tag],  # a tag that was deleted meanwhile is made from it
            "name": f"{name} ({mirror.branch.remote_tag(tag)})",
            "body": body,
            "make_latest": "true" if is_latest else "false",
        }
        return await self._client.send(self._installation, "POST", f"{self._repo}/releases", release)

    async def _create_check(self, write: AddCheck, commit: str, mark: str) -> None:
        notes = {}
        if not self._mirror.snapshot.project.is_new:
            made = change_check(self._shipped(write.tag))
        else:
            evidence = await self._evidence(write.tag)
            made = check(write.loop, evidence)
            # With no release the notes are kept here, since a pull request has only the latest.
            if write.loop == "L2" and write.tag not in self._mirror.branch.tagged:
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

    def _shipped(self, tag: str) -> ShippedChange:
        shipped = self._mirror.shipments[tag].change
        assert shipped
        return shipped

    async def _evidence(self, tag: str) -> Evidence:
        return await Evidence.read(self._root, self._mirror.shipments[tag])
