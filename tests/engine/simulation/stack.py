"""A stack whose code and tests are labels that say how they behave.

Code is `sound`, `wrong`, `subtle` (only integration or a `strict` test shows it) or `brittle` (it works beside
some versions of its dependencies). A test is `fair`, `strict`, `weak` (it always passes) or `unfair` (it never does).
"""

import asyncio
import json
import zlib

from devloop.api import EnvironmentFault, Outcome, Report
from devloop.testing.stand_ins import StandInStack
from tests.engine.simulation.witness import UnitRun

CODE = "main.json"


def label(kind, serial, written_for=""):
    return json.dumps({"kind": kind, "serial": serial, "written_for": written_for}).encode()


def kind_of(content):
    return json.loads(content)["kind"]


class SimulatedStack(StandInStack):
    name = "simulated"

    def __init__(self, dice, witness):
        super().__init__()
        self._dice = dice
        self._witness = witness

    async def test(self, bench, run_job):
        with self._witness.working("test run", bench.unit_id):
            await asyncio.sleep(self._dice.uniform(0, 0.2))
        results = {test: _result(kind_of(content), bench) for test, content in sorted(bench.tests.items())}
        conduct = self._dice.conduct("stack", "runs", crashes=0.3, skips=0.3, omits=0.3, breaks_down=0.2)
        if conduct == "breaks_down":
            raise EnvironmentFault("The sandbox is gone.")
        if conduct == "skips":
            results[min(results)] = "skipped"
        if conduct == "omits":
            del results[max(results)]
        if conduct != "crashes":
            self._witness.unit_runs.append(self._seen(bench, results))
        outcomes = [Outcome(test=test, result=result) for test, result in results.items()]
        return Report(outcomes=outcomes, finished=conduct != "crashes", output="")

    async def survivors(self, bench, run_job):
        await asyncio.sleep(self._dice.uniform(0, 0.1))
        return [test for test, content in sorted(bench.tests.items()) if kind_of(content) == "weak"]

    def _seen(self, bench, results):
        return UnitRun(
            unit_id=bench.unit_id,
            contracts={unit.id: unit.model_dump(mode="json") for unit in bench.design.units if unit.id in bench.code},
            code=bench.code,
            tests=bench.tests,
            pins=bench.packages[self.name].pins,
            not_passed={test for test in bench.tests if results.get(test) != "passed"},
        )


def _result(test, bench):
    code = json.loads(bench.code[bench.unit_id].get(CODE, label("wrong", 0)))
    is_lucky = zlib.crc32(b"".join(files.get(CODE, b"") for _, files in sorted(bench.code.items()))) % 2 == 0
    works = {"sound": True, "wrong": False, "subtle": test != "strict", "brittle": is_lucky}[code["kind"]]
    is_current = code["written_for"] == bench.unit.summary
    return "passed" if test == "weak" or (test != "unfair" and works and is_current) else "failed"
