"""Serves what people have pasted: not at the address in their text, but at the one in its HTML."""

import re
import uuid

from aiohttp import web

from devloop.testing.github.forge import Forge
from devloop.testing.github.shapes import Json


def upload(forge: Forge, content: bytes) -> str:
    name = uuid.UUID(int=forge.world.new_id())
    (forge.folder / f"upload-{name}").write_bytes(content)
    return f"{forge.shapes.site}/user-attachments/assets/{name}"


def with_html(forge: Forge, request: web.Request, post: Json) -> Json:
    """Adds the body's HTML if it is asked for. That holds only the images."""
    if ".full" not in request.headers.get("Accept", ""):
        return post
    names = re.findall(r"/user-attachments/assets/([0-9a-f-]{36})", post["body"] or "")
    images = (f'<img src="{forge.shapes.site}/storage/1-{name}.png?v=1&amp;jwt=signed">' for name in names)
    return post | {"body_html": "".join(images)}


def upload_route(forge: Forge) -> web.RouteDef:
    async def serve(request: web.Request) -> web.StreamResponse:
        if "Authorization" in request.headers or request.query.get("jwt") != "signed":
            return web.Response(status=404)
        return web.FileResponse(forge.folder / f"upload-{request.match_info['name']}")

    return web.get("/storage/1-{name:[0-9a-f-]+}.png", serve)
