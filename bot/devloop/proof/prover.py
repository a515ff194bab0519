"""Makes the runs that a verdict needs."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from devloop.concurrency import stop_all
from devloop.product.objects import ObjectStore
from devloop.proof.baseline import get_baseline
from devloop.proof.earlier import Earlier, Kept
from devloop.proof.evidence import AFTER, Evidence, Run, files_of
from devloop.proof.narrowing import function_of, names_of, tests_in
from devloop.proof.new_roots import awaiting_a_root
from devloop.proof.plan import run_to_prove_again, runs_due, runs_of_new_tests, worth_narrowing
from devloop.proof.report import failed_install
from devloop.proof.runs import ReportCache, RunJob, pytest_options, report_on
from devloop.proof.trees import Trees, commit_of, edited_functions, helper_is_rewritten
from devloop.proof.verdict import judge, judge_tests, lasting_failures
from devloop.records.change.patch import shown
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.reports import Baseline, Outcome, Report
from devloop.records.proof.verdict import Claims, EarlierProof, Finding, Verdict

_BASELINE_LIMIT_S = 1800
_REPEATS = 2  # of a few tests that failed among themselves
_RUNS_AT_ONCE = 2  # the whole suite, and beside it the short runs one after another


class Prover:
    """Gets baselines and verdicts for one repository. What `run` raises, but for InstallFailed, is passed on.

    `timeout_s` limits each command. Without it, a change's runs get a limit that suits the baseline's time.
    """

    def __init__(self, store: ObjectStore, run: RunJob, cache_dir: Path, *, timeout_s: float | None = None) -> None:
        self._store, self._run, self._timeout_s = store, run, timeout_s
        self._cache = ReportCache(cache_dir / "reports" / store.path.stem)  # which is named for the repository

    async def baseline(self, base: str, candidates: Sequence[Recipe], *, may_omit: bool = True) -> Baseline:
        """Returns the baseline of a commit by the best of these recipes. Raises NoBaseline."""
        timeout_s = self._timeout_s or _BASELINE_LIMIT_S
        return await get_baseline(base, candidates, self._store, self._run, self._cache, timeout_s, may_omit=may_omit)

    async def try_tests(self, baseline: Baseline, head: str, claims: Claims) -> list[Finding]:
        """Runs the test files of `head` on the old code, and returns what their Tester must put right."""
        trees = await Trees.between(self._store, baseline, head)
        evidence = Evidence(baseline.report, trees.change, {}, claims)
        earlier = await self._earlier(baseline, trees)
        for each in (earlier, Earlier()) if earlier.names else (earlier,):  # a fault must show in the whole files too
            evidence = await self._gather(replace(evidence, runs={}), baseline, trees, each, runs_of_new_tests)
            if not judge_tests(evidence):
                break
        waiting = awaiting_a_root(claims, baseline.recipe, (await self._store.files(baseline.commit)).paths)
        unseen = {name for name in waiting if not evidence.claimed[name]}
        return [each for each in judge_tests(evidence) if not (each.kind == "unproven" and each.subject in unseen)]

    async def verdict(self, baseline: Baseline, head: str, claims: Claims | None = None) -> Verdict:
        """Judges the change from the baseline's commit to `head`."""
        own, used = (claims.own_code, claims.used_code) if claims else ((), ())
        trees = await Trees.between(self._store, baseline, head, also=own, used=used)
        memory = self._cache.path(
            "failures", trees.base, trees.patch.model_dump_json(), baseline.recipe.model_dump_json()
        )
        failed = (await self._cache.read(memory, Report) or Report()).tests
        known = await self.known_baseline(head, baseline.recipe) if claims and claims.is_judged else None
        runs = {AFTER: known.report} if known else {}
        evidence = await self._prove(Evidence(baseline.report, trees.change, runs, claims, failed), baseline, trees)
        verdict = await asyncio.to_thread(judge, evidence)
        if failures := lasting_failures(evidence, verdict):
            await self._cache.write(memory, Report(tests={**failed, **failures}))
        if verdict.green:
            await self._cache.write(await self._green_path(head, baseline.recipe), evidence.after)
            if claims and (kept := Kept.of(evidence, head)):
                await self._cache.write(self._kept_path(baseline, trees), kept)
        return verdict

    async def known_baseline(self, commit: str, recipe: Recipe) -> Baseline | None:
        """Returns a commit's baseline without a run, if a green verdict has already run all tests on its tree."""
        report = await self._cache.read(await self._green_path(commit, recipe), Report)
        return Baseline(commit=commit, recipe=recipe, report=report) if report else None

    async def weakened(
        self, baseline: Baseline, old: str, head: str, edited: Sequence[str], proofs: Sequence[EarlierProof]
    ) -> list[Finding]:
        """Proves the tests again that were edited since `old`, and returns those that can no longer fail."""
        there = set((await self._store.files(head)).paths)
        is_shared = await helper_is_rewritten(self._store, old, head, edited)
        findings = []
        for proof in proofs:
            only = tuple(path for path in proof.test_files if (is_shared or path in edited) and path in there)
            known = baseline.report.tests
            tests = [test for test in proof.tests if test not in known or known[test].file in (None, *only)]
            if only and tests and not is_shared:
                tests = await self._affected(tests, baseline, old, head, only)
            if only and tests and (doubts := await self._doubts(baseline, head, proof.but(tests=tests), only)):
                # The code has moved on since, so a doubt is the Tester's fault only if the old text has none.
                back = await self._store.diff(head, old)
                control = await commit_of(self._store, head, back.without(set(back.paths).difference(edited)))
                doubts -= await self._doubts(baseline, control, proof.but(tests=[test for test, _ in doubts]), only)
                cause = "It was edited, and no longer fails when what it tested is missing or spoiled. Put it back."
                findings += [
                    Finding(kind="weakened", subject=t, cause=cause, actor="tester") for t in sorted(dict(doubts))
                ]
        return findings

    async def _affected(
        self, tests: list[str], baseline: Baseline, old: str, head: str, only: tuple[str, ...]
    ) -> list[str]:
        """Returns those of these tests that the edits to their files may have weakened."""
        if (names := await edited_functions(self._store, old, head, only, tests)) is None:
            return tests
        spared = [test for test in tests if function_of(test) not in names]
        if spared and names.intersection(map(function_of, tests_in(only, baseline.report))):
            trees = await Trees.between(self._store, baseline, head, among=())
            if not await self._pass_without(spared, names, baseline.report, baseline, trees):
                return tests
        return [test for test in tests if function_of(test) in names]

    async def _pass_without(
        self, tests: Sequence[str], edited: Collection[str], known: Report, baseline: Baseline, trees: Trees
    ) -> bool:
        """Tells whether tests of a report pass without the edited functions, and so assert nothing that those leave."""
        if not (names := names_of(tests, known)):
            return not tests
        run = Run("unspoiled", files_of(tests, known), names=names)
        report = await self._report(run, baseline, trees, Evidence(baseline.report, trees.change, {}))
        were_left_out = not any(function_of(test) in edited for test in report.tests)
        return were_left_out and all(report.status(test) == "passed" for test in tests)

    async def _doubts(
        self, baseline: Baseline, head: str, proof: EarlierProof, only: tuple[str, ...]
    ) -> set[tuple[str, str]]:
        """Returns the tests that pass on their old code, ignore their unit's mutants or never fail, each with which."""
        among = (test for test, outcome in baseline.report.tests.items() if outcome.file in only)
        before = Run("before", only, names=worth_narrowing(names_of(proof.tests, baseline.report), among))
        baseline = baseline.but(commit=proof.since)
        whole = proof.code_files if proof.is_new else ()
        trees = await Trees.between(
            self._store, baseline, head, among=proof.code_files, also=whole, used=proof.used_code
        )
        evidence = Evidence(Report(seconds=baseline.report.seconds), trees.change, {})
        while run := run_to_prove_again(evidence, proof.tests, before, is_new=proof.is_new):
            report = await self._report(run, baseline, trees, evidence)
            evidence = replace(evidence, runs={**evidence.runs, run: report})
        passing = {(test, "passes before") for test in proof.tests if evidence.before.status(test) == "passed"}
        aloof = {(test, "ignores its unit") for test, _ in passing if not evidence.objected(test, to_own_code=True)}
        never = {(test, "never fails") for test in proof.tests if not evidence.can_fail(test, is_new=proof.is_new)}
        return passing | aloof | never

    async def _green_path(self, commit: str, recipe: Recipe) -> Path:
        tree = await self._store.tree(commit)
        return self._cache.path("green", tree, recipe.model_dump_json())

    def _kept_path(self, baseline: Baseline, trees: Trees) -> Path:
        return self._cache.path("kept", trees.base, baseline.recipe.model_dump_json(), *map(shown, trees.change.tests))

    async def _earlier(self, baseline: Baseline, trees: Trees) -> Earlier:
        if trees.tests_run_pytest:
            return Earlier()
        kept = await self._cache.read(self._kept_path(baseline, trees), Kept)
        return await Earlier.of_verdict(kept, trees) or await Earlier.of_baseline(baseline.report, trees) or Earlier()

    async def _prove(self, evidence: Evidence, baseline: Baseline, trees: Trees) -> Evidence:
        """Proves only the tests that were edited since a green verdict or the base, or all if they need each other."""
        is_judged = evidence.claims and evidence.claims.is_judged
        if trees.change.code and not is_judged and (earlier := await self._earlier(baseline, trees)).names:
            short = await self._gather(earlier.added_to(evidence), baseline, trees, earlier)
            if earlier.bears_out(short) and await self._pass_without(
                earlier.spared(short), earlier.names, short.after, baseline, trees
            ):
                return short
            failures = {**evidence.earlier_failures, **await self._flakes(short, baseline, trees, earlier)}
            evidence = replace(evidence, runs={AFTER: short.after}, earlier_failures=failures)
        return await self._gather(evidence, baseline, trees, Earlier())

    async def _flakes(self, short: Evidence, baseline: Baseline, trees: Trees, earlier: Earlier) -> dict[str, Outcome]:
        """Returns the failures among a few tests that don't recur, and so were not for want of the other tests."""
        flakes: dict[str, Outcome] = {}
        for run, report in short.of("canary", "after"):
            failed = {t for t in report.having("failed") if t in short.own and short.after.status(t) == "passed"}
            for _ in range(_REPEATS if failed and run in earlier.runs else 0):
                again = await self._report(earlier.narrowed(run), baseline, trees, short)
                flakes |= {test: report.tests[test] for test in failed.intersection(again.having("passed"))}
        return flakes

    async def _gather(
        self,
        evidence: Evidence,
        baseline: Baseline,
        trees: Trees,
        earlier: Earlier,
        plan: Callable[[Evidence], list[Run]] = runs_due,
    ) -> Evidence:
        async def report_for(run: Run) -> Report:
            if run in earlier.runs:
                narrowed = await self._report(earlier.narrowed(run), baseline, trees, evidence)
                if report := earlier.completed(run, narrowed):
                    return report
            return await self._report(run, baseline, trees, evidence)

        running: dict[Run, asyncio.Task[Report]] = {}
        try:
            while due := await asyncio.to_thread(plan, evidence):
                begun = {run.mutant for run in running if run.tree == "mutant"}  # though with more tests than are due
                waiting = [
                    run for run in due if run not in running and not (run.tree == "mutant" and run.mutant in begun)
                ]
                for run in waiting[: _RUNS_AT_ONCE - len(running)]:
                    running[run] = asyncio.create_task(report_for(run))
                done, _ = await asyncio.wait(running.values(), return_when=asyncio.FIRST_COMPLETED)
                ended = {run: running.pop(run).result() for run in list(running) if running[run] in done}
                evidence = replace(evidence, runs={**evidence.runs, **ended})
        finally:
            await stop_all(running.values())
        return evidence

    async def _report(self, run: Run, baseline: Baseline, trees: Trees, evidence: Evidence) -> Report:
        commit, only = await trees.commit_for(run)
        job = CheckJob(
            base=baseline.commit,
            commit=commit,
            recipe=baseline.recipe,
            only=only,
            with_checks=run == AFTER,
            timeout_s=_time_limit(run, evidence, self._timeout_s),
        )
        # For each of its own tracebacks pytest parses the test's whole file again. So the runs in which most tests
        # fail get Python's, and so do their controls, lest a test fail for the option alone.
        is_native = run.tree in ("before", "mutant", "canary", "unspoiled") and not trees.tests_run_pytest
        names = () if trees.tests_run_pytest else run.names
        options = pytest_options(baseline, only, names) + (" --tb=native" if is_native else "")
        make = partial(report_on, job, self._store, self._run, seed=run.seed, options=options)
        # The tests' run on the old code serves every attempt at the new code, and a mutant's serves the next verdict.
        path = self._cache.path("before", commit, job.recipe.model_dump_json(), str(self._timeout_s), *only, *run.names)
        try:
            if run.tree not in ("before", "mutant"):
                return await make()
            async with self._cache.alone(path):
                if not (report := await self._cache.read(path, Report)):
                    report = await make()
                    if run.tree == "before" or not report.problems:
                        await self._cache.write(path, report)
                return report
        except InstallFailed as error:
            return failed_install(error, baseline.recipe)


def _time_limit(run: Run, evidence: Evidence, chosen: float | None) -> float:
    """Returns how long a run may take before it is held to hang. A mutant often does."""
    if run.tree == "mutant":
        same = [report.seconds for other, report in evidence.of("canary", "after") if other.only == run.only]
        whole = max(evidence.after.seconds, evidence.baseline.seconds)
        return 10 + 3 * (max(same) if same and not evidence.is_narrowed else whole)
    return chosen or (600 if run == AFTER and evidence.baseline.checks else 120) + 5 * evidence.baseline.seconds
