"""The driver: `main.py report|prove UNIT LIMIT_S FILE...`."""

import os
import sys
from importlib import import_module
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from ..fixtures import Stage
from ..isolation import Isolation
from ..test import run_suite
from ..units import Unit
from .prove import Prover
from .report import Reporter


class SandboxedStage(Stage):
    """Runs the unit in other sandboxes of the job."""

    def __init__(self, unit: Unit, limit_s: int) -> None:
        super().__init__(unit)
        self._job = import_module("devloop_job")
        self._limit_s = limit_s
        # In a file, since each test has a process of its own.
        self._failure = Path(os.environ["OUT_DIR"], "did-not-start")
        self._has_started = False

    def clear(self) -> None:
        self._job.reset()

    def start(self, env: dict[str, str]) -> str:
        is_first = not self._has_started and not any(self.data.iterdir())
        self._has_started = True
        if is_first and self._failure.exists():
            pytest.fail(self._failure.read_text(), pytrace=False)
        try:
            return str(self._job.start(env)[self.unit.id])
        except self._job.DidNotStart as error:
            problem = str(error)
        if is_first:  # it would go the same way for every test
            self._failure.write_text(problem)
        pytest.fail(problem, pytrace=False)

    def stop(self) -> None:
        self._job.stop()

    def run(self, args: list[str], stdin: str, env: dict[str, str]) -> CompletedProcess[str]:
        result = self._job.run(args, stdin, {**env, "CALLER_DIR": str(self.data)}, timeout_s=self._limit_s + 5)
        return CompletedProcess(args, result["exit_code"], result["stdout"], result["stderr"])

    def log(self) -> str:
        return self._job.log() if self._has_started else ""


def main(mode: str, unit: str, limit: str, *files: str) -> int:
    out, limit_s = Path(os.environ["OUT_DIR"]), int(limit)
    stage = SandboxedStage(Unit.named(unit), limit_s)
    if mode == "prove":
        return run_suite(stage, [Prover(stage.unit.module, limit_s, out)], files)
    return run_suite(stage, [Isolation(limit_s), Reporter(stage.log, out)], files)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
