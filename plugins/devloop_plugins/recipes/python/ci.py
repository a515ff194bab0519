"""What CI files, tox and Compose files show about running the tests: steps before them, and servers beside them."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from devloop_plugins.recipes.python import manifests
from devloop_plugins.recipes.python.folder import CI, COMPOSE, Folder, items, lines, table

Service = Literal["postgres", "redis"]

_RUNS_TESTS = re.compile(r"\b(py\.?test|tox|nox|unittest|runtests|coverage run)\b|(make|hatch|run|manage\.py) test")
_INSTALLS = re.compile(r"\b(install|add|sync)\b")
_GENERATES = re.compile(r"generate|compile|codegen|msgfmt|translat|locale|i18n|messages|protoc|(\b|_)gen(\b|_)")
_NOT_FOR_TESTS = re.compile(r"doc|release|publish|upload|cover|report|changelog|requirements|check|extract|makemess")
_GENERATOR = re.compile(r"(make|pybabel|django-admin|msgfmt|protoc|python3? -m (django|babel\S*|grpc_tools\S*)) ")
_COMMAND_KEYS = ("before_install", "install", "before_script", "script")
_IMAGES: dict[Service, str] = {"postgres": r"postgres|postgis", "redis": r"redis|valkey"}
_CLIENTS: dict[Service, str] = {"postgres": r"psycopg|asyncpg|pg8000|postgres", "redis": r"redis|valkey"}
_CONNECTION = re.compile(r"(\w+_)?(POSTGRES(QL)?|PG|DB|DATABASE|REDIS)\w*")
_GIVEN = ("DATABASE_URL", "PGHOST", "PGPORT", "PGUSER", "REDIS_URL")


@dataclass(frozen=True)
class Servers:
    """The servers that tests need, the commands that make their users and databases, and the variables to find them."""

    names: list[Service]
    setup: list[str]
    variables: dict[str, str]


def scripts(folder: Folder) -> str:
    """Returns the text of the files in which a project keeps the commands that it runs."""
    own = ("tox.ini", "tox.toml", "noxfile.py", "Makefile", "pyproject.toml", "setup.cfg")
    return "\n".join([*map(folder.text, own), *(text for path, text in folder.texts.items() if CI.fullmatch(path))])


def build_steps(folder: Folder) -> list[str]:
    """Returns the commands that generate files before the tests, in tox or in the first job of CI that has any."""
    tox = manifests.tox_settings(folder)
    sequences = [[*_tox_commands(tox.get("commands_pre")), *_tox_commands(tox.get("commands")), "tox"]]
    if folder.root == ".":
        sequences += [list(_commands(job)) for job in _test_jobs(folder)]
    for commands in sequences:
        before = commands[: next(place for place, command in enumerate(commands) if _is_test(command))]
        if steps := [step for command in before if (step := _build_step(folder, command))]:
            return list(dict.fromkeys(steps))
    return []


def servers(folder: Folder, packages: Collection[str]) -> Servers:
    """Returns the servers that a testing job or a Compose file starts, if one of the packages is a client of theirs."""
    jobs = list(_test_jobs(folder))
    started = [each for job in jobs for each in _containers(job)]
    for path in (path for path in folder.texts if COMPOSE.fullmatch(path)):
        if posixpath.dirname(path) in ("", folder.root, "test", "tests", "docker"):
            started += _containers(folder.at(".").data(path))
    found: dict[Service, dict[str, Any]] = {}
    for name, image in _IMAGES.items():
        containers = [each for each in started if re.search(image, str(each.get("image")))]
        if containers and any(re.search(_CLIENTS[name], each) for each in packages):
            found[name] = containers[0]
    settings = _variables(found.get("postgres", {}))
    user = settings.get("POSTGRES_USER", "postgres")
    made = {"createuser --superuser": user, "createdb": settings.get("POSTGRES_DB", user)}
    # An agent's server lasts for many builds, so a name may be there already.
    setup = [f"{command} {name} || true" for command, name in made.items() if re.fullmatch(r"(?!postgres$)\w+", name)]
    job = next((job for job in jobs if any(each in found.values() for each in _containers(job))), {})
    variables = {
        name: "127.0.0.1" if name.endswith("HOST") else value
        for place in (job, *items(job.get("steps")))
        for name, value in _variables(place).items()
        if _CONNECTION.fullmatch(name) and name not in _GIVEN
    }
    return Servers(list(found), setup, variables)


def _test_jobs(folder: Folder) -> Iterator[dict[str, Any]]:
    for path in sorted(filter(CI.fullmatch, folder.texts)):
        data = folder.at(".").data(path)
        for job in map(
            table, table(data, "jobs").values() if "steps" in folder.texts[path] else [data, *data.values()]
        ):
            if any(map(_is_test, _commands(job))):
                shared: dict[str, Any] = {key: data[key] for key in ("services", "before_script") if key in data}
                yield {**shared, **job, "env": {**_variables(data), **_variables(job)}}


def _commands(job: dict[str, Any]) -> Iterator[str]:
    runs = [table(step).get("run") for step in items(job.get("steps"))]
    for script in (*map(job.get, _COMMAND_KEYS), *(table(run).get("command", run) for run in runs)):
        yield from (command.strip() for line in lines(script) for command in line.split("&&"))


def _tox_commands(value: object) -> list[str]:
    listed = [shlex.join(lines(each)) for each in items(value)]
    return [re.sub(r"\{env_?python\}", "python", each) for each in listed or lines(value)]


def _is_test(command: str) -> bool:
    return bool(_RUNS_TESTS.search(command)) and not _INSTALLS.search(command)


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


def _containers(job: dict[str, Any]) -> list[dict[str, Any]]:
    listed = [*table(job, "services").values(), *items(job.get("services")), *items(job.get("docker"))]
    return [
        {"image": each} if isinstance(each, str) else {"image": table(each).get("name"), **table(each)}
        for each in listed
    ]


def _variables(place: object) -> dict[str, str]:
    """Returns the variables that a job, a step or a container sets to a fixed value."""
    found: dict[str, Any] = {}
    for key in ("env", "environment", "variables"):
        found |= table(place, key) or dict(each.partition("=")[::2] for each in lines(table(place).get(key)))
    return {name: value for name, value in found.items() if isinstance(value, str) and "$" not in value}
