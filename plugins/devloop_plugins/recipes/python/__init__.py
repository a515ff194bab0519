"""Holds the recipe rule for Python: uv installs a project, whatever made it, and pytest tests it."""

import asyncio
from collections.abc import Sequence
from importlib.resources import files as package_files

from devloop.api import Environment, Files, Machine, Tree
from devloop_plugins.recipes.folder import Folder
from devloop_plugins.recipes.python.candidates import propose
from devloop_plugins.recipes.python.folder import worth_reading
from devloop_plugins.recipes.roots import read_texts

_PROGRAMS = {"build-extensions": "build_extensions.py", "locked-versions": "locked_versions.py"}
# The programs run on DevLoop's own interpreter, since a project's may be too old for them.
_SHEBANG = b"#!/usr/bin/env -S ${TOOLS}/bin/python -I\n"


class PythonRule:
    name = "python"
    sources = ("*.py", "*.py[ix]", "pyproject.toml", "setup.cfg", "*requirements*.txt", "uv.lock", "poetry.lock")

    @property
    def programs(self) -> Tree:
        folder = package_files(__name__) / "programs"
        return {name: _SHEBANG + (folder / file).read_bytes() for name, file in _PROGRAMS.items()}

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment]:
        texts = await read_texts(files, ".", sorted(await asyncio.to_thread(worth_reading, files.paths)))
        return await asyncio.to_thread(propose, Folder(files.paths, texts), machine)
