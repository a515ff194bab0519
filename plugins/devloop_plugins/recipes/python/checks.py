"""Finds the linters and type checkers that a project both configures and pins.

One that is not pinned is left out, since its newest version may object to what the project's own accepts.
"""

import re
import shlex
from collections.abc import Iterator

from devloop_plugins.recipes.folder import Folder, items, lines, table
from devloop_plugins.recipes.python import ci, manifests, requirements
from devloop_plugins.recipes.python.folder import LOCKS

_VERSION = re.compile(r"v?(\d+(\.\d+)+\w*)")
_VERSION_FILE = re.compile(r"(?:version[-_]file|write_to) *= *[\"']([\w./-]+\.py)")
_PRE_COMMIT = ".pre-commit-config.yaml"


def find_checks(folder: Folder) -> tuple[list[str], list[str]]:
    """Returns the commands of the checks, and the requirements that install them."""
    commands, packages = [], []
    declared = requirements.declared(folder)
    for tool, command in _configured(folder):
        if pinned := _pinned(folder, tool, declared):
            commands.append(command)
            packages.append(pinned)
            if tool == "mypy":
                packages += sorted(each for each in manifests.names(declared) if re.search("^types-|-stubs$", each))
    return commands, list(dict.fromkeys(packages))


def _configured(folder: Folder) -> Iterator[tuple[str, str]]:
    hooks = {str(table(hook).get("id")) for repo in _hook_repos(folder) for hook in items(repo.get("hooks"))}
    scripts = ci.scripts(folder)

    def is_set_up(tool: str, *files: str) -> bool:
        in_ini = any(tool in folder.data(name) for name in ("setup.cfg", "tox.ini"))
        return tool in hooks or in_ini or tool in folder.pyproject("tool") or any(map(folder.has, files))

    if "ruff-check" in hooks or is_set_up("ruff", "ruff.toml", ".ruff.toml"):
        yield "ruff", f"ruff check --no-fix{_ruff_excludes(folder)} ."
    if "ruff-format" in hooks or "ruff format" in scripts:
        yield "ruff", f"ruff format --check{_ruff_excludes(folder)} ."
    elif is_set_up("black"):
        yield "black", "black --check ."
    if is_set_up("isort", ".isort.cfg"):
        yield "isort", "isort --check ."
    if is_set_up("flake8", ".flake8"):
        yield "flake8", "flake8 --extend-exclude=.venv"
    if is_set_up("deptry"):
        yield "deptry", f"deptry {'src' if any(path.startswith('src/') for path in folder.paths) else '.'}"
    if is_set_up("mypy", "mypy.ini", ".mypy.ini") and (command := _mypy(folder, scripts)):
        yield "mypy", command


def _ruff_excludes(folder: Folder) -> str:
    """Returns the option that keeps ruff from what the install wrote. With no `.git`, it does not read `.gitignore`."""
    settings = folder.data(".ruff.toml") or folder.data("ruff.toml") or folder.pyproject("tool", "ruff")
    excluded = [*lines(settings.get("exclude")), *_VERSION_FILE.findall(folder.text("pyproject.toml"))]
    # Only lately has `ruff format` learnt `--extend-exclude`.
    return " " + shlex.quote(f"--exclude={','.join(['.venv', *excluded])}") if excluded else ""


def _mypy(folder: Folder, scripts: str) -> str | None:
    """Returns the command, if the settings or a script say what it checks."""
    in_ini = (table(folder.data(name), "mypy") for name in ("mypy.ini", ".mypy.ini", "setup.cfg"))
    if any(each.keys() & {"files", "packages", "modules"} for each in (folder.pyproject("tool", "mypy"), *in_ini)):
        return "mypy"
    for arguments in re.findall(
        r"(?:^\s*|run:? |-m |= )mypy((?: +[\w./=-]+)+)(?: +\{posargs\})? *$", scripts, re.MULTILINE
    ):
        places = [each.rstrip("/") for each in arguments.split()]
        if "." in places or any(path.startswith(f"{place}/") for place in places for path in folder.paths):
            return f"mypy{arguments}"
    return None


def _pinned(folder: Folder, tool: str, declared: list[str]) -> str | None:
    """Returns the requirement for the project's version of a tool. The lock's version needs no saying."""
    if (lock := folder.nearest(*LOCKS)) and re.search(
        rf'^name = "{tool}"$|"{tool}": \{{', folder.text(lock), re.MULTILINE
    ):
        return tool
    versions = [found[1] for each in declared if (found := re.match(rf"{tool} *== *([\w.]+)(?![\w.*])", each))]
    # pre-commit runs mypy without the project's packages, so that version says nothing of a run that has them.
    if tool != "mypy":
        repos = (
            repo
            for repo in _hook_repos(folder)
            if re.search(rf"/(mirrors-)?{tool}(-pre-commit.*|\.git|/)?$", str(repo.get("repo")))
        )
        revisions = (_revision(folder, str(repo.get("rev"))) for repo in repos)
        versions += filter(None, revisions)
    return f"{tool}=={versions[0]}" if versions else None


def _revision(folder: Folder, revision: str) -> str | None:
    """Returns the version that a hook is at. Beside a commit, pre-commit notes it in a comment."""
    noted = re.search(rf"{re.escape(revision)}\W*# frozen: (\S+)", folder.text(folder.nearest(_PRE_COMMIT) or ""))
    return found[1] if (found := _VERSION.fullmatch(noted[1] if noted else revision)) else None


def _hook_repos(folder: Folder) -> list[dict[str, object]]:
    return list(map(table, items(folder.data(folder.nearest(_PRE_COMMIT) or _PRE_COMMIT).get("repos"))))
