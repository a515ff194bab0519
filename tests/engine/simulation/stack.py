"""A stack whose code and tests are labels that say how they behave.

Code is `sound`, `wrong`, `subtle` (only integration or a `strict` test shows it) or `brittle` (it works beside
some versions of its dependencies). A test is `fair`, `strict`, `weak` (it always passes) or `unfair` (it never does).
"""

import asyncio
import json
import zlib

from devloop.api import EnvironmentFault, Outcome, Packages, Rejected, Release, Report
from tests.engine.simulation.witness import UnitRun

CODE = "main.json"


def label(kind, serial, written_for=""):
    return json.dumps({"kind": kind, "serial": serial, "written_for": written_for}).encode()


def kind_of(content):
    return json.loads(content)["kind"]


class SimulatedStack:
    name = "simulated"

    def __init__(self, dice, witness):
        self._dice = dice
        self._witness = witness

    def guide(self, role, unit):
        return ""

    def design_problems(self, design):
        return []

    async def resolve(self, design):
        return Packages(stack=self.name, pins=design.conventions.packages.get(self.name, []))

    def list_tests(self, tests):
        if not tests:
            raise Rejected("There are no tests.")
        return sorted(tests)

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

    def release(self, design, packages, waived):
        files = {"runtime/waived.json": json.dumps(waived).encode()}
        return Release(files=files, setup="true", start="true", test="true", needs="nothing")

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
