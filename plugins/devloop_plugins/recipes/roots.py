"""Finds the folders of a repository that are projects of its own, and reads their files."""

import asyncio
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from devloop.api import Files, Rejected
from devloop_plugins.recipes.folder import CI, COMPOSE, Folder

_MAX_CI_FILES = 100

PROJECT_FOLDER = re.compile(r"devloop-(([^/]+-)?issue-\d+|p-[a-z0-9]{6})(-[^/]+)?")
# What lies in such a folder is neither a project of the repository nor a part of its suite.
ASIDE = re.compile(
    r"_?(examples?|samples?|demos?|docs?|tutorials?|templates?|bench(marks?)?|vendor(ed)?|third[-_]?party|extern(al)?)"
    r"|node_modules|site-packages|venv|\..+|.*\{\{.*"
    rf"|{PROJECT_FOLDER.pattern}"
)
TEST_FOLDER = re.compile(r"(unit_?)?test(s|ing|suite)?")
_DATA = re.compile(r"fixtures?|test_?data|__(fixtures|tests?|mocks)__|playgrounds?")


def find_roots(paths: Iterable[str], manifests: Collection[str]) -> list[str]:
    """Returns the folders that have one of these files, other than examples, fixtures and other people's code."""
    folders = {posixpath.dirname(path) for path in paths if path.rpartition("/")[2] in manifests}
    own = (each for each in folders if each.isprintable() and not is_aside(each))
    return sorted(each or "." for each in own)


def is_aside(folder: str) -> bool:
    """Tells whether a folder's manifest is an example's, a fixture's or someone else's."""
    parts = folder.split("/")
    # Software that was started in a folder is a project, unless it is of the kind that has a rule of its own.
    if PROJECT_FOLDER.fullmatch(parts[0]) and parts[1:2] not in (["runtime"], ["units"]):
        parts = parts[1:]
    return any(pattern.fullmatch(part) for part in parts for pattern in (ASIDE, TEST_FOLDER, _DATA))


def paths_under(paths: Iterable[str], root: str) -> list[str]:
    """Returns the files below a folder, as they are seen from there."""
    prefix = "" if root == "." else f"{root}/"
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


async def read_ci(files: Files) -> Folder:
    """Returns the repository's top, with its CI and Compose files read."""
    names = [
        path
        for path in files.paths
        if path.endswith((".yml", ".yaml")) and (CI.fullmatch(path) or COMPOSE.fullmatch(path))
    ]
    return Folder(files.paths, await read_texts(files, ".", names[:_MAX_CI_FILES]))


async def read_texts(files: Files, root: str, names: Sequence[str]) -> dict[str, str]:
    """Reads files of a folder by name. One that is too large is left out."""

    async def read(name: str) -> str | None:
        with suppress(Rejected):
            content = await files.read(posixpath.normpath(f"{root}/{name}")) or b""
            return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        return None

    texts = await asyncio.gather(*map(read, names))
    return {name: text for name, text in zip(names, texts, strict=True) if text is not None}
