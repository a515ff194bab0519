"""Reads what a writer's words point to: other issues, pasted images, and what was said before the start.

It goes one step and stays in the repository, and it takes only what writers wrote.
"""

import asyncio
import html
import re
from collections import Counter
from contextlib import suppress

from markdown_it import MarkdownIt
from yarl import URL

from devloop.comments.parser import parse_comment
from devloop.comments.quoted_mail import without_quoted_mail
from devloop.github.api.client import Client
from devloop.github.api.endpoints import RepoApi
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import IssueEvent, User
from devloop.github.inbound.comments import follows
from devloop.github.inbound.issue_text import requirement, visible_text
from devloop.github.state import message_ids
from devloop.github.text.attachments import addresses
from devloop.projects import Projects
from devloop.records.base import digest
from devloop.records.prd.model import Feedback
from devloop.records.references import Reference
from devloop.records.roles.images import MAX_IMAGE_BYTES, Image
from devloop.records.text import trimmed
from devloop.store.redaction import redact_text

MOST_OF_A_KIND = 5
ISSUE_CHARACTERS = 16_000
EARLIER_CHARACTERS = 32_000

_MOST_NAMED = 20
_MOST_EARLIER = 20
_IMAGE_HOSTS = ("private-user-images.githubusercontent.com", "user-images.githubusercontent.com")
_UPLOAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SOURCE = re.compile(r'<img\b[^<>]*?\ssrc="([^"]+)"')
_TOO_MANY = f"only {MOST_OF_A_KIND} are read at a time"


def linked_issues(text: str, repo_url: str) -> list[tuple[str, int]]:
    """Returns the issues that a text names outside code, each with its repository, which is empty for this one."""
    site, owner, name = repo_url.rsplit("/", 2)
    repo = r"[\w-]{1,40}/[\w.-]{1,100}"
    link = rf"(?ai)(?:{re.escape(site)}/({repo})/(?:issues|pull)/|(?<![\w/&#.-])({repo})?#)([1-9]\d{{0,8}})\b"
    tokens = [each for block in MarkdownIt().parse(without_quoted_mail(text)) for each in block.children or ()]
    prose = (str(each.attrs.get("href", each.content)) for each in tokens if each.type in ("text", "link_open"))
    found = (((long or short).lower(), int(number)) for long, short, number in re.findall(link, "\n".join(prose)))
    return list(dict.fromkeys(("" if at == f"{owner}/{name}".lower() else at, number) for at, number in found))


def signed_address(address: str, rendered: str, repo_url: str) -> URL | None:
    """Returns where GitHub serves an upload, as its own HTML has it. An address of any other host is never used."""
    site, upload = URL(repo_url), _UPLOAD_ID.search(address)
    for source in _SOURCE.findall(rendered) if upload else ():
        with suppress(ValueError):
            url = URL(html.unescape(source))
            is_hosted = (url.scheme, url.port) == ("https", 443) and url.host in _IMAGE_HOSTS
            is_on_site = url.origin() == site.origin() and url.path.startswith(("/storage/", "/user-attachments/"))
            if upload and upload[0] in url.name and (is_hosted or is_on_site):
                return url
    return None


class ReferenceReader:
    """Gathers the references of one delivery, within one set of limits. Its calls raise Unavailable."""

    def __init__(self, client: Client, event: IssueEvent) -> None:
        self._client = client
        self._event = event
        self._api = RepoApi(client, Target.of(event))
        self._writers: dict[str, bool] = {}
        self._tried = Counter[str]()
        self._found: dict[str, Reference] = {}

    @property
    def found(self) -> list[Reference]:
        return list(self._found.values())

    async def read(self, text: str, comment_id: int | None = None) -> None:
        """Follows the links of the issue's accepted text, or of one of its comments."""
        repo_url = self._event.repository.html_url
        issues, pasted = await asyncio.to_thread(lambda: (linked_issues(text, repo_url), addresses(text)))
        for repo, number in issues[:_MOST_NAMED]:
            name = f"{repo}#{number}"
            if name not in (*self._found, f"#{self._event.issue.number}") and (
                issue := await self._issue(repo, number)
            ):
                self._found[name] = issue
        rendered = ""
        if any(map(_UPLOAD_ID.search, pasted)):
            with suppress(Refused):
                rendered = await self._api.rendered(self._event.issue.number, comment_id)
        for address in (each for each in pasted[:_MOST_NAMED] if each not in self._found):
            self._found[address] = await self._image(address, signed_address(address, rendered, repo_url))

    async def earlier_comments(self, projects: Projects, start: Link) -> list[Feedback]:
        """Returns what writers said before the start, but no commands."""
        said = []
        for comment in await self._api.comments(self._event.issue.number) if start.asked_at else ():
            is_earlier = not follows(self._event.model_copy(update={"comment": comment}), start)
            if (
                is_earlier
                and comment.id != start.start_comment_id
                and comment.user
                and await self._writes(comment.user)
            ):
                parsed = await asyncio.to_thread(parse_comment, visible_text(comment.body), projects.commands)
                said += [(comment.id, comment.user.login, redact_text(parsed.feedback))] * bool(parsed.feedback)
        kept = said[-_MOST_EARLIER:]
        while sum(len(text) for *_, text in kept) > EARLIER_CHARACTERS:
            del kept[0]
        if left_out := len(said) - len(kept):
            why = f"there are too many, so the oldest {left_out} were not read"
            self._found["comments"] = Reference(kind="comments", name="Earlier comments", unread=why)
        for comment_id, _, text in reversed(kept):
            await self.read(text, comment_id)
        return [Feedback(id=message_ids.of_comment(key, None), author=by, text=text) for key, by, text in kept]

    async def _issue(self, repo: str, number: int) -> Reference | None:
        """Returns None for what is no link, such as the colour `#333`, and for DevLoop's own issues."""

        def unread(why: str) -> Reference:
            return Reference(kind="issue", name=f"{repo}#{number}", unread=f"not read, since {why}")

        if repo:  # its readers may not be this one's
            return unread("it is in another repository")
        try:
            issue = await self._api.issue(number)
        except Refused:
            return unread("GitHub refused it")
        if issue is None or (issue.user and issue.user.login == (await self._client.app()).login):
            return None
        if not await self._writes(issue.user):
            return unread("its author has no write access")
        if not self._has_room("issue"):
            return unread(_TOO_MANY)
        text = redact_text(await asyncio.to_thread(requirement, issue.title, issue.body))
        cut = f"only {ISSUE_CHARACTERS:,} characters were read" * (len(text) > ISSUE_CHARACTERS)
        return Reference(kind="issue", name=f"#{number}", text=trimmed(text, ISSUE_CHARACTERS), unread=cut)

    async def _image(self, address: str, url: URL | None) -> Reference:
        reference = Reference(kind="image", name=address)
        if url is None:
            return reference.but(unread="only images that are uploaded to GitHub are read")
        if not self._has_room("image"):
            return reference.but(unread=_TOO_MANY)
        if (content := await self._client.api.download(url, MAX_IMAGE_BYTES)) is None:
            return reference.but(unread="GitHub did not serve it")
        if not Image(address, content).can_be_shown:
            return reference.but(unread=f"only PNG, JPEG, GIF and WebP of up to {MAX_IMAGE_BYTES / 1e6:g} MB are read")
        return Reference(kind="image", name=address, digest=digest(content), content=content)

    def _has_room(self, kind: str) -> bool:
        self._tried[kind] += 1
        return self._tried[kind] <= MOST_OF_A_KIND

    async def _writes(self, user: User | None) -> bool:
        if user is None or user.is_bot:
            return False
        if user.login not in self._writers:
            self._writers[user.login] = await self._api.may_write(user.login)
        return self._writers[user.login]
