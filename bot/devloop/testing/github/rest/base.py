"""Holds what the endpoints share: finding the subject with the right permission, reading the body, and paging."""

import math
from collections.abc import Sequence
from typing import Any

from aiohttp import web
from pydantic import NonNegativeInt, TypeAdapter

from devloop.testing.github.errors import Denied, only
from devloop.testing.github.forge import Forge
from devloop.testing.github.shapes import Json
from devloop.testing.github.world import Issue, Repo

REPO = "/repos/{owner}/{repo}"

_OBJECT = TypeAdapter(dict[str, Any])
_COUNT = TypeAdapter(NonNegativeInt)


def credential(request: web.Request) -> str:
    return request.headers.get("Authorization", "").partition(" ")[2]


async def given(request: web.Request) -> Json:
    return _OBJECT.validate_json(await request.read() or b"{}")


def number(request: web.Request, name: str) -> int:
    return int(request.match_info[name])


def count(request: web.Request, name: str, default: int) -> int:
    return _COUNT.validate_python(request.query.get(name, 0)) or default


def in_state(request: web.Request, issue: Issue) -> bool:
    return request.query.get("state", "open") in ("all", issue.state)


def newest_first(request: web.Request, items: list[Json]) -> list[Json]:
    return items if request.query.get("direction") == "asc" else items[::-1]


def _moved(status: int, url: str) -> Denied:
    return Denied(status, "Moved Permanently", headers={"Location": url}, url=url)


class Endpoints:
    def __init__(self, forge: Forge) -> None:
        self.forge = forge
        self.world = forge.world
        self.shapes = forge.shapes

    def routes(self) -> list[web.RouteDef]:
        """Lists the routes, without the API's prefix."""
        raise NotImplementedError

    def repo(self, request: web.Request, needs: str) -> Repo:
        found = self.world.find(request.match_info["owner"], request.match_info["repo"])
        return self.by_its_name(request, self.forge.credentials.check_token(credential(request), found, needs))

    def by_its_name(self, request: web.Request, repo: Repo) -> Repo:
        if repo.name.lower() != request.match_info["repo"].lower():
            url = self.shapes.repo_url(repo.id) + self._after(request, request.match_info["repo"], segments=3)
            raise _moved(301 if request.method == "GET" else 307, url)
        return repo

    def issue(self, request: web.Request, needs: str = "issues=write") -> Issue:
        repo, wanted = self.repo(request, needs), number(request, "number")
        if wanted not in repo.departed:
            return only(issue for issue in repo.threads if issue.number == wanted)
        if (new_id := repo.departed[wanted]) is None:
            raise Denied(410, "This issue was deleted")
        url = self.shapes.issue_url(only(self.world.issues_with([new_id])))
        raise _moved(301, url + self._after(request, request.match_info["number"], segments=5))

    def _after(self, request: web.Request, last: str, segments: int) -> str:
        """Returns the rest of the address, after so many segments."""
        return request.raw_path.removeprefix(self.shapes.api_prefix).split("/", segments)[-1][len(last) :]

    def page_size(self, request: web.Request) -> int:
        return min(count(request, "per_page", 30), self.forge.page_size)

    def page(self, request: web.Request, items: Sequence[Json], key: str = "", **beside: object) -> web.Response:
        """Answers with one page of the items. With a key, the items are wrapped in an object."""
        size, page = self.page_size(request), count(request, "page", 1)
        last, shown = math.ceil(len(items) / size), items[(page - 1) * size : page * size]
        pages = {"prev": page - 1, "first": 1} if page > 1 else {}
        pages |= {"next": page + 1, "last": last} if page < last else {}
        links = ", ".join(f'<{request.url.update_query(page=to)}>; rel="{name}"' for name, to in pages.items())
        body = {"total_count": len(items), key: shown, **beside} if key else shown
        return web.json_response(body, headers={"Link": links} if links else {})
