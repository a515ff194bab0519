"""The recipe rule for Python: uv installs a project, whatever made it, and pytest tests it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files as package_files

from devloop.api import Environment, Files, Machine, Rejected, Tree
from devloop_plugins.recipes.folder import Folder
from devloop_plugins.recipes.python.candidates import propose
from devloop_plugins.recipes.python.folder import worth_reading

_READERS = 4
_PROGRAMS = {"build-extensions": "build_extensions.py", "locked-versions": "locked_versions.py"}
# The programs run on DevLoop's own interpreter, since a project's may be too old for them.
_SHEBANG = b"#!/usr/bin/env -S ${TOOLS}/bin/python -I\n"


class PythonRule:
    name = "python"

    @property
    def programs(self) -> Tree:
        folder = package_files(__name__) / "programs"
        return {name: _SHEBANG + (folder / file).read_bytes() for name, file in _PROGRAMS.items()}

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment]:
        texts, readers = {}, asyncio.Semaphore(_READERS)

        async def read(path: str) -> None:
            async with readers:
                with suppress(Rejected):
                    content = await files.read(path) or b""
                    texts[path] = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")

        await asyncio.gather(*map(read, await asyncio.to_thread(worth_reading, files.paths)))
        return await asyncio.to_thread(propose, Folder(files.paths, dict(sorted(texts.items()))), machine)
