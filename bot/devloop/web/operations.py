"""Makes routes of typed functions, whose signatures give both their parsing and their OpenAPI description.

A route asks for what it needs by its parameters' names: `request`, `projects`, `bot`, `project`, and the records
`path`, `query`, `headers` and `body`. It returns a record or a response. Unless it is async, it runs in a thread.
"""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, get_type_hints

from aiohttp import web

from devloop.github.bot import GitHubBot
from devloop.projects import Projects
from devloop.records.base import Record
from devloop.records.state.snapshot import Snapshot
from devloop.store.data_dir import NoSuchProject
from devloop.store.folder import ProjectFolder
from devloop.web import inputs
from devloop.web.errors import not_found

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

API = "/api/devloop"
PROJECT = f"{API}/projects/{{pid}}"
PROJECTS = web.AppKey("projects", Projects)
BOT = web.AppKey[GitHubBot | None]("bot")

PARAMETERS = {"path": inputs.path_of, "query": inputs.query_of, "headers": inputs.headers_of}


@dataclass(frozen=True)
class Opened:
    """Holds the project that the path names."""

    id: str
    state: Snapshot
    folder: ProjectFolder


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    function: Callable[..., Any]
    status: int = 200
    media_types: Sequence[str] = ("application/json",)

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.function)

    def route(self) -> web.RouteDef:
        return web.route(self.method, self.path, self._handle)

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        arguments = await self._arguments(request)
        if inspect.iscoroutinefunction(self.function):
            answer = await self.function(**arguments)
        else:
            answer = await asyncio.to_thread(self.function, **arguments)
        return web.json_response(body=answer.to_line(), status=self.status) if isinstance(answer, Record) else answer

    async def _arguments(self, request: web.Request) -> dict[str, object]:
        projects = request.app[PROJECTS]
        at_hand: dict[str, object] = {"request": request, "projects": projects, "bot": request.app[BOT]}
        arguments = {name: value for name, value in at_hand.items() if name in self.types}
        if "project" in self.types:
            arguments["project"] = await asyncio.to_thread(_open, projects, request.match_info["pid"])
        if "body" in self.types:
            arguments["body"] = await inputs.body_of(request, self.types["body"])
        return arguments | {
            name: PARAMETERS[name](request, self.types[name]) for name in PARAMETERS.keys() & self.types
        }


class Operations(list[Operation]):
    def get(self, path: str, **details: Any) -> Callable[[FunctionT], FunctionT]:
        return self._adding("GET", path, details)

    def post(self, path: str, **details: Any) -> Callable[[FunctionT], FunctionT]:
        return self._adding("POST", path, details)

    def delete(self, path: str, **details: Any) -> Callable[[FunctionT], FunctionT]:
        return self._adding("DELETE", path, details)

    def _adding(self, method: str, path: str, details: dict[str, Any]) -> Callable[[FunctionT], FunctionT]:
        def add(function: FunctionT) -> FunctionT:
            self.append(Operation(method, path, function, **details))
            return function

        return add


def _open(projects: Projects, project_id: str) -> Opened:
    try:
        return Opened(project_id, projects.snapshot(project_id), projects.folder(project_id))
    except NoSuchProject:
        raise not_found(f"project {project_id}. {API}/projects lists them") from None
