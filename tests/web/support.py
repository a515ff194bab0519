"""A client of the API, and a reader of its streams."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

import aiohttp

from devloop.cli.serve import listening
from devloop.web.access import Access

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1> [a link](javascript:window.ran=1)"
PROJECTS = "/api/devloop/projects"
REQUIREMENT = "/api/devloop/requirement"


@dataclass
class Api:
    url: str
    access: Access
    http: aiohttp.ClientSession  # it sends the token
    stranger: aiohttp.ClientSession

    async def get(self, path, status=200, /, **query):
        async with self.http.get(path, params=query) as reply:
            assert reply.status == status, await reply.text()
            return await (reply.json() if reply.content_type == "application/json" else reply.text())

    async def post(self, path, status, **request):
        async with self.http.post(path, **request) as reply:
            assert reply.status == status, await reply.text()
            return await reply.json()

    async def all(self, path, **query):
        page = await self.get(path, **query)
        rest = page["next_cursor"] and await self.all(path, **query | {"cursor": page["next_cursor"]})
        return page["items"] + (rest or [])

    @asynccontextmanager
    async def stream(self, path, headers=None, **query):
        async with self.http.get(path, params=query, headers=headers) as reply:
            assert (reply.status, reply.content_type) == (200, "text/event-stream")
            yield Stream(reply.content)


class Stream:
    def __init__(self, content):
        self.content = content

    async def next(self):
        """An event's id (or None), name and data."""
        fields = {}
        while "data" not in fields:
            frame = (await self.content.readuntil(b"\n\n")).decode()
            assert frame, "the stream has ended"
            fields = dict(line.split(": ", 1) for line in frame.split("\n") if line and not line.startswith(":"))
        return int(fields["id"]) if "id" in fields else None, fields["event"], json.loads(fields["data"])

    async def through(self, last):
        """The events up to the one with this id or name."""
        events = [await self.next()]
        while last not in events[-1][:2]:
            events.append(await self.next())
        return events


@asynccontextmanager
async def serving(engine):
    access = Access.of(engine.data_path)
    async with (
        listening(engine, None, "127.0.0.1", 0) as url,
        aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {access.token}"}) as http,
        aiohttp.ClientSession(url, cookie_jar=aiohttp.DummyCookieJar()) as stranger,
    ):
        yield Api(url, access, http, stranger)


def copy_project(folder, number, **changes):
    """Without its repository's objects, which nothing here reads. A higher number is newer."""
    project = folder.project()
    project = project.but(id=f"p-{number:06}", created_at=project.created_at + timedelta(seconds=number), **changes)
    unread = shutil.ignore_patterns("objects", "hooks", "history", "snapshots", "units", "integration")
    root = shutil.copytree(folder.root, folder.root.with_name(project.id), ignore=unread)
    (root / "project.json").write_bytes(project.to_file())
    return root


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.01)
