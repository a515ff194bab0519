"""Opens a project's pull request once its branch has a shipped version, and keeps it current."""

from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel

from devloop.github.api import markdown
from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.link import Link
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.pushed import PullRequest, Pushed
from devloop.github.text.release_notes import release_notes
from devloop.records.base import digest
from devloop.records.project import Project
from devloop.records.text import fenced, inert, one_line

_MARKER = "pull-request"
_ROOM_FOR_NOTES = 60_000  # of the body's 65,536 characters


class _Pull(BaseModel):
    number: int
    html_url: str
    state: str
    body: str | None = None
    merged_at: AwareDatetime | None = None

    def record(self, branch: str) -> PullRequest:
        body = self.body or ""
        return PullRequest(
            number=self.number,
            url=self.html_url,
            merged=self.merged_at is not None,
            closed=self.state != "open",
            branch=branch,
            text=digest(body) if markdown.marker_key(body) == _MARKER else "",
        )


class PullRequests:
    def __init__(self, client: Client, link: Link) -> None:
        self._client = client
        self._link = link
        self._installation = link.target.installation_id
        self._url = f"{repo_path(link.target)}/pulls"

    async def refreshed(self, pull: PullRequest | None) -> PullRequest | None:
        if pull is None or pull.merged:
            return pull
        now = _Pull.model_validate(await self._client.get(self._installation, f"{self._url}/{pull.number}"))
        return now.record(pull.branch).but(tag=pull.tag)

    async def propose(self, project: Project, pushed: Pushed, tag: str, base: str, text: str) -> PullRequest:
        """Open or update the pull request. One that a person closed stays closed; a newer version gets another."""
        pull = pushed.pull_request
        if pull and pull.branch == pushed.branch and pull.closed and (pull.tag == tag or pull.merged):
            return pull
        body = markdown.marked(_MARKER, text)
        if pull is None or pull.closed or pull.branch != pushed.branch:
            pull = await self._unrecorded(pushed, pull) or await self._open(project, pushed.branch, base, body)
        if pull.tag != tag and pull.text not in ("", digest(body)) and not pull.closed:
            await self._client.send(self._installation, "PATCH", f"{self._url}/{pull.number}", {"body": body})
            pull = pull.but(text=digest(body))
        return pull.but(tag=tag)

    async def _unrecorded(self, pushed: Pushed, last: PullRequest | None) -> PullRequest | None:
        """Find a pull request that was opened by a call whose answer was lost, or by a person."""
        owner = pushed.page_url.split("/")[-2]  # as it is now, for a filter follows no rename
        url = f"{self._url}?state=all&per_page=100&head={quote(f'{owner}:{pushed.branch}', safe='')}"
        pulls = [_Pull.model_validate(item) for item in await self._client.pages(self._installation, url)]
        found = [pull for pull in pulls if pull.state == "open" or pull.number > (last.number if last else 0)]
        return max(found, key=lambda p: (p.state == "open", p.number)).record(pushed.branch) if found else None

    async def _open(self, project: Project, branch: str, base: str, body: str) -> PullRequest:
        data = {"title": inert(one_line(project.name, 200)), "head": branch, "base": base, "body": body}
        made = _Pull.model_validate(await self._client.send(self._installation, "POST", self._url, data))
        return made.record(branch)


def description(evidence: Evidence, mirror: MirrorState) -> str:
    """Describe the version. Where it gets no release, this says all that the release would have."""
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
