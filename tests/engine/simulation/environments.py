"""Stands for the stack, installs and sandboxes. Recipes are read, and scaffolds merged, by the real code."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

from devloop import api
from devloop.environments.finding import find_recipes
from devloop.product.checkouts import Checkouts
from devloop.records.proof.checks import CheckResult, InstallFailed, RootResult
from devloop.testing.in_process import InProcessStack, Result
from tests.engine.simulation import library
from tests.engine.simulation.witness import ProductRun

MANIFEST = "requirements.txt"


class SimulatedStack(InProcessStack):
    """Lays out the library, with a folder for each unit. It also runs the tests of a change to the library."""

    name = "simulated"
    environment = api.Environment(test=library.COMMAND, tests=["/tests/"])

    def guide(self, role, design):
        return ""

    def design_problems(self, design):
        return []

    def scaffold(self, design, machine):
        files = library.FILES | {MANIFEST: "".join(f"{each}\n" for each in design.conventions.packages[self.name])}
        files |= {library.code_path(f"{unit.id}.module"): library.label("Empty") for unit in design.units}
        return api.Scaffold({path: text.encode() for path, text in files.items()}, [self.environment])

    def run_tests(self, tree):
        for path, has_passed in library.results(_decoded(tree)).items():
            yield Result(library.id_of_test(path), path, None if has_passed else "AssertionError: it says otherwise")


class SimulatedEnvironments:
    """Adds mishaps to runs in this process. In some runs the drafts are git's own checkouts, which are slower."""

    def __init__(self, in_process, dice, witness):
        self._in_process = in_process
        self._checkouts = Checkouts(in_process.cache_dir, overlays=False) if dice.chance(0.2) else None
        self._dice = dice
        self._witness = witness

    def __getattr__(self, name):
        return getattr(self._in_process, name)

    async def candidates(self, store, commit):
        return await find_recipes(await store.files(commit), [], None)

    @asynccontextmanager
    async def workspace(self, store, recipe, *, base, commit, home):
        self._install("workspace")
        root = recipe.environments[0].root
        if self._checkouts:
            async with self._checkouts.draft(store, commit, home, base=base) as draft:
                yield SimpleNamespace(root=draft.folder / root), draft
        else:
            async with self._in_process.workspace(store, recipe, base=base, commit=commit, home=home) as opened:
                yield opened

    async def run(self, store, job):
        await asyncio.sleep(self._dice.uniform(0, 0.2))
        self._install("run")
        environment = job.recipe.environments[0]
        if library.PROBE in environment.test:
            shows = "rm -f" not in environment.test and self._dice.chance(0.7)
            return _without_report(environment, 0, library.BROKEN * shows)
        if environment.test != library.COMMAND:
            return _without_report(environment, 127)
        if self._dice.conduct("runner", "runs", crashes=0.2) == "crashes":
            return _without_report(environment, 139)
        files = _decoded(await store.contents(job.commit))
        self._witness.product_runs.append(ProductRun(files, not job.only, len(self._witness.events)))
        return await self._in_process.run(store, job)

    def _install(self, purpose):
        match self._dice.conduct(f"install for a {purpose}", "installs", fails=0.2, breaks_down=0.1):
            case "fails":
                self._witness.reached.add("a failed install")
                raise InstallFailed("The index did not answer.")
            case "breaks_down":
                raise api.EnvironmentFault("The sandbox is gone.")


def _without_report(environment, exit_code, output=""):
    test = api.CommandResult(exit_code=exit_code, output=output)
    return CheckResult(roots=[RootResult(root=environment.label, test=test, junit=None, seconds=60)])


def _decoded(tree):
    return {path: content.decode() for path, content in tree.items()}
