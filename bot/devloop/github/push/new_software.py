"""Pushes new software, whose commits are carried over from the project's own repository, and proposes it."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from devloop.github.api import markdown
from devloop.github.api.payloads import Repo
from devloop.github.push.attempt import Attempt
from devloop.github.push.pull_requests import Proposal
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.text.release_notes import release_notes
from devloop.publish.publication import publish
from devloop.publish.remote import Remote
from devloop.publish.state import Published
from devloop.publish.survey import Destination
from devloop.records.text import fenced, inert, one_line
from devloop.store.git import Repository

_ROOM_FOR_NOTES = 60_000  # of the body's 65,536 characters


class SoftwareAttempt(Attempt):
    async def _push(self, repo: Repo, resumed: bool, looked: Callable[[], None]) -> None:
        token, pull = await self._client.token(self._link.target.installation_id), self.pushed.pull_request
        remote = Remote.over_http(repo.clone_url, token, self._pace.timeout_s)
        to = Destination(remote, repo.default_branch, self._link.slug, pull.branch if pull and pull.merged else "")
        await publish(self._projects, self._project.id, to, insist=resumed, looked=looked)

    async def _note_arrivals(self, repo: Repo) -> str | None:
        root = Path(self._project.root_path)
        published = await asyncio.to_thread(Published.load, root)
        if published.head and published.head != self.pushed.head:
            names = await Repository(root).run("ls-tree", "--name-only", published.head)
            self.pushed = self.pushed.but(head=published.head, top_files=names.decode().splitlines())
        self.pushed = self.pushed.but(
            tags=list(filter(published.is_done_with, self._projects.snapshot(self._project.id).progress.tags)),
            untagged=published.untagged,
            commits=published.tags,
            branch=published.branch or repo.default_branch,
            folder=published.place.folder,
            tag_prefix=published.place.tag_prefix,
        )
        return published.proposed

    async def _proposal(self, tag: str) -> Proposal:
        snapshot, folder = self._projects.snapshot(self._project.id), self._projects.folder(self._project.id)
        mirror = replace(await asyncio.to_thread(MirrorState.read, snapshot, self._link, folder), pushed=self.pushed)
        text = description(await Evidence.read(folder.root, mirror.shipments[tag]), mirror)
        return Proposal(tag, inert(one_line(snapshot.project.name, 200)), lambda _: text)


def description(evidence: Evidence, mirror: MirrorState) -> str:
    """Describes the version. Where it gets no release, this says all that the release would have."""
    link, pushed, tag = mirror.link, mirror.pushed, evidence.shipment.tag
    home = "" if link.target.repo_id == link.repo_id else f"{link.repo_owner}/{link.repo_name}"
    # Inert even in code: a squash merge can make this a commit message.
    name, ref = inert(markdown.text(mirror.snapshot.project.name, 200)), pushed.ref(tag) or pushed.branch
    if tag in pushed.untagged:
        details = release_notes(evidence, mirror, _ROOM_FOR_NOTES)
    else:
        details = markdown.blocks(
            f"Start with the [README]({mirror.url('blob', ref, 'README.md')}), the "
            f"[requirements]({mirror.url('blob', ref, 'PRD.md')}) or the "
            f"[design]({mirror.url('blob', ref, 'DESIGN.md')}), or run it:",
            fenced(f"{pushed.checkout_commands(tag)}\n./run", "sh"),
        )
    return markdown.blocks(
        f"DevLoop built this as asked in {home}#{link.issue_number}: {name}",
        f"The last version that passed its unit and integration tests is [`{pushed.short_ref(tag)}`]"
        f"({mirror.url('tree', ref)}). Any commit after it is not tested as a whole yet. DevLoop writes only in "
        f"`{pushed.folder}/`.",
        details,
        "- **To have something changed,** review this pull request, or comment here or on the issue.\n"
        "- **To change code yourself,** push to this branch. DevLoop merges your commits and tests again.\n"
        "- **To take it,** merge in any way. The issue stays open, and a later version gets a new pull request.",
        "<sub>DevLoop rewrites this text for each version.</sub>",
    )
