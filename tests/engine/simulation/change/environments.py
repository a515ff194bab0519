"""Stands for installs and sandboxes. Recipes are read, and drafts are made and handed in, by the real code."""

import asyncio
from contextlib import asynccontextmanager

from devloop.api import EnvironmentFault
from devloop.environments.finding import find_recipes
from devloop.product.checkouts import Checkouts
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckResult, InstallFailed, RootResult
from tests.engine.simulation.change import library
from tests.engine.simulation.witness import ProductRun


class SimulatedEnvironments:
    def __init__(self, cache_dir, dice, witness):
        self.cache_dir = cache_dir
        self._checkouts = Checkouts(cache_dir, overlays=False)
        self._dice = dice
        self._witness = witness

    async def candidates(self, store, commit):
        return await find_recipes(await store.files(commit), [], None)

    @asynccontextmanager
    async def workspace(self, store, recipe, *, base, commit, home):
        self._install("workspace")
        async with self._checkouts.draft(store, commit, home, base=base) as draft:
            yield draft, draft  # a role writes straight into its folder

    async def run(self, store, job):
        await asyncio.sleep(self._dice.uniform(0, 0.2))
        self._install("run")
        if job.recipe.environments[0].test != library.COMMAND:
            return _result(127)
        if self._dice.conduct("runner", "runs", crashes=0.2) == "crashes":
            return _result(139)
        files = library.files_at(store.path, job.commit)
        self._witness.product_runs.append(ProductRun(files, not job.only, len(self._witness.events)))
        return run_tests(files, job.only)

    def _install(self, purpose):
        match self._dice.conduct(f"install for a {purpose}", "installs", fails=0.2, breaks_down=0.1):
            case "fails":
                self._witness.reached.add("a failed install")
                raise InstallFailed("The index did not answer.")
            case "breaks_down":
                raise EnvironmentFault("The sandbox is gone.")


def run_tests(files, only):
    results = {path: ok for path, ok in library.results(files).items() if path in (only or [path])}
    return _result(int(not all(results.values())), f"<testsuite>{''.join(map(_case, results.items()))}</testsuite>")


def _case(result):
    path, has_passed = result
    failure = "" if has_passed else '<failure message="AssertionError: it says something else"/>'
    return f'<testcase classname="{path}" name="check">{failure}</testcase>'


def _result(exit_code, junit=None):
    test = CommandResult(exit_code=exit_code, output="")
    return CheckResult(roots=[RootResult(root=".", test=test, junit=junit and junit.encode(), seconds=60)])
