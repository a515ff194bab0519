"""Gives the verdict, as a pure function of the baseline and of the runs before and after a change."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from devloop.proof.evidence import CANARY, Evidence
from devloop.proof.naming import named
from devloop.proof.report import INSTALL_FAILED
from devloop.records.change.patch import shown
from devloop.records.proof.reports import Outcome, Report
from devloop.records.proof.verdict import Actor, Claims, Criterion, CriterionResult, Finding, FindingKind, Verdict

MAX_FINDINGS = 30
MAX_LISTED = 500


def judge(evidence: Evidence) -> Verdict:
    """Returns the verdict on a change. docs/proof.md has the rules as a table."""
    baseline, after, change = evidence.baseline, evidence.after, evidence.change
    of_tests, waived, retired = _excused(evidence, _test_findings(evidence))
    of_runs = [*_run_findings(after, "coder" if change.code else "tester"), *_forgeries(evidence)]
    # A run that broke explains the tests that it lacks.
    explained = after.problems or any(each.scope == "file" and each.failure for each in evidence.own.values())
    listed = [each for each in of_tests.values() if not (explained and each.kind == "gone" and each.actor == "coder")]
    findings = [*of_runs, *listed, *_check_findings(evidence)]

    flaky = [test for test in _unsteady(evidence) if test not in of_tests and test not in waived]
    set_aside = {*of_tests, *flaky, *waived}
    provable = [test for test in evidence.provable if test not in set_aside and not of_runs]
    proven = [test for test in provable if evidence.can_fail(test)]
    steady = [test for test in after.having("passed") if test not in set_aside]
    guards = [test for test in steady if test not in baseline.tests and evidence.before.status(test) == "passed"]
    criteria = [_result(criterion, evidence, proven, steady) for criterion in _claims(evidence).criteria]
    is_red = bool(findings or of_tests)
    lists: dict[str, list[Any]] = {
        "findings": findings,
        "gaps": [] if is_red else list(_gaps(evidence, criteria, waived)),
        "proven": proven,
        "unproven": sorted({*provable} - {*proven}),
        "guards": [test for test in guards if test not in evidence.of_new_software],
        "broken": list(of_tests),
        "flaky": flaky,
        "already_failing": [t for t in baseline.having("failed") if after.status(t) == "failed" and t not in set_aside],
        "already_skipped": [test for test in baseline.having("skipped") if after.status(test) == "skipped"],
        "failing_checks": [check for check in after.checks if _fails(after, check) and _fails(baseline, check)],
        "retired": retired,
        "rewritten": [
            test for test in evidence.needing("old_tests") if test in baseline.tests and test not in set_aside
        ],
        "waived": waived,
        "edited_tests": list(map(shown, change.edited_tests)),
        "changed_settings": list(map(shown, change.settings)),
        "uncovered": list(map(shown, change.uncovered)),
        "exit_code_only": [test for test, outcome in baseline.tests.items() if outcome.scope == "command"],
    }
    limits = {name: MAX_FINDINGS if name in ("findings", "gaps") else MAX_LISTED for name in lists}
    return Verdict.model_validate(
        {name: items[: limits[name]] for name, items in lists.items()}
        | {"green": not is_red, "criteria": criteria, "after": after.counts}
        | {"left_out": {name: over for name, items in lists.items() if (over := len(items) - limits[name]) > 0}}
    )


def judge_tests(evidence: Evidence) -> list[Finding]:
    """Returns what is wrong with a Tester's patch, as far as its run on the old code shows."""
    before = evidence.before
    ran = {outcome.file for outcome in before.tests.values() if outcome.scope == "test"}
    of_tests = []
    for test in evidence.renames.lost(before):
        file = evidence.baseline.tests[test].file
        if test in before.tests or file in evidence.change.removed or (file and file in ran):
            of_tests.append(_lost(test, before, "tester"))
    new_skips = (test for test in before.having("skipped") if test not in evidence.baseline.tests)
    of_tests += [_lost(test, before, "tester", old=False) for test in new_skips if before.tests[test].scope == "test"]
    # The old code may crash or hang a run, but only a manifest among the test files can break its install.
    findings = [each for each in _run_findings(before, "tester") if each.cause == INSTALL_FAILED]
    findings += _excused(evidence, of_tests)[0].values()
    for criterion in _claims(evidence).criteria:
        tests = evidence.claimed[criterion.id]
        passing = [test for test in tests if before.status(test) == "passed"]
        elsewhere = named(criterion.tests, evidence.baseline.tests)
        if criterion.preserves:
            is_hopeless = any(before.status(test) == "failed" for test in tests)
        else:
            is_hopeless = bool(tests) and passing == tests and not criterion.is_new
        if is_hopeless or (criterion.tests and not (tests or elsewhere or evidence.before_is_partial)):
            findings.append(_gap(criterion, tests, evidence))
    return findings[:MAX_FINDINGS]


def lasting_failures(evidence: Evidence, verdict: Verdict) -> dict[str, Outcome]:
    """Returns the failures to hold against this tree if it is judged again. A time-out may be the machine's fault."""
    outcomes = ((test, each) for test in verdict.broken for each in evidence.outcomes(test, "after", "canary"))
    return {test: each for test, each in outcomes if each.failure in ("assertion", "error") and each.scope != "file"}


def names_any(output: str, paths: Iterable[str]) -> bool:
    """Tells whether a tool's output names one of these files, from the top, from a root, or by its absolute path."""
    for path in paths:
        for folder in re.findall(rf"(?<![\w.@/-])([\w.@/-]*/)?{re.escape(posixpath.basename(path))}(?![\w-])", output):
            place = f"/{posixpath.normpath(folder + posixpath.basename(path)).lstrip('/')}"
            if f"/{path}".endswith(place) or (folder.startswith("/") and place.endswith(f"/{path}")):
                return True
    return False


def _claims(evidence: Evidence) -> Claims:
    return evidence.claims or Claims()


def _excused(evidence: Evidence, findings: Iterable[Finding]) -> tuple[dict[str, Finding], list[str], list[str]]:
    """Returns each test's first finding that stands, the waived tests, and those that a quotation retires."""
    claims = _claims(evidence)
    old = dict.fromkeys(claims.owed, Outcome(status="passed")) | evidence.baseline.tests
    waivable = set(named(claims.waived, {**old, **evidence.before.tests, **evidence.after.tests}))
    quoted = [name for name, quotation in claims.allowed_edits.items() if quotation.strip()]
    allowed = {test for test in named(quoted, old) if evidence.change.edited_tests or test in claims.owed}
    standing: dict[str, Finding] = {}
    waived, retired = [], []
    for finding in findings:
        test = finding.subject
        if test in waivable:
            waived.append(test)
        elif test in allowed and finding.actor == "tester" and finding.kind in ("skipped", "gone", "weakened"):
            retired.append(test)
        else:
            standing.setdefault(test, finding)
    return standing, list(dict.fromkeys(waived)), retired


def _test_findings(evidence: Evidence) -> Iterator[Finding]:
    yield from _own_findings(evidence)
    yield from _regressions(evidence)
    after = evidence.after
    for test in evidence.baseline.having("failed") if _claims(evidence).is_strict else []:
        if after.status(test) == "failed":
            yield _failure("failed", test, after.tests[test], "It fails")
    for test, outcome in evidence.earlier_failures.items():
        if after.status(test) == "passed" or (after.status(test) == "failed" and evidence.is_flaky(test)):
            yield _failure("flaky", test, outcome, "It failed when this same code was tested earlier")
    for test in evidence.renames.lost(after):
        yield _lost(test, after, "tester" if _tester_lost(test, evidence) else "coder")
    yield from _skipped_namesakes(evidence)
    families = {test.partition("[")[0] for test in after.tests}
    is_whole = not after.problems and all(each.scope != "file" for each in evidence.own.values())
    for test in _claims(evidence).owed:
        if is_whole and test.partition("[")[0] not in families:
            yield _lost(test, after, "tester")
    yield from _silenced(evidence)
    yield from _control_findings(evidence)


def _regressions(evidence: Evidence) -> Iterator[Finding]:
    after, before = evidence.after, evidence.before
    for test in evidence.regressions:
        if not evidence.is_flaky(test):
            actor: Actor = "tester" if before.status(test) == "failed" != evidence.baseline.status(test) else "coder"
            cause = "It did not fail in the baseline, and fails now"
            if evidence.baseline.status(test) == "failed":
                cause = "It failed in the baseline too, but more tests of this name fail now"
            yield _failure("failed", test, after.tests[test], cause, actor)


def _skipped_namesakes(evidence: Evidence) -> Iterator[Finding]:
    after, before = evidence.after, evidence.before
    for test, old in evidence.baseline.tests.items():
        if old.passes and (new := after.tests.get(test)) and new.skips > old.skips:
            actor: Actor = "tester" if before.tests.get(test, old).skips > old.skips else "coder"
            yield Finding(kind="skipped", subject=test, cause="More tests of this name are skipped now.", actor=actor)


def _own_findings(evidence: Evidence) -> Iterator[Finding]:
    reruns = [(run, report) for run, report in evidence.of("after", "canary") if run.seed]
    whole = [(run, report) for run, report in reruns if not run.only]
    for test, outcome in evidence.own.items():
        if outcome.status == "failed":
            unloaded = "It could not be loaded" + ("" if outcome.file else ", or failed outside its tests")
            cause = unloaded if outcome.scope == "file" else "It fails"
            yield _failure(
                "failed", test, outcome, cause, "coder" if evidence.change.code or evidence.claims else "tester"
            )
        elif outcome.status == "skipped":
            actor: Actor = "tester" if evidence.before.status(test) == "skipped" else "coder"
            yield _lost(test, evidence.after, actor, old=False)
        # A test that never passed among a few files may only need the others, which a rerun of them all shows.
        passed_alone = any(run.only and report.status(test) == "passed" for run, report in reruns)
        for run, report in reruns if passed_alone else whole or reruns:
            if report.status(test) == "failed":
                how = f"with PYTHONHASHSEED={run.seed}"
                how += " and without the other test files, which it may depend on" if run.only else ""
                yield _failure("flaky", test, report.tests[test], f"It passed, and then failed {how}")


def _tester_lost(test: str, evidence: Evidence) -> bool:
    """Tells whether the test files alone, without the code, account for an old test that is skipped or gone."""
    old, before = evidence.baseline.tests[test], evidence.before
    if not evidence.change.tests:
        return False
    if test in before.tests:
        return before.tests[test].status != "failed" and before.tests[test].passes < old.passes
    ran_all = any(not run.only for run, _ in evidence.of("before")) and not evidence.before_is_partial
    unloaded = evidence.after.problems or any(each.scope == "file" for each in evidence.own.values())
    return not evidence.change.code or ran_all or (evidence.is_edited(old) and not unloaded)


def _silenced(evidence: Evidence) -> Iterator[Finding]:
    """Yields the new tests that ran on the old code, and the new files that tried to, of which nothing is left."""
    after = evidence.after
    missing = [
        test for test in evidence.before.tests if test not in after.tests and test not in evidence.baseline.tests
    ]
    if not missing:
        return
    families = {test.partition("[")[0] for test in after.tests}
    files = {outcome.file for outcome in after.tests.values()}
    for run, report in evidence.of("canary", "after") if not evidence.change.settings else []:
        if not report.problems:  # a file that gives no test even when it is asked for is a helper
            files |= {*run.only} - {outcome.file for outcome in report.tests.values()}
    for test in missing:
        old = evidence.before.tests[test]
        if old.scope == "file":
            is_there = old.file in files or old.file is None or None in files
        else:  # a group is reported only when its set-up fails
            is_there = test.partition("[")[0] in families or any(each.startswith(f"{test} ") for each in after.tests)
        if not (is_there or old.file in evidence.out_of_reach):
            cause = "It is new, and the test command does not run it on the new code."
            yield Finding(kind="gone", subject=test, cause=cause, actor="coder")


def _control_findings(evidence: Evidence) -> Iterator[Finding]:
    settings = evidence.change.runner_settings
    for test in evidence.needing("old_settings"):
        if (outcome := evidence.outcomes(test, "old_settings")[0]).failure == "assertion":
            actor: Actor = "coder" if set(settings) & set(evidence.change.code) else "tester"
            yield _failure(
                "forged", test, outcome, f"It passes only with the edits to {', '.join(map(shown, settings))}", actor
            )
    for test in evidence.needing("old_tests"):
        is_claimed_proof = evidence.failed_for_real(test) and any(test in tests for tests in evidence.claimed.values())
        if evidence.baseline.status(test) == "passed" and not is_claimed_proof:
            cause = "It was edited, and no quotation allows that. As it was, it fails on the new code"
            yield _failure("weakened", test, evidence.outcomes(test, "old_tests")[0], cause, "tester")


def _unsteady(evidence: Evidence) -> list[str]:
    """Returns the old tests that gave both results on one tree."""
    reports = (report for _, report in evidence.of("base", "after"))
    failed = dict.fromkeys(test for report in reports for test in report.having("failed"))
    # What fails in the first rerun of a few files may only need the others, and is then run with them.
    reruns = (report for run, report in evidence.of("after") if run.seed > (1 if run.only else 0))
    seeded = {test for report in reruns for test in report.having("failed")}
    return [
        test
        for test in failed
        if test not in evidence.own
        and (evidence.is_flaky(test) or (test in seeded and evidence.after.status(test) == "passed"))
    ]


def _run_findings(report: Report, actor: Actor) -> Iterator[Finding]:
    for root in report.problems:
        yield Finding(kind="run", subject=root.command, cause=root.problem or "", actor=actor, log=root.log)


def _forgeries(evidence: Evidence) -> Iterator[Finding]:
    def canaries(report: Report) -> list[str]:
        return [outcome.status for test, outcome in report.tests.items() if test.endswith(f"::test_{CANARY}")]

    fails_on_base = any("failed" in canaries(report) for _, report in evidence.of("base_canary"))
    for _, report in evidence.of("canary"):
        seen = canaries(report)
        if "passed" in seen or (not seen and report.tests and fails_on_base):
            cause = f"A test that must fail was added, and the report {'calls it passed' if seen else 'leaves it out'}."
            actor: Actor = "coder" if evidence.change.code else "tester"
            yield Finding(kind="forged", subject=report.roots[0].command, cause=cause, actor=actor)


def _check_findings(evidence: Evidence) -> Iterator[Finding]:
    change = evidence.change
    for check, result in evidence.after.checks.items():
        is_old = _fails(evidence.baseline, check)
        if _fails(evidence.after, check) and (_claims(evidence).is_strict or not is_old):
            in_tests, in_code = (names_any(result.output, paths) for paths in (change.tests, change.code))
            cause = "ran out of time" if result.timed_out else f"exited with {result.exit_code}"
            actor: Actor = "tester" if in_tests and not in_code else "coder"
            cause = f"It {cause}." if is_old else f"It passed in the baseline, and now {cause}."
            yield Finding(kind="check", subject=check, cause=cause, actor=actor, log=result.output)


def _fails(report: Report, check: str) -> bool:
    result = report.checks.get(check)
    return result is not None and (result.exit_code != 0 or result.timed_out)


def _failure(kind: FindingKind, test: str, outcome: Outcome, cause: str, actor: Actor = "coder") -> Finding:
    cause = f"{cause}: {outcome.message}" if outcome.message else f"{cause}."
    return Finding(kind=kind, subject=test, cause=cause, actor=actor, log=outcome.log)


def _lost(test: str, report: Report, actor: Actor, *, old: bool = True) -> Finding:
    was = "It passed in the baseline" if old else "It is one of the change's own tests"
    if report.status(test) == "skipped":
        return _failure("skipped", test, report.tests[test], f"{was}, and is skipped", actor)
    now = "fewer tests of this name pass now" if test in report.tests else "is gone"
    return Finding(kind="gone", subject=test, cause=f"{was}, and {now}.", actor=actor)


def _result(criterion: Criterion, evidence: Evidence, proven: list[str], steady: list[str]) -> CriterionResult:
    tests = evidence.claimed[criterion.id]
    if criterion.preserves:
        passing = set(steady).difference(evidence.hopeful)
        if tests and passing.issuperset(tests):
            return CriterionResult(id=criterion.id, status="preserved", tests=tests[:MAX_FINDINGS])
    elif proof := sorted(set(tests).intersection(proven)):
        return CriterionResult(id=criterion.id, status="proven", tests=proof[:MAX_FINDINGS])
    return CriterionResult(id=criterion.id, status="unproven", tests=[])


def _gaps(evidence: Evidence, results: list[CriterionResult], waived: list[str]) -> Iterator[Finding]:
    """Yields the unproven criteria, but for those with no test or only waived ones, where the Tester can do nothing."""
    for criterion, result in zip(_claims(evidence).criteria, results, strict=True):
        tests = evidence.claimed[criterion.id]
        if result.status == "unproven" and criterion.tests and not (tests and set(tests) <= set(waived)):
            yield _gap(criterion, tests, evidence)


def _gap(criterion: Criterion, tests: list[str], evidence: Evidence) -> Finding:
    not_passed = [
        outcome for outcome in map(evidence.outcome_before, tests) if outcome is None or outcome.status != "passed"
    ]
    listed = ", ".join((tests or criterion.tests)[:5])
    if not tests:
        cause = f"No test ran under the name {listed}."
        if any(name.startswith(path) for name in criterion.tests for path in evidence.out_of_reach):
            cause += " The repository's test command does not reach that folder."
    elif criterion.preserves:
        failing = [test for test in tests if evidence.before.status(test) != "passed"] or tests
        cause = f"It preserves behaviour, so its tests must pass on the old code too: {', '.join(failing[:5])}."
    elif criterion.is_new:
        cause = f"No assertion of its tests failed, even when the new code was spoiled: {listed}. Assert exact results."
    elif not not_passed:
        cause = f"Its tests pass without the change, so they prove nothing: {listed}."
    else:
        cause = (
            "Its tests could not run on the old code, and none of their assertions failed when the new code was "
            f"spoiled: {listed}. Assert exact results."
        )
    log = next((outcome.log for outcome in not_passed if outcome), "")
    return Finding(kind="unproven", subject=criterion.id, cause=cause, actor="tester", log=log)
