"""Gathers for the PM what people's words point to."""

import asyncio
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from devloop.engine.rules.backlog import MOST_OF_A_KIND
from devloop.engine.services import ProjectContext
from devloop.records.errors import Rejected
from devloop.records.prd.model import Feedback
from devloop.records.references import Reference
from devloop.records.roles.images import Image
from devloop.records.text import trimmed
from devloop.store import layout

_FILE_CHARACTERS = 16_000


async def references_of(ctx: ProjectContext, message_ids: Collection[str], words: str) -> list[Reference]:
    """Returns what came with these messages. The PM of new software has no tools, so it also gets named files."""
    messages = [each for each in await ctx.messages() if each.id in message_ids]
    found = {each.name: each for message in messages for each in message.references or ()}
    return [*found.values(), *await _named_files(ctx, words)]


async def material_of(ctx: ProjectContext, comments: Sequence[Feedback]) -> dict[str, list[Reference]]:
    """Returns what each comment points to, by its id."""
    came_with = {each.id: each.references or [] for each in await ctx.messages()}
    return {said.id: [*came_with.get(said.id, ()), *await _named_files(ctx, said.text)] for said in comments}


async def images_of(ctx: ProjectContext, references: Sequence[Reference], most: int) -> list[Image]:
    images = []
    for each in [each for each in references if each.digest][-most:]:
        with suppress(FileNotFoundError):  # it is then reported as not read
            images.append(Image(each.name, await asyncio.to_thread(ctx.path(layout.image(each.digest)).read_bytes)))
    return images


async def _named_files(ctx: ProjectContext, words: str) -> list[Reference]:
    if not ctx.state.project.is_new or (tip := ctx.state.change.tip) is None:
        return []
    files, names = await ctx.objects.files(tip), {name.rstrip(".") for name in re.findall(r"[\w./-]+", words.lower())}
    names |= {re.sub(r"^\./|^.*/blob/[^/]+/", "", name) for name in names}
    found = []
    for path in [path for path in files.paths if "." in path and path.lower() in names][:MOST_OF_A_KIND]:
        with suppress(Rejected):  # it is too large
            if b"\0" not in (content := await files.read(path) or b""):
                text = trimmed(content.decode(errors="replace"), _FILE_CHARACTERS)
                found.append(Reference(kind="file", name=path, text=text))
    return found
