"""Finding the folders of a repository that are projects of its own, and reading their files."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from devloop.api import Files, Rejected

_NO_PROJECT = re.compile(
    r"_?(examples?|samples?|demos?|docs?|tutorials?|templates?|bench(marks?)?|vendor(ed)?|third[-_]?party|extern(al)?)"
    r"|(__)?((unit_?)?test(s|ing|suite)?|fixtures?|test_?data|mocks)(__)?"
    r"|playgrounds?|node_modules|site-packages|venv|\..+|.*\{\{.*"
)


def find_roots(paths: Iterable[str], manifests: Collection[str]) -> list[str]:
    """Returns the folders that have one of these files, other than examples, fixtures and other people's code."""
    folders = {posixpath.dirname(path) for path in paths if path.rpartition("/")[2] in manifests}
    own = (each for each in folders if each.isprintable() and not any(map(_NO_PROJECT.fullmatch, each.split("/"))))
    return sorted(each or "." for each in own)


def paths_under(paths: Iterable[str], root: str) -> list[str]:
    """Returns the files below a folder, as they are seen from there."""
    prefix = "" if root == "." else f"{root}/"
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


async def read_texts(files: Files, root: str, names: Sequence[str]) -> dict[str, str]:
    """Reads files of a folder by name. One that is too large is left out."""
    texts = {}
    for name in names:
        with suppress(Rejected):
            content = await files.read(posixpath.normpath(f"{root}/{name}")) or b""
            texts[name] = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return texts
