"""Gets a base's baseline from the cache, or by replaying each candidate recipe until one runs the tests."""

from collections.abc import Sequence

from devloop.product.objects import ObjectStore
from devloop.proof.report import failed_install
from devloop.proof.runs import ReportCache, RunJob, report_on
from devloop.records.checks import CheckJob, InstallFailed
from devloop.records.recipe import Environment, Recipe
from devloop.records.reports import Baseline, Report, RootReport
from devloop.records.text import trimmed
from devloop.sandbox.holds import alone

_EXAMPLE = Environment(install="YOUR INSTALL COMMAND", test="YOUR TEST COMMAND --junitxml=$JUNIT_XML")


class NoBaseline(Exception):
    """No recipe ran the base's tests. The message has the command, its output and the block to write."""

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
    base: str, candidates: Sequence[Recipe], store: ObjectStore, run: RunJob, cache: ReportCache, timeout_s: float
) -> Baseline:
    """Returns the baseline of the best candidate. However many ask at once, it is run once. Raises NoBaseline."""
    last_used = cache.path("recipe")
    async with alone(cache.folder / f"{base[:2]}.lock"):  # a bounded number of lock files
        recipes = _in_order(candidates, await cache.read(last_used, Recipe))
        for recipe in recipes:
            if known := await cache.read(cache.path("baseline", base, recipe.model_dump_json()), Baseline):
                return known
        usable, attempts = [], []
        for recipe in recipes:
            job = CheckJob(base=base, commit=base, recipe=recipe, timeout_s=timeout_s)
            try:
                report = await report_on(job, store, run)
            except InstallFailed as error:
                report = failed_install(error, recipe)
            if fault := why_unusable(report):
                attempts.append((recipe, fault))
                if report.seconds >= timeout_s:
                    break  # the suite hangs, and would under the next recipe too
            else:
                usable.append(Baseline(commit=base, recipe=recipe, report=report))
                if not _lacks_packages(report):
                    break
        if not usable:
            raise NoBaseline(attempts)
        best = max(usable, key=lambda each: each.report.counts.passed)
        await cache.write(cache.path("baseline", base, best.recipe.model_dump_json()), best)
        await cache.write(last_used, best.recipe)
        return best


def why_unusable(report: Report) -> RootReport | None:
    """Returns the first root whose run was not clean or ran no test, with the reason as its problem."""
    for root in report.roots:
        if root.problem:
            return root
        prefix = f"{root.root}::" if len(report.roots) > 1 else ""
        outcomes = [outcome for test, outcome in report.tests.items() if test.startswith(prefix)]
        if any(each.scope == "command" and each.status == "failed" for each in outcomes):
            return root.but(problem=f"The tests {outcomes[0].message}, and wrote no report that tells which failed.")
        if not any(
            each.passes or (each.scope == "test" and each.failure in ("assertion", "error")) for each in outcomes
        ):
            return root.but(problem="No test ran.")
    return None


def _lacks_packages(report: Report) -> bool:
    """Tells whether another recipe might install what some tests are missing."""
    return any(
        each.failure == "missing_name" or (each.failure and each.scope == "file") for each in report.tests.values()
    )


def _in_order(candidates: Sequence[Recipe], last_used: Recipe | None) -> list[Recipe]:
    """Puts first the recipe that last worked for this repository, unless one is written or the rules have moved on."""
    is_written = any(recipe.source == "written" for recipe in candidates)
    if last_used and (last_used in candidates or (last_used.source == "model" and not is_written)):
        return [last_used, *(recipe for recipe in candidates if recipe != last_used)]
    return list(candidates)
