"""Makes DevLoop's calls about an issue and about a repository."""

import base64
from functools import partial
from typing import Any
from urllib.parse import quote

from devloop.github.api.client import Client, Method
from devloop.github.api.errors import Refused
from devloop.github.api.link import Link, Target
from devloop.github.api.payloads import ClosedPull, Comment, Issue, Label, Repo, Review, ReviewComment
from devloop.records.errors import UsageError


def segment(name: str) -> str:
    return quote(name, safe="")


def repo_path(repo: Link | Target) -> str:
    return f"/repos/{segment(repo.repo_owner)}/{segment(repo.repo_name)}"


class IssueApi:
    """Makes calls about an issue or a pull request. With a `thread_id`, its comments are those on the code."""

    def __init__(self, client: Client, link: Link, *, can_wait: bool = False, thread_id: int | None = None) -> None:
        self._client = client
        self._can_wait = can_wait
        self._installation = link.installation_id
        self._repo = repo_path(link)
        self._issue = f"{self._repo}/issues/{link.issue_number}"
        self._comments = f"{self._repo}/{'pulls' if thread_id else 'issues'}/{link.issue_number}/comments"
        self._new_comment = f"{self._comments}/{thread_id}/replies" if thread_id else self._comments

    async def repo(self) -> Repo:
        return Repo.model_validate(await self._get(self._repo))

    async def own_comments(self) -> list[Comment]:
        login = (await self._client.app()).login
        items = await self._client.pages(self._installation, f"{self._comments}?per_page=100")
        return [c for c in map(Comment.model_validate, items) if c.user and c.user.login == login]

    async def add_comment(self, body: str) -> int:
        return Comment.model_validate(await self._send("POST", self._new_comment, {"body": body})).id

    async def edit_comment(self, comment_id: int, body: str) -> None:
        await self._send("PATCH", f"{self._repo}/issues/comments/{comment_id}", {"body": body})

    async def add_eyes(self, comment_id: int | None) -> None:
        """React with eyes to a comment, or to the issue itself."""
        subject = self._issue if comment_id is None else f"{self._repo}/issues/comments/{comment_id}"
        await self._send("POST", f"{subject}/reactions", {"content": "eyes"})

    async def add_label(self, name: str) -> list[Label]:
        """Add a label, and give all those that the issue now has."""
        labels = await self._send("POST", f"{self._issue}/labels", {"labels": [name]})
        return [Label.model_validate(item) for item in labels]

    async def describe_label(self, name: str, color: str, description: str) -> None:
        await self._send("PATCH", f"{self._repo}/labels/{segment(name)}", {"color": color, "description": description})

    async def remove_label(self, name: str) -> None:
        await self._send("DELETE", f"{self._issue}/labels/{segment(name)}")

    async def _get(self, url: str) -> Any:
        return await self._client.get(self._installation, url)

    async def _send(self, method: Method, url: str, data: object = b"") -> Any:
        return await self._client.send(self._installation, method, url, data, can_wait=self._can_wait)


class RepoApi:
    def __init__(self, client: Client, address: Target) -> None:
        self._client = client
        self._installation = address.installation_id
        self._repo = repo_path(address)

    async def repo(self) -> Repo:
        return Repo.model_validate(await self._get(""))

    async def is_empty(self) -> bool:
        return not await self._get("/branches?per_page=1")

    async def top_names(self) -> list[str]:
        """List the top of the default branch. A folder's name ends in a slash."""
        if (entries := await self._find("/contents/")) is None:
            await self.repo()  # raises if it only looks empty because the App can't see it
        return [entry["name"] + "/" * (entry["type"] == "dir") for entry in entries or []]

    async def may_write(self, login: str) -> bool:
        """Ask GitHub whether someone may write.

        A webhook's `author_association` doesn't tell: a member may only read, and a writer may show as none.
        """
        if reply := await self._find(f"/collaborators/{segment(login)}/permission"):
            return reply["permission"] in ("admin", "write")
        await self.repo()  # raises if it is the repository that the App can't see, which says nothing of the person
        return False

    async def file(self, path: str) -> bytes | None:
        """Fetch a file from the default branch. Raises UsageError."""
        if (reply := await self._find(f"/contents/{path}")) is None:
            return None
        if not isinstance(reply, dict) or reply.get("encoding") != "base64":
            raise UsageError(f"{path} is a folder, a link, or far too large. Make it a small text file.")
        return base64.b64decode(reply["content"])

    async def issue(self, number: int) -> Issue | None:
        reply = await self._find(f"/issues/{number}")
        return Issue.model_validate(reply) if reply else None

    async def comments(self, number: int) -> list[Comment]:
        items = await self._client.pages(self._installation, f"{self._repo}/issues/{number}/comments?per_page=100")
        return list(map(Comment.model_validate, items))

    async def rendered(self, number: int, comment_id: int | None) -> str:
        """Fetch the HTML of an issue or of a comment. Its images have addresses that need no token for five minutes."""
        url = f"{self._repo}/issues/{f'comments/{comment_id}' if comment_id else number}"
        get = partial(self._client.api.getitem, url, accept="application/vnd.github.full+json")
        return (await self._client.read(self._installation, lambda token: get(oauth_token=token))).get(
            "body_html"
        ) or ""

    async def line_comments(self, number: int) -> list[ReviewComment]:
        """List all of a pull request's line comments, oldest first. The list of one review's has no lines."""
        items = await self._client.pages(self._installation, f"{self._repo}/pulls/{number}/comments?per_page=100")
        return sorted(map(ReviewComment.model_validate, items), key=lambda comment: comment.id)

    async def reviews(self, number: int) -> list[Review]:
        items = await self._client.pages(self._installation, f"{self._repo}/pulls/{number}/reviews?per_page=100")
        return list(map(Review.model_validate, items))

    async def lately_closed_pulls(self) -> list[ClosedPull]:
        listed = await self._get("/pulls?state=closed&sort=updated&direction=desc&per_page=100")
        return [ClosedPull.model_validate(item) for item in listed]

    async def _get(self, path: str) -> Any:
        return await self._client.get(self._installation, self._repo + path)

    async def _find(self, path: str) -> Any:
        try:
            return await self._get(path)
        except Refused as refusal:
            if refusal.gone:
                return None
            raise
