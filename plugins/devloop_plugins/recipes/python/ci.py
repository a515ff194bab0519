"""Reads what CI files and tox show of the steps that come before a Python project's tests."""

import re
import shlex

from devloop_plugins.recipes.folder import CI, Folder, items, lines
from devloop_plugins.recipes.jobs import is_test, job_commands, testing_jobs
from devloop_plugins.recipes.python import manifests

RUNS_TESTS = re.compile(r"\b(py\.?test|tox|nox|unittest|runtests|coverage run)\b|(make|hatch|run|manage\.py) test")
_GENERATES = re.compile(r"generate|compile|codegen|msgfmt|translat|locale|i18n|messages|protoc|(\b|_)gen(\b|_)")
_NOT_FOR_TESTS = re.compile(r"doc|release|publish|upload|cover|report|changelog|requirements|check|extract|makemess")
_GENERATOR = re.compile(r"(make|pybabel|django-admin|msgfmt|protoc|python3? -m (django|babel\S*|grpc_tools\S*)) ")


def scripts(folder: Folder) -> str:
    """Returns the text of the files in which a project keeps the commands that it runs."""
    own = ("tox.ini", "tox.toml", "noxfile.py", "Makefile", "pyproject.toml", "setup.cfg")
    return "\n".join([*map(folder.text, own), *(text for path, text in folder.texts.items() if CI.fullmatch(path))])


def build_steps(folder: Folder) -> list[str]:
    """Returns the commands that generate files before the tests, in tox or in the first job of CI that has any."""
    tox = manifests.tox_settings(folder)
    sequences = [[*_tox_commands(tox.get("commands_pre")), *_tox_commands(tox.get("commands")), "tox"]]
    if folder.root == ".":
        sequences += [list(job_commands(job)) for job in testing_jobs(folder, RUNS_TESTS)]
    for commands in sequences:
        before = commands[: next(place for place, command in enumerate(commands) if is_test(command, RUNS_TESTS))]
        if steps := [step for command in before if (step := _build_step(folder, command))]:
            return list(dict.fromkeys(steps))
    return []


def _tox_commands(value: object) -> list[str]:
    listed = [shlex.join(lines(each)) for each in items(value)]
    return [re.sub(r"\{env_?python\}", "python", each) for each in listed or lines(value)]


def _build_step(folder: Folder, command: str) -> str | None:
    """Returns a plain command that generates files, as the recipe can run it."""
    command = re.sub(r"^(uv|poetry|pdm|pipenv) run ", "", command)
    if not re.fullmatch(r"[\w ./=:*-]+", command) or not _GENERATES.search(command) or _NOT_FOR_TESTS.search(command):
        return None
    if _GENERATOR.match(command):
        return command
    call = re.sub(r"^(python3?|bash|sh) ", "", command)
    script = call.split()[0]
    if not folder.has(script):
        return None
    return f"python {call}" if script.endswith(".py") else f"bash {call}" if script.endswith(".sh") else command
