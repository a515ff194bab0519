"""Tells build tools the version that they would read from git tags, since a tree in the sandbox has no `.git`."""

import posixpath
import re

from packaging.version import InvalidVersion, Version

from devloop.api import Files
from devloop.records.proof.recipe import Recipe

_VARIABLES = (
    *("SETUPTOOLS_SCM_PRETEND_VERSION", "VCS_VERSIONING_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION"),
    *("POETRY_DYNAMIC_VERSIONING_BYPASS", "UV_DYNAMIC_VERSIONING_BYPASS"),
)
_USES_TAGS = re.compile(rb"(?<![a-z])(scm|vcs|pbr)(?![a-z])|dynamic.versioning")
_DESCRIBED = re.compile(r"(?:.*?[-_/@])??v?(?P<tag>\d[^+]*)(?:\+.*)?-(?P<distance>\d+)-(?P<commit>g[0-9a-f]+)")
_UNTAGGED = "0.1.dev1"


async def takes_version_from_tags(files: Files, recipe: Recipe) -> bool:
    """Tells whether a root needs the variables. Elsewhere they would only mislead the builds of its dependencies."""
    for environment in recipe.environments:
        for name in ("pyproject.toml", "setup.py", "setup.cfg"):
            if _USES_TAGS.search(await files.read(posixpath.join(environment.root, name)) or b""):
                return True
    return False


async def describe_archive(files: Files) -> str | None:
    """Returns what `git describe --long` would say of an unpacked source archive, which has a version but no tags."""
    found = re.search(rb"^Version: *([\w.!+-]+)", await files.read("PKG-INFO") or b"", re.MULTILINE)
    return f"{found[1].decode()}-0-g0" if found else None


def version_variables(described: str | None) -> dict[str, str]:
    """Returns the variables for what `git describe --long` said."""
    return dict.fromkeys(_VARIABLES, pretend_version(described))


def pretend_version(described: str | None) -> str:
    """Returns the tag's version or, after the tag, a development version of the next release."""
    if not (found := _DESCRIBED.fullmatch(described or "")):
        return _UNTAGGED
    try:
        tag = Version(found["tag"])
    except InvalidVersion:
        return _UNTAGGED
    if found["distance"] == "0":
        return str(tag)
    released = str(tag).partition(".dev")[0]
    following = released if tag.is_devrelease else re.sub(r"\d+$", lambda last: str(int(last[0]) + 1), released)
    return f"{following}.dev{found['distance']}+{found['commit']}"
