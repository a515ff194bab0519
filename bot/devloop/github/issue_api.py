"""The calls that DevLoop makes about one issue and its repository."""

from typing import Any
from urllib.parse import quote

from devloop.github.client import Client
from devloop.github.errors import Refused
from devloop.github.link import Link
from devloop.github.payloads import Comment, Label, Repo


def _segment(name: str) -> str:
    return quote(name, safe="")


class IssueApi:
    def __init__(self, client: Client, link: Link) -> None:
        self._client = client
        self._api = client.api
        self._installation = link.installation_id
        self._repo = f"/repos/{_segment(link.repo_owner)}/{_segment(link.repo_name)}"
        self._issue = f"{self._repo}/issues/{link.issue_number}"

    async def repo(self) -> Repo:
        return Repo.model_validate(await self._get(self._repo))

    async def repo_is_empty(self) -> bool:
        return not await self._get(f"{self._repo}/branches?per_page=1")

    async def may_write(self, login: str) -> bool:
        """A webhook's `author_association` doesn't tell: a member may only read, and a writer may show as none."""
        try:
            reply = await self._get(f"{self._repo}/collaborators/{_segment(login)}/permission")
        except Refused as refusal:
            if refusal.gone:
                return False
            raise
        return reply["permission"] in ("admin", "write")

    async def own_comments(self) -> list[Comment]:
        async def read_all(token: str) -> list[Comment]:
            pages = self._api.getiter(f"{self._issue}/comments?per_page=100", oauth_token=token)
            return [Comment.model_validate(item) async for item in pages]

        login = (await self._client.app()).login
        return [c for c in await self._client.read(self._installation, read_all) if c.user and c.user.login == login]

    async def add_comment(self, body: str) -> int:
        return Comment.model_validate(await self._post(f"{self._issue}/comments", {"body": body})).id

    async def edit_comment(self, comment_id: int, body: str) -> None:
        await self._patch(f"{self._repo}/issues/comments/{comment_id}", {"body": body})

    async def add_eyes(self, comment_id: int | None) -> None:
        """To a comment, or to the issue itself."""
        subject = self._issue if comment_id is None else f"{self._repo}/issues/comments/{comment_id}"
        await self._post(f"{subject}/reactions", {"content": "eyes"})

    async def add_label(self, name: str) -> list[Label]:
        """Gives all the labels that the issue now has."""
        return [Label.model_validate(item) for item in await self._post(f"{self._issue}/labels", {"labels": [name]})]

    async def describe_label(self, name: str, color: str, description: str) -> None:
        await self._patch(f"{self._repo}/labels/{_segment(name)}", {"color": color, "description": description})

    async def remove_label(self, name: str) -> None:
        url = f"{self._issue}/labels/{_segment(name)}"
        await self._client.write(self._installation, lambda token: self._api.delete(url, oauth_token=token))

    async def _get(self, url: str) -> Any:
        return await self._client.read(self._installation, lambda token: self._api.getitem(url, oauth_token=token))

    async def _post(self, url: str, data: object) -> Any:
        return await self._client.write(self._installation, lambda t: self._api.post(url, data=data, oauth_token=t))

    async def _patch(self, url: str, data: object) -> Any:
        return await self._client.write(self._installation, lambda t: self._api.patch(url, data=data, oauth_token=t))
