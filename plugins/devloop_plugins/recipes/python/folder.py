"""Decides which files of a repository say something about its Python projects."""

import posixpath
import re
from collections.abc import Sequence

from devloop_plugins.recipes.folder import CI, COMPOSE

REQUIREMENTS = re.compile(r"(.*/)?([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in|pip)")
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")

_SETTINGS = {
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "hatch.toml", "uv.toml", "Pipfile", *LOCKS),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "mypy.ini", ".mypy.ini", ".pre-commit-config.yaml"),
    *(".python-version", "Makefile", "noxfile.py", "manage.py", "runtests.py", "conftest.py", "test.py", "tests.py"),
}
_MAX_SETTINGS = 300
_MAX_SOURCES = 200


def worth_reading(paths: Sequence[str]) -> list[str]:
    """Returns the files that the rules may ask for: settings, and a sample of the sources that begins with tests."""
    if not (sources := [path for path in paths if path.endswith(".py")]):
        return []
    patterns = (REQUIREMENTS, CI, COMPOSE)
    settings = [
        path for path in paths if posixpath.basename(path) in _SETTINGS or any(p.fullmatch(path) for p in patterns)
    ]
    settings.sort(key=lambda path: path.count("/"))
    sources.sort(key=lambda path: ("test" not in path, path.count("/")))
    return list(dict.fromkeys([*settings[:_MAX_SETTINGS], *sources[:_MAX_SOURCES]]))
