"""Tells what an install left, and for which commits that stays true."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field

from devloop.records.base import Record
from devloop.records.proof.recipe import Recipe

# An installed environment's folder holds these.
ADDITIONS, HOME, RECORD = "additions", "home", "installed.json"

HoldsFor = Literal["manifests", "base", "commit"]

_PACKAGES = re.compile(r"node_modules|\.venv|\.yarn|\.pnp\..*|\.husky|.*[.-]lock(\.json|\.yaml)?|go\.sum")
_METADATA = re.compile(r".*\.egg-info|_*version_*\.(py|txt)|VERSION")
_PATH_FILE = re.compile(r"pyvenv\.cfg|.*\.(pth|egg-link)|_+editable.*")
_MAX_LINK_FILE = 2**16


class Installed(Record):
    """Says when a cached environment may stand in for a new install."""

    base: str
    commit: str  # the one that it was installed on
    holds_for: HoldsFor
    places: dict[str, str] = Field(default_factory=dict)  # with no sandbox: where ADDITIONS and HOME were then

    def suits(self, base: str, commit: str) -> bool:
        """Tells whether it is right for a commit that has the same manifests."""
        if self.holds_for == "base" and base in (self.base, self.commit):
            return True
        return self.holds_for == "manifests" or commit == self.commit


def holds_for(additions: Path, tree: str, recipe: Recipe) -> HoldsFor:
    """Judges from what an install added to `tree` how soon it goes stale. It blocks.

    Whatever it made from the sources is made again for each commit, unless a build command does that before each run.
    """
    verdict: HoldsFor = "manifests"
    for path in _top_additions(additions):
        relative = path.relative_to(additions).as_posix()
        if _is_virtual_environment(path):
            if _has_copy_of(tree, path):
                return "commit"
        elif not _PACKAGES.fullmatch(path.name):
            is_built = any(each.build and each.relative(relative) for each in recipe.environments)
            if not (is_built or _METADATA.fullmatch(path.name)):
                return "commit"
            verdict = "base"
    return verdict


def _top_additions(additions: Path) -> Iterator[Path]:
    """Yields the added files, but a folder of packages or metadata as one."""
    for parent, folders, names in os.walk(additions):
        for path in [Path(parent, name) for name in folders]:
            is_known = _PACKAGES.fullmatch(path.name) or _METADATA.fullmatch(path.name)
            if is_known or path.is_symlink() or _is_virtual_environment(path):
                folders.remove(path.name)
                yield path
        yield from (Path(parent, name) for name in names)


def _is_virtual_environment(path: Path) -> bool:
    return not path.is_symlink() and os.path.lexists(path / "pyvenv.cfg")


def _has_copy_of(tree: str, virtual_environment: Path) -> bool:
    """Tells whether a package of the tree was installed as a copy, which tests would import in place of the tree."""
    for link in virtual_environment.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError, AttributeError, RecursionError):
            if not link.is_symlink() and link.is_file() and link.stat().st_size < _MAX_LINK_FILE:
                origin = json.loads(link.read_bytes())
                is_of_tree = f"{origin.get('url')}/".startswith(f"{Path(tree).as_uri()}/")
                if is_of_tree and not origin.get("dir_info", {}).get("editable"):
                    return True
    return False


def relocate(source: Path, copy: Path, moves: Mapping[str, str]) -> None:
    """Points the scripts and path files in a copy of `source` at new places. Only needed with no sandbox. It blocks."""

    def moved(text: bytes) -> bytes:
        for old, new in moves.items():
            text = text.replace(os.fsencode(old), os.fsencode(new))
        return text

    for parent, _, names in os.walk(source):
        is_scripts = Path(parent).name in ("bin", ".bin")
        for name in names if is_scripts else filter(_PATH_FILE.fullmatch, names):
            path = copy / Path(parent, name).relative_to(source)
            if path.is_symlink():
                target = moved(bytes(path.readlink()))
                path.unlink()
                path.symlink_to(os.fsdecode(target))
            elif path.is_file() and b"\0" not in (text := path.read_bytes()) and moved(text) != text:
                path.write_bytes(moved(text))
