"""The fixtures that tests are given: `api`, `cli` and `data_dir`."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from .client import Client
from .launch import command
from .services import Services
from .units import Unit


class Stage:
    """Runs the unit under test."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.data = Path(os.environ["DATA_DIR"])
        self._services = Services()

    def clear(self) -> None:
        shutil.rmtree(self.data)
        self.data.mkdir()

    def start(self, env: dict[str, str]) -> str:
        self._services.start_dependencies(self.unit, env)
        return self._services.start(self.unit, env)

    def stop(self) -> None:
        self._services.close()

    def run(self, args: list[str], stdin: str, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
        with Services() as services:
            services.start_dependencies(self.unit, env)
            argv, env = command(self.unit, env | services.urls)
            return subprocess.run(argv + args, input=stdin, env=env, cwd=self.data, capture_output=True, text=True)


class Api(Client):
    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.start({}))
        self._stage = stage
        self._env: dict[str, str] = {}

    def restart(self, env: dict[str, str | None] | None = None) -> None:
        """On the same data. Settings hold for the rest of the test, or until they are given as None."""
        self._env = {name: str(value) for name, value in (self._env | (env or {})).items() if value is not None}
        self._stage.stop()
        self.base_url = self._stage.start(self._env)


class Cli:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def run(
        self, *args: object, stdin: str = "", env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        result = self._stage.run([*map(str, args)], stdin, {name: str(value) for name, value in (env or {}).items()})
        print("$", *args, "->", result.returncode, result.stdout[-1000:], result.stderr[-2000:])
        return result


class Fixtures:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    @pytest.fixture(autouse=True)
    def _fresh_start(self) -> Iterator[None]:
        self._stage.clear()
        with Services() as services:
            if self._stage.unit.kind == "library":  # it runs in this process, so this process needs the URLs
                services.start_dependencies(self._stage.unit, {})
                os.environ.update(services.urls)
            yield

    @pytest.fixture
    def data_dir(self) -> Path:
        return self._stage.data

    @pytest.fixture
    def api(self) -> Iterator[Api]:
        if self._stage.unit.kind not in ("service", "routes"):
            pytest.fail("This unit has no routes, so there is no `api`.", pytrace=False)
        try:
            yield Api(self._stage)
        finally:
            self._stage.stop()

    @pytest.fixture
    def cli(self) -> Cli:
        if self._stage.unit.kind != "command":
            pytest.fail("This unit is not a command, so there is no `cli`.", pytrace=False)
        return Cli(self._stage)
