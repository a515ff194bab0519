"""The calls that DevLoop makes about one issue and its repository."""

from typing import Any
from urllib.parse import quote

from devloop.github.client import Client, Method
from devloop.github.link import Link, Target
from devloop.github.payloads import Comment, Label, Repo


def segment(name: str) -> str:
    return quote(name, safe="")


def repo_path(repo: Link | Target) -> str:
    return f"/repos/{segment(repo.repo_owner)}/{segment(repo.repo_name)}"


class IssueApi:
    def __init__(self, client: Client, link: Link, *, can_wait: bool = False) -> None:
        self._client = client
        self._can_wait = can_wait
        self._installation = link.installation_id
        self._repo = repo_path(link)
        self._issue = f"{self._repo}/issues/{link.issue_number}"

    async def repo(self) -> Repo:
        return Repo.model_validate(await self._get(self._repo))

    async def own_comments(self) -> list[Comment]:
        login = (await self._client.app()).login
        items = await self._client.pages(self._installation, f"{self._issue}/comments?per_page=100")
        return [c for c in map(Comment.model_validate, items) if c.user and c.user.login == login]

    async def add_comment(self, body: str) -> int:
        return Comment.model_validate(await self._send("POST", f"{self._issue}/comments", {"body": body})).id

    async def edit_comment(self, comment_id: int, body: str) -> None:
        await self._send("PATCH", f"{self._repo}/issues/comments/{comment_id}", {"body": body})

    async def add_eyes(self, comment_id: int | None) -> None:
        """To a comment, or to the issue itself."""
        subject = self._issue if comment_id is None else f"{self._repo}/issues/comments/{comment_id}"
        await self._send("POST", f"{subject}/reactions", {"content": "eyes"})

    async def add_label(self, name: str) -> list[Label]:
        """Gives all the labels that the issue now has."""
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
