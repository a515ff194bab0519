"""Runs the libraries of `words` and their tests in this process, since a sandbox takes most of such a build's time.

The code can import only the project's own units. A test of anything else asks for `in_the_sandbox`.
"""

import builtins
import io
import shlex
from functools import partial
from pathlib import PurePath
from types import ModuleType

from devloop import api
from tests.engine.parts import RememberingStack

_SPOILED = b"word = loud = lambda: 'spoiled'"


class InProcessStack(RememberingStack):
    async def test(self, bench, run_job):
        return api.Report(outcomes=self._outcomes(bench, {}), finished=True, output="")

    async def survivors(self, bench, run_job):
        outcomes = self._outcomes(bench, {bench.unit.module: _SPOILED})
        return [outcome.test for outcome in outcomes if outcome.result == "passed"]

    def _outcomes(self, bench, replaced):
        sources = {PurePath(path).stem: code for files in bench.code.values() for path, code in files.items()}
        return [_outcome(test, bench.tests, sources | replaced) for test in self.list_tests(bench.tests)]


async def play(task, _):
    """Answer as the Integrator does, for cases whose steps are `$ python -c CODE`."""
    sources = {PurePath(path).stem: code for path, code in task.build.files.items() if "/code/" in path}
    cases = [api.PlayedCase(id=case.id, steps=[_observed(step, sources) for step in case.steps]) for case in task.cases]
    return api.Playback(cases=cases)


def _outcome(test, files, sources):
    file, _, function = test.partition("::")
    try:
        getattr(_module(files[file], sources), function)()
    except Exception as error:  # noqa: BLE001 - it is the test's result
        return api.Outcome(test=test, result="failed", stack=repr(error))
    return api.Outcome(test=test, result="passed")


def _observed(step, sources):
    printed, status = io.StringIO(), 0
    try:
        _module(shlex.split(step.call)[-1], sources, print=partial(print, file=printed))
    except Exception:  # noqa: BLE001 - it is the step's result
        status = 1
    return api.Observed(call=step.call, expect=step.expect, status=status, body=printed.getvalue())


def _module(source, sources, **overrides):
    module = ModuleType("words")
    module.__builtins__ = vars(builtins) | overrides | {"__import__": lambda name, *_: _module(sources[name], sources)}
    exec(source, vars(module))
    return module
