"""Records the requests, and lets a test watch those of the REST API."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.testing.github.faults import MESSAGE


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str  # as sent, without the API's prefix
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    status: int
    reply: bytes
    reply_type: str = "application/json"

    @property
    def spoiled(self) -> bool:
        """Says whether the reply is a fault's."""
        return self.status >= 300 and MESSAGE.encode() in self.reply


@dataclass
class Traffic:
    api_prefix: str
    requests: list[str] = field(default_factory=list)
    observers: list[Callable[[Exchange], None]] = field(default_factory=list)

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.requests.append(f"{request.method} {request.path_qs}")
        if not (self.observers and self._is_rest(request)):
            return await handler(request)
        path, body = request.rel_url.raw_path.removeprefix(self.api_prefix), await request.read()
        response = await handler(request)
        reply = response.body if isinstance(response, web.Response) and isinstance(response.body, bytes) else b""
        asked = (request.method, path, request.query, request.headers, body)
        for observe in self.observers:
            observe(Exchange(*asked, response.status, reply, response.content_type))
        return response

    def _is_rest(self, request: web.Request) -> bool:
        """Says whether a request is for the REST API. A request that nothing serves counts: it may be a wrong one."""
        unserved = request.match_info.http_exception is not None and request.path.startswith(self.api_prefix)
        return unserved or request.match_info.handler.__module__.startswith(f"{__package__}.rest.")
