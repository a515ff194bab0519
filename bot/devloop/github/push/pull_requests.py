"""Opens a project's pull request once its branch has a shipped version, and keeps it current."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel

from devloop.github.api import markdown
from devloop.github.api.client import Client
from devloop.github.api.endpoints import repo_path
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link
from devloop.github.state.pushed import PullRequest, Pushed
from devloop.records.base import digest

_MARKER = "pull-request"
_MUTATION = "mutation($id: ID!) {{ {}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"


@dataclass(frozen=True)
class Proposal:
    """What a pull request is to say of one version."""

    tag: str
    title: str
    text: Callable[[bool], str]  # given whether the pull request is a draft, which GitHub may not allow
    unproven: bool = False
    red: bool = False  # the repository's own CI

    @property
    def draft(self) -> bool:
        return self.unproven or self.red

    def body(self, *, is_draft: bool) -> str:
        return markdown.marked(_MARKER, self.text(is_draft))


class _Head(BaseModel):
    sha: str


class _Pull(BaseModel):
    number: int
    node_id: str
    html_url: str
    state: str
    title: str
    head: _Head
    body: str | None = None
    draft: bool = False
    merged_at: AwareDatetime | None = None

    @property
    def has_our_text(self) -> bool:
        return markdown.marker_key(self.body or "") == _MARKER

    def record(self, known: PullRequest | None) -> PullRequest:
        """Returns what is known of it, with what GitHub now says."""
        return (known or PullRequest(number=self.number, url="", title=self.title if self.has_our_text else "")).but(
            url=self.html_url,
            merged=self.merged_at is not None,
            closed=self.state != "open",
            commit=self.head.sha,
            text=digest(self.body or "") if self.has_our_text else "",
        )


class PullRequests:
    def __init__(self, client: Client, link: Link) -> None:
        self._client = client
        self._link = link
        self._installation = link.target.installation_id
        self._url = f"{repo_path(link.target)}/pulls"

    async def refreshed(self, pull: PullRequest | None, *, is_red: bool) -> PullRequest | None:
        """Returns the record with what GitHub now says. While CI is red, a draft may be an unheard write's."""
        if pull is None or pull.merged:
            return pull
        now, may_be_ours = await self._get(pull.number), is_red or pull.red or pull.unproven
        return now.record(pull).but(peoples_draft=now.draft and (pull.peoples_draft or not may_be_ours))

    async def propose(self, proposal: Proposal, branch: str, pushed: Pushed) -> PullRequest:
        """Open or update the pull request. One that a person closed stays closed; a newer version gets another."""
        last = pushed.pull_request
        known = last if last and last.branch == branch else None
        if known and known.tag == proposal.tag and (known.closed or known.red == proposal.red):
            return known
        if known and known.merged:
            return known
        if known and not known.closed:
            pull = await self._get(known.number)
        else:
            known = None
            pull = await self._unrecorded(branch, pushed) or await self._open(proposal, branch, pushed.base)
        record = pull.record(known).but(branch=branch)
        if not record.closed:
            record = await self._update(pull, record, proposal)
        return record.but(tag=proposal.tag, unproven=proposal.unproven, red=proposal.red)

    async def _update(self, pull: _Pull, record: PullRequest, proposal: Proposal) -> PullRequest:
        """Leaves what a person has made their own: a text or title that they replaced, and a draft that they made."""
        is_draft = pull.draft
        if proposal.draft != is_draft and (
            proposal.draft or record.unproven or (record.red and not record.peoples_draft)
        ):
            mutation = "convertPullRequestToDraft" if proposal.draft else "markPullRequestReadyForReview"
            with suppress(Refused):  # then the text says so
                await self._client.mutate(self._installation, _MUTATION.format(mutation), {"id": pull.node_id})
                is_draft = proposal.draft
        edits = {}
        if pull.has_our_text and pull.body != (body := proposal.body(is_draft=is_draft)):
            edits["body"] = body
        if pull.title == record.title != proposal.title:
            edits["title"] = proposal.title
        if edits:
            edited = await self._client.send(self._installation, "PATCH", f"{self._url}/{pull.number}", edits)
            pull = _Pull.model_validate(edited)
        return pull.record(record).but(title=proposal.title if pull.title == proposal.title else record.title)

    async def _get(self, number: int) -> _Pull:
        return _Pull.model_validate(await self._client.get(self._installation, f"{self._url}/{number}"))

    async def _unrecorded(self, branch: str, pushed: Pushed) -> _Pull | None:
        """Find a pull request that was opened by a call whose answer was lost, or by a person."""
        last = pushed.pull_request
        owner = pushed.page_url.split("/")[-2]  # as it is now, for a filter follows no rename
        url = f"{self._url}?state=all&per_page=100&head={quote(f'{owner}:{branch}', safe='')}"
        pulls = [_Pull.model_validate(item) for item in await self._client.pages(self._installation, url)]
        found = [pull for pull in pulls if pull.state == "open" or pull.number > (last.number if last else 0)]
        return max(found, key=lambda p: (p.state == "open", p.number), default=None)

    async def _open(self, proposal: Proposal, branch: str, base: str) -> _Pull:
        async def post(*, draft: bool) -> _Pull:
            data = {"title": proposal.title, "head": branch, "base": base, "body": proposal.body(is_draft=draft)}
            made = await self._client.send(self._installation, "POST", self._url, data | {"draft": draft})
            return _Pull.model_validate(made)

        try:
            return await post(draft=proposal.draft)
        except Refused as refusal:
            if not (proposal.draft and refusal.status == 422):
                raise
        return await post(draft=False)  # not every plan has drafts
