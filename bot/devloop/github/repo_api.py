"""What the way in asks GitHub about a repository."""

import base64
from typing import Any

from devloop.github.client import Client
from devloop.github.errors import Refused
from devloop.github.issue_api import repo_path, segment
from devloop.github.link import Target
from devloop.github.payloads import ClosedPull, Issue, LineComment, Repo
from devloop.records.errors import UsageError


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
        """A webhook's `author_association` doesn't tell: a member may only read, and a writer may show as none."""
        if reply := await self._find(f"/collaborators/{segment(login)}/permission"):
            return reply["permission"] in ("admin", "write")
        await self.repo()  # raises if it is the repository that the App can't see, which says nothing of the person
        return False

    async def file(self, path: str) -> bytes | None:
        """From the default branch. Raises UsageError."""
        if (reply := await self._find(f"/contents/{path}")) is None:
            return None
        if not isinstance(reply, dict) or reply.get("encoding") != "base64":
            raise UsageError(f"{path} is a folder, a link, or far too large. Make it a small text file.")
        return base64.b64decode(reply["content"])

    async def issue(self, number: int) -> Issue | None:
        reply = await self._find(f"/issues/{number}")
        return Issue.model_validate(reply) if reply else None

    async def line_comments(self, number: int, review_id: int) -> list[LineComment]:
        url = f"{self._repo}/pulls/{number}/reviews/{review_id}/comments?per_page=100"
        return [LineComment.model_validate(item) for item in await self._client.pages(self._installation, url)]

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
