"""Runs each unit's tests, on data of their own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence

import pytest

from .fixtures import Fixtures, Stage
from .isolation import Isolation
from .units import ROOT, Unit, manifest

LIMIT_S = 120


def name_of(test_id: str) -> str:
    """Without the case of a parametrised test."""
    return test_id.partition("[")[0]


class Waivers:
    def __init__(self, unit: Unit) -> None:
        self._waived = unit.waived

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            if name_of(item.nodeid) in self._waived:
                item.add_marker(pytest.mark.skip(reason="waived"))


def run_suite(stage: Stage, plugins: Sequence[object], files: Sequence[str] = ()) -> int:
    tests = ROOT / "units" / stage.unit.id / "tests"
    os.environ.update(stage.unit.environment())
    sys.path += [str(tests), *stage.unit.code_folders()]  # last, so that they shadow nothing
    os.chdir(tests)
    settings = ["-c", str(ROOT / "runtime/pytest.ini"), f"--rootdir={tests}", f"--confcutdir={tests}"]
    return pytest.main([*settings, *(f"./{file}" for file in files)], plugins=[Fixtures(stage), *plugins])


def _test_one(unit: Unit) -> int:
    print(f"== {unit.id}", flush=True)
    with tempfile.TemporaryDirectory() as data:
        os.environ["DATA_DIR"] = data
        return run_suite(Stage(unit), [Isolation(LIMIT_S), Waivers(unit)])


def _test_all() -> int:
    units = manifest()["tested"]["python"]
    failed = [unit for unit in units if subprocess.call([sys.executable, "-m", "runtime.test", unit], cwd=ROOT)]
    print(f"Failed: {', '.join(failed)}" if failed else "All Python units passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(_test_one(Unit.named(sys.argv[1])) if sys.argv[1:] else _test_all())
