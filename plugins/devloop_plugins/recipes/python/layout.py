"""Finds where a repository's Python projects are, and which of their files are tests."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any

from devloop.api import Environment
from devloop_plugins.recipes.folder import Folder, table, words
from devloop_plugins.recipes.roots import ASIDE, TEST_FOLDER, is_aside

USUAL_MODULES = ("test_*.py", "*_test.py")

_DEFINES_TESTS = re.compile(r"^\s*(async )?def test|^class \w+\(.*TestCase", re.MULTILINE)
_PACKAGING = ("pyproject.toml", "setup.py")
_APPLICATION = ("requirements.txt", "Pipfile", "manage.py")


def projects(top: Folder) -> list[Folder]:
    """Returns the top, and each folder below it that has a manifest of its own and is no example or fixture."""
    packages, applications = set(), set()
    for path in top.paths:
        root, name = posixpath.split(path)
        if name in (*_PACKAGING, *_APPLICATION) and not top.has(posixpath.join(root, "__init__.py")):
            if is_aside(root) or (root and top.has(f"{root}/runtime/units.json")):
                continue
            data = top.data(path) if name == "pyproject.toml" else {}
            if name == "setup.py" or data.keys() & {"project", "build-system"} or table(data, "tool", "poetry"):
                packages.add(root or ".")
            elif name != "manage.py" or not top.at(root or ".").nearest("requirements.txt", "Pipfile"):
                applications.add(root or ".")
    alone = {root for root in applications if not any(is_inside(root, each) for each in packages)}
    return [top.at(root) for root in sorted({".", *packages, *alone})]


def is_inside(path: str, folder: str) -> bool:
    return path != folder and (folder == "." or path.startswith(f"{folder}/"))


def pytest_settings(folder: Folder) -> dict[str, Any]:
    """Returns the settings of the first file that pytest would take."""
    for name in ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"):
        if folder.has(name):
            return table(folder.data(name), "pytest")
    return (
        folder.pyproject("tool", "pytest", "ini_options")
        or folder.pyproject("tool", "pytest")
        or table(folder.data("tox.ini"), "pytest")
        or table(folder.data("setup.cfg"), "tool:pytest")
    )


def module_patterns(folder: Folder) -> list[str]:
    """Returns the names of test modules: those that are configured, or the usual ones and whatever else holds tests."""
    if configured := words(pytest_settings(folder).get("python_files")):
        return configured
    sources = [path for path in folder.paths if path.endswith(".py") and not ASIDE.fullmatch(path.split("/")[0])]
    others = [path for path in sources if not _matches(path, USUAL_MODULES)]
    found = set()
    for path in (path for path in others if _DEFINES_TESTS.search(folder.text(path))):
        parent, name = posixpath.split(path)
        if name in ("test.py", "tests.py"):
            found.add(name)
        elif suffix := re.search(r"_tests\.py$", name):
            found.add(f"*{suffix[0]}")
        elif len(others) == len(sources) and TEST_FOLDER.fullmatch(posixpath.basename(parent)):
            found.add(f"{posixpath.basename(parent)}/*.py")
    return [*USUAL_MODULES, *sorted(found)]


def find_modules(folder: Folder, inner: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns a project's test modules, and the folders with others that are not its own, such as the `inner` roots."""
    patterns = module_patterns(folder)
    named = [posixpath.normpath(each) for each in words(pytest_settings(folder).get("testpaths"))]
    modules, foreign = [], set()
    for path in (path for path in folder.paths if path.endswith(".py") and _matches(path, patterns)):
        first = path.split("/")[0]
        if root := next((root for root in inner if is_inside(path, root)), None):
            foreign.add(root)
        elif not ASIDE.fullmatch(first) or first in named:
            modules.append(path)
        elif not named and not first.startswith("."):
            foreign.add(first)
    return modules, sorted(foreign)


def tests_patterns(folder: Folder, modules: Sequence[str]) -> list[str]:
    """Returns the recipe's `tests`, or nothing if the default tells this project's tests from its code."""
    homes = {home for path in modules if (home := _test_folder(path))}
    default = Environment(test="any")
    missed = [path for path in modules if not default.is_test(path)]
    missed += [home for home in homes if not default.is_test(f"{home}/helper.py")]
    # A package may offer its users aids for testing, in a subpackage that has the name but holds no test.
    offered = [
        home
        for path in folder.paths
        if posixpath.basename(home := posixpath.dirname(path)) == "test" and path.endswith("/__init__.py")
        if folder.has(f"{home}/../__init__.py") and _test_folder(path) == home and home not in homes
    ]
    if not missed and not offered:
        return []
    files = [each for each in module_patterns(folder) if "/" not in each]
    return [*(f"/{home}/" for home in sorted(homes)), *files, "conftest.py"]


def is_test_code(path: str) -> bool:
    """Tells whether a file is a helper of tests, by its name or its folder's."""
    return path.endswith("conftest.py") or (path.endswith(".py") and _test_folder(path) is not None)


def _test_folder(path: str) -> str | None:
    parts = path.split("/")[:-1]
    return next(("/".join(parts[: end + 1]) for end, part in enumerate(parts) if TEST_FOLDER.fullmatch(part)), None)


def _matches(path: str, patterns: Sequence[str]) -> bool:
    name = posixpath.basename(path)
    return any(fnmatch(f"/{path}", f"*/{each}") if "/" in each else fnmatch(name, each) for each in patterns)
