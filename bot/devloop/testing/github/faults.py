"""Failures on request, and a record of the requests."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.testing.github import shapes


@dataclass
class Fault:
    """Fails the requests whose "METHOD /path" matches the pattern."""

    pattern: str
    status: int
    times: float
    after_effect: bool  # the request is carried out, and only its reply is spoiled
    headers: Mapping[str, str]
    hits: int = 0

    def end(self) -> None:
        self.times = 0


@dataclass
class Weather:
    faults: list[Fault] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        line = f"{request.method} {request.path_qs}"
        self.requests.append(line)
        fault = next((f for f in self.faults if f.hits < f.times and re.search(f.pattern, line)), None)
        if fault is None:
            return await handler(request)
        fault.hits += 1
        if fault.after_effect:
            await handler(request)
        reply = shapes.error(fault.status, "Failed as the test asked")
        return web.json_response(reply, status=fault.status, headers=fault.headers)
