"""Gets a base's baseline from the cache, or by replaying recipes until one runs the tests."""

from collections.abc import Sequence
from pathlib import Path

from devloop.product.objects import ObjectStore
from devloop.proof.choosing import Replay, choose
from devloop.proof.report import failed_install
from devloop.proof.runs import ReportCache, RunJob, report_on
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.reports import Baseline, RootReport
from devloop.records.text import trimmed
from devloop.sandbox.holds import alone

_EXAMPLE = Environment(install="YOUR INSTALL COMMAND", test="YOUR TEST COMMAND --junitxml=$JUNIT_XML")


class NoBaseline(Exception):
    """Reports that no recipe ran the base's tests. The message has the command, its output and the block to write."""

    def __init__(self, attempts: Sequence[tuple[Recipe, RootReport]]) -> None:
        self.attempts = attempts  # each recipe that was tried, best first, and what went wrong
        self.recipe = attempts[0][0] if attempts else None
        first = attempts[0][1] if attempts else None
        self.cause = (first and first.problem) or "No test runner was found, and no recipe is written."
        self.command, self.output = (first.command, first.log) if first else ("", "")
        self.block = (self.recipe or Recipe(environments=[_EXAMPLE], source="written")).to_yaml()
        is_written = self.recipe is not None and self.recipe.source == "written"
        self.advice = (
            "Correct this block of .github/devloop.yml, or the tests, and commit that:"
            if is_written
            else "Say how the tests are installed and run in .github/devloop.yml, and commit it. Start from this:"
        )
        ran = [f"$ {self.command}\n{trimmed(self.output.strip(), 3000)}"] if first else []
        super().__init__("\n\n".join([f"There is no baseline. {self.cause}", *ran, self.advice, self.block.strip()]))


async def get_baseline(
    base: str,
    candidates: Sequence[Recipe],
    store: ObjectStore,
    run: RunJob,
    cache: ReportCache,
    timeout_s: float,
    *,
    may_omit: bool = True,
) -> Baseline:
    """Returns the best baseline that the candidates give. However many ask at once, it is run once for a tree.

    With `may_omit`, an environment of the rules that gives none is omitted if others do. Raises NoBaseline.
    """

    def path_for(recipes: Sequence[Recipe]) -> Path:
        return cache.path("baseline", tree, *(recipe.model_dump_json() for recipe in recipes))

    tree, last_path = await store.tree(base), cache.path("recipe")
    async with alone(cache.folder / f"{tree[:2]}.lock"):  # a bounded number of lock files
        known = await cache.read(path_for(candidates), Baseline)
        if known and (may_omit or known.recipe in candidates):
            return known.but(commit=base)
        last_used = await cache.read(last_path, Recipe) if may_omit else None
        groups = [candidates] if candidates else []
        if last_used and last_used.source == "model" and all(each.source == "rules" for each in candidates):
            if known := await cache.read(path_for([last_used]), Baseline):
                return known.but(commit=base)
            groups.insert(0, [last_used])
        attempts: list[tuple[Recipe, RootReport]] = []
        for group in groups:
            replays: list[Replay] = []
            while isinstance(chosen := choose(group, replays, last_used, may_omit=may_omit), Recipe):
                job = CheckJob(base=base, commit=base, recipe=chosen, timeout_s=timeout_s)
                replays.append(await _replay(job, store, run))
            if chosen:
                best = Baseline(commit=base, recipe=chosen.recipe, report=chosen.report)
                for path in {path_for(group), path_for([best.recipe])}:
                    await cache.write(path, best)
                await cache.write(last_path, best.recipe)
                return best
            attempts += [(each.recipe, fault) for each in replays for fault in list(each.faults.values())[:1]]
        raise NoBaseline(attempts)


async def _replay(job: CheckJob, store: ObjectStore, run: RunJob) -> Replay:
    try:
        return Replay(job.recipe, await report_on(job, store, run))
    except InstallFailed as error:
        return Replay(job.recipe, failed_install(error, job.recipe))
