"""Reads what CI and Compose files show of a repository's tests: the jobs that run them, and the servers beside them."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from devloop.api import Environment
from devloop_plugins.recipes.folder import CI, COMPOSE, Folder, items, lines, table

Service = Literal["postgres", "redis"]

_INSTALLS = re.compile(r"\b(install|add|sync)\b")
_COMMAND_KEYS = ("before_install", "install", "before_script", "script")
_IMAGES: dict[Service, str] = {"postgres": r"postgres|postgis", "redis": r"redis|valkey"}
_CLIENTS: dict[Service, str] = {
    "postgres": r"psycopg|asyncpg|pg8000|postgres|(^|[/-])pgx?($|[/-])|/lib/pq$|prisma|slonik",
    "redis": r"redis|redigo|valkey|^bull(mq)?$",
}
_CONNECTION = re.compile(r"(\w+_)?(POSTGRES(QL)?|PG|DB|DATABASE|REDIS)\w*")
_GIVEN = ("DATABASE_URL", "PGHOST", "PGPORT", "PGUSER", "REDIS_URL")


@dataclass(frozen=True)
class Servers:
    """Holds the servers that tests need, the commands that set them up, and the variables that name them."""

    names: list[Service]
    setup: list[str]
    variables: dict[str, str]

    def added_to(self, environment: Environment) -> Environment:
        """Returns an environment whose build prepares the servers, and whose tests find them."""
        exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        return environment.but(
            build=" && ".join(filter(None, [*(f"{{ {each}; }}" for each in self.setup), environment.build])),
            test=f"export {exports}; {environment.test}" if exports else environment.test,
            services=self.names,
        )


def servers(folder: Folder, packages: Collection[str], runs_tests: re.Pattern[str]) -> Servers:
    """Returns the servers that a testing job or a Compose file starts, if one of the packages is a client of theirs."""
    jobs = list(testing_jobs(folder, runs_tests))
    started = [each for job in jobs for each in _containers(job)]
    for path in (path for path in folder.texts if COMPOSE.fullmatch(path)):
        place = posixpath.dirname(path)
        if place in ("", "test", "tests", "docker") or f"{folder.root}/".startswith(f"{place}/"):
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


def testing_jobs(folder: Folder, runs_tests: re.Pattern[str]) -> Iterator[dict[str, Any]]:
    """Yields the jobs that have a command which runs one ecosystem's tests."""
    for path in sorted(filter(CI.fullmatch, folder.texts)):
        data = folder.at(".").data(path)
        for job in map(
            table, table(data, "jobs").values() if "steps" in folder.texts[path] else [data, *data.values()]
        ):
            if any(is_test(command, runs_tests) for command in job_commands(job)):
                shared: dict[str, Any] = {key: data[key] for key in ("services", "before_script") if key in data}
                yield {**shared, **job, "env": {**_variables(data), **_variables(job)}}


def job_commands(job: dict[str, Any]) -> Iterator[str]:
    runs = [table(step).get("run") for step in items(job.get("steps"))]
    for script in (*map(job.get, _COMMAND_KEYS), *(table(run).get("command", run) for run in runs)):
        yield from (command.strip() for line in lines(script) for command in line.split("&&"))


def is_test(command: str, runs_tests: re.Pattern[str]) -> bool:
    return bool(runs_tests.search(command)) and not _INSTALLS.search(command)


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
