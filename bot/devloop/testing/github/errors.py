"""Defines refusals, and the replies that carry them."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

T = TypeVar("T")


class Denied(Exception):
    """GitHub would not do this."""

    def __init__(self, status: int, message: str, *, headers: Mapping[str, str] | None = None, **more: object) -> None:
        super().__init__(message)
        self.status = status
        self._headers = headers
        self._more = more

    def reply(self) -> web.Response:
        body = {"message": str(self), "documentation_url": "https://docs.github.com/rest", "status": str(self.status)}
        return web.json_response(body | self._more, status=self.status, headers=self._headers)


def invalid(resource: str, code: str = "custom", **detail: str) -> Denied:
    return Denied(422, "Validation Failed", errors=[{"resource": resource, "code": code, **detail}])


def only(found: Iterable[T]) -> T:
    for item in found:
        return item
    raise Denied(404, "Not Found")


@web.middleware
async def error_replies(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Denied as denied:
        return denied.reply()
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed):
        return Denied(404, "Not Found").reply()
    except ValidationError as error:
        problem = error.errors()[0]
        return invalid(error.title, "invalid", field=".".join(map(str, problem["loc"])), message=problem["msg"]).reply()
