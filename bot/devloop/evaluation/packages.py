"""Writes the recipe for what has no scaffold: the baseline's work, and the hidden tests."""

import re
import shlex
from collections.abc import Mapping, Sequence

from devloop.records.errors import Rejected
from devloop.records.proof.recipe import Environment, Recipe

INSTALLS = {
    "python": "uv venv --quiet; uv pip install --quiet",
    "node": "npm install --no-save --no-package-lock --ignore-scripts --prefix .",
}
_NAME_AND_VERSION = re.compile(r"(@[\w.-]+/)?\w[\w.-]*(\[[\w,.-]+\])?[\w\s@<>=!~^*,.+-]*")


def recipe_with(packages: Mapping[str, Sequence[str]], *, for_tests: Sequence[str] = ()) -> Recipe:
    """Returns the recipe that starts `./run` with these packages, by stack. Raises Rejected.

    The Python packages `for_tests` are left out of a release.
    """
    for name in (name for names in packages.values() for name in names):
        if not _NAME_AND_VERSION.fullmatch(name):
            raise Rejected(f"the package {name!r} must be a name, with a version if you like")
    tested = {**packages, "python": [*packages.get("python", []), *for_tests]}
    environment = Environment(
        install=_install(tested), release=_install(packages) or "true", test="true", start="./run"
    )
    return Recipe(environments=[environment], source="written")


def _install(packages: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(f"{INSTALLS[stack]} {shlex.join(names)}" for stack, names in sorted(packages.items()) if names)
