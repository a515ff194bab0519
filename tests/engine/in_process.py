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
from devloop.testing.in_process import InProcessStack, Result
from devloop_plugins.stacks.python import PythonStack

_UNBUILT = b"word = loud = lambda: None\n"


class WordsStack(InProcessStack, PythonStack):
    name = "python"

    def guide(self, role, design):
        return "Write plain Python."

    def scaffold(self, design, machine):
        files = {
            "pyproject.toml": "".join(f"{each}\n" for each in design.conventions.packages.get("python", [])).encode(),
            ".gitattributes": b"/run eol=lf\n",
            "tests/test_smoke.py": b"def test_starts():\n    pass\n",
            **{unit.paths[0]: _UNBUILT for unit in design.units},
        }
        return api.Scaffold(files, [self.environment])

    def run_tests(self, tree):
        for path in (path for path in tree if path.startswith("tests/test_")):
            group = path.removesuffix(".py").replace("/", ".")
            tests = {}
            if failure := _failure(lambda path=path, tests=tests: tests.update(vars(_module(tree[path], tree)))):
                yield Result(group, path, f"collection failure\n{failure}")
            for name in (name for name in tests if name.startswith("test_")):
                yield Result(f"{group}::{name}", path, _failure(tests[name]))


async def play(task, context):
    """Answer as the Integrator does, for cases whose steps are `$ python -c CODE`."""
    tree = await context._ctx.objects.contents(task.build.commit)
    cases = [api.PlayedCase(id=case.id, steps=[_observed(step, tree) for step in case.steps]) for case in task.cases]
    return api.Playback(cases=cases)


def _failure(work):
    try:
        work()
    except Exception as error:  # noqa: BLE001 - it is the result
        return f"{type(error).__name__}: {error}"
    return None


def _observed(step, tree):
    printed = io.StringIO()
    failure = _failure(lambda: _module(shlex.split(step.call)[-1], tree, print=partial(print, file=printed)))
    return api.Observed(call=step.call, expect=step.expect, status=int(bool(failure)), body=printed.getvalue())


def _module(source, tree, **overrides):
    def load(name, *_):
        sources = {PurePath(path).stem: code for path, code in tree.items() if "src/" in path}
        if (stem := name.rpartition(".")[2]) not in sources:
            raise ModuleNotFoundError(f"No module named {name!r}")
        return _module(sources[stem], tree)

    module = ModuleType("words")
    module.__builtins__ = vars(builtins) | overrides | {"__import__": load}
    exec(source, vars(module))
    return module
