"""The rules of the verdict, as tables. The real plan chooses the runs, and a table says what each of them shows."""

from dataclasses import replace

import pytest

from devloop.proof.evidence import AFTER, Change, Evidence
from devloop.proof.naming import named
from devloop.proof.narrowing import function_of
from devloop.proof.plan import first_before_run, runs_due
from devloop.proof.verdict import judge, judge_tests, names_any
from devloop.records.jobs import CommandResult
from devloop.records.proof.reports import Outcome, Report, RootReport
from devloop.records.proof.verdict import Claims, Criterion, Verdict

pytestmark = pytest.mark.usefixtures("long_way")

PASS, SKIP = Outcome(status="passed", passes=1), Outcome(status="skipped")
ASSERTS, RAISES, LACKS = (Outcome(status="failed", failure=kind) for kind in ("assertion", "error", "missing_name"))
UNLOADED = LACKS.but(scope="file")
OLD, NEW, EDITED, CANARY = "old::t", "new::t", "edited::t", "zz::test_devloop_canary"
ADDS = Change(tests=["test_new.py"], code=["lib.py"], mutants=5)
EDITS = Change(tests=["test_edited.py"], code=["lib.py"], edited_tests=["test_edited.py"], mutants=5)
CODE = Change(code=["lib.py"])
BASE = {OLD: PASS, EDITED: PASS}


def report(tests, run=None):
    """Each test's file is named after its class. An outcome may depend on the run, and None means that it is absent."""
    outcomes = {}
    for test, outcome in {**BASE, **tests}.items():
        file = f"test_{test.partition('::')[0]}.py"
        outcome = outcome(run) if callable(outcome) else outcome
        if isinstance(outcome, Outcome) and (not run or not run.only or file in run.only or test == CANARY):
            outcomes[test] = outcome.but(file=file)
    if run and run.names:
        outcomes = {test: outcome for test, outcome in outcomes.items() if function_of(test) in run.names}
    checks = {"lint": CommandResult(exit_code=tests.get("lint", 0), output=tests.get("said", ""))}
    roots = [RootReport(root=".", command=tests.get("command", "test"), problem=tests.get("problem"))]
    return Report(tests=outcomes, roots=roots, checks=checks, seconds=1 if run and run.only else 10)


def gather(change=ADDS, claims=None, earlier=None, baseline=None, **trees):
    baseline = baseline or {}
    after = trees.get("after", {})
    trees = {"base": baseline, "before": baseline, "mutant": after, "canary": {**after, CANARY: ASSERTS}} | trees
    evidence = Evidence(report(baseline), change, {}, claims, earlier or {})
    while due := runs_due(evidence):
        evidence = replace(evidence, runs={**evidence.runs, due[0]: report(trees.get(due[0].tree, {}), due[0])})
    return evidence


def said(**world):
    """Returns the verdict's red findings and gaps, and the lists that are not empty."""
    verdict = judge(gather(**world))
    lists = {name: value for name, value in verdict if isinstance(value, list) and value}
    for name in {"findings", "gaps"} & set(lists):
        lists[name] = [(each.kind, each.subject, each.actor) for each in lists[name]]
    if "criteria" in lists:
        lists["criteria"] = [each.status for each in verdict.criteria]
    assert verdict.green == ("findings" not in lists)
    return {name: value for name, value in lists.items() if name not in ("broken", "edited_tests")}


def red(kind, subject, actor="coder"):
    return {"findings": [(kind, subject, actor)]}


def claims(*tests, preserves=False, is_new=False, **more):
    return Claims(criteria=[Criterion(id="AC1", tests=tests, preserves=preserves, is_new=is_new)], **more)


def both(tests):
    return {"before": tests, "after": tests}


def now_and_then(run):
    return PASS if run and run.attempt == 2 else ASSERTS


def by_seed(run):
    return ASSERTS if run.seed == 3 else PASS


def only_alone(run):
    return PASS if run.only else ASSERTS


def only_together(run):
    return RAISES if run.only else PASS


def only_when_asked_for(run):
    return PASS if run and run.only else None


def lacking(*frames):
    log = "".join(f'  File "{path}", line 1, in f\n' for path in frames)
    return RAISES.but(message="FileNotFoundError: [Errno 2] No such file or directory: 'data/a.txt'", log=log)


GAP = {"gaps": [("unproven", "AC1", "tester")], "criteria": ["unproven"]}
FIXED = {"before": {NEW: ASSERTS}, "after": {NEW: PASS}}
MISSING = {"before": {NEW: LACKS}, "after": {NEW: PASS}}
GUARD = {"before": {NEW: PASS}, "after": {NEW: PASS}}
DROPPED = {"change": EDITS, "before": {EDITED: None}, "after": {EDITED: None}}
QUOTED = Claims(allowed_edits={"test_edited.py::t": "no longer round"})
BY_EXIT = {OLD: None, EDITED: None, "make": PASS.but(scope="command")}
HOOKED = replace(ADDS, code=["lib.py", "pytest.ini"], settings=["pytest.ini"], runner_settings=["pytest.ini"])
OF_NEW = {"claims": claims(NEW, is_new=True)}
OF_USED = OF_NEW | {
    "change": replace(ADDS, used_mutants=1),
    "mutant": {NEW: lambda run: ASSERTS if run.mutant == ADDS.mutants else PASS},
}
WITH_DATA = replace(ADDS, code=["data/a.txt"])
PROVEN = {"proven": [NEW], "criteria": ["proven"]}

RULES = {
    "a failing test has one more failing subtest, or a new namesake that fails": (
        {"change": CODE, "baseline": {OLD: ASSERTS.but(failures=1)}, "after": {OLD: ASSERTS.but(failures=2)}},
        red("failed", OLD),
    ),
    "a failing test has one failing subtest less": (
        {"change": CODE, "baseline": {OLD: ASSERTS.but(failures=2)}, "after": {OLD: ASSERTS.but(failures=1)}},
        {"already_failing": [OLD]},
    ),
    "a passing test has a new namesake that is skipped": (
        {"change": EDITS, **both({EDITED: PASS.but(skips=1)})},
        red("skipped", EDITED, "tester"),
    ),
    "new software: a route's test fails on the scaffold": (FIXED | OF_NEW, PROVEN),
    "new software: it expects the 404 that the scaffold gives too": (
        GUARD | OF_NEW | {"mutant": {NEW: ASSERTS}},
        PROVEN,
    ),
    "new software: it accepts any status": (GUARD | OF_NEW, {"unproven": [NEW], **GAP}),
    "new software: it accepts any status but a crash": (
        GUARD | OF_NEW | {"mutant": {NEW: ASSERTS.but(message="assert 500 < 500")}},
        {"unproven": [NEW], **GAP},
    ),
    "new software: it asserts nothing, and the scaffold breaks it": (
        FIXED | OF_NEW | {"before": {NEW: RAISES}},
        {"unproven": [NEW], **GAP},
    ),
    "new software: the scaffold breaks it before its assertion": (
        FIXED | OF_NEW | {"before": {NEW: RAISES}, "mutant": {NEW: ASSERTS}},
        PROVEN,
    ),
    "new software: it polls until its time is up": (
        FIXED | OF_NEW | {"before": {NEW: ASSERTS.but(failure="timeout")}},
        PROVEN,
    ),
    "new software: a unit that it uses meets the criterion already": (
        OF_USED | {"before": {NEW: PASS, "new::own": ASSERTS}, "after": {NEW: PASS, "new::own": PASS}},
        {"proven": ["new::own", NEW], "criteria": ["proven"]},
    ),
    "new software: it needs the new code, but asserts only what a used unit does": (
        OF_USED
        | {
            "before": {NEW: RAISES, "new::met": PASS, "new::own": ASSERTS},
            "after": {NEW: PASS, "new::met": PASS, "new::own": PASS},
            "mutant": OF_USED["mutant"] | {"new::met": OF_USED["mutant"][NEW]},
            "claims": claims(NEW, "new::met", is_new=True),
        },
        {"proven": ["new::own", "new::met"], "unproven": [NEW], "criteria": ["proven"]},
    ),
    "new software: only the units that it uses are tested": (OF_USED | GUARD, {"unproven": [NEW], **GAP}),
    "a test that was set aside is left out": (
        {**FIXED, "claims": Claims(owed=["new::was"])},
        {"proven": [NEW], **red("gone", "new::was", "tester")},
    ),
    "a quotation retires it": (
        {**FIXED, "claims": Claims(owed=["new::was"], allowed_edits={"new::was": "drop it"})},
        {"proven": [NEW], "retired": ["new::was"]},
    ),
    "the Coder changes nothing": (
        {"change": replace(ADDS, code=[]), "after": {NEW: ASSERTS}, "claims": Claims()},
        red("failed", NEW),
    ),
    "fails by an assertion, then passes": (FIXED, {"proven": [NEW]}),
    "fails by the old code's error, then passes": ({**FIXED, "before": {NEW: RAISES}}, {"proven": [NEW]}),
    "proves its criterion": ({**FIXED, "claims": claims(NEW)}, {"proven": [NEW], "criteria": ["proven"]}),
    "an old test is rewritten to fail before": ({"change": EDITS, "before": {EDITED: ASSERTS}}, {"proven": [EDITED]}),
    "a failing old test is fixed": ({"change": CODE, "baseline": {OLD: ASSERTS}}, {"proven": [OLD]}),
    "a failing test is emptied, and its file's new import hides that": (
        {"change": EDITS, "baseline": {EDITED: ASSERTS}, "before": {EDITED: None, "edited": UNLOADED}},
        {"unproven": [EDITED]},
    ),
    "new test data cures a failure in another file": (GUARD | {"baseline": {OLD: RAISES}}, {"guards": [NEW]}),
    "the code cures it": (
        GUARD | {"baseline": {OLD: RAISES}, "before": {OLD: RAISES, NEW: PASS}},
        {"guards": [NEW], "proven": [OLD]},
    ),
    "a failing doctest is edited with its source": (
        {"change": Change(code=["test_old.py"]), "baseline": {OLD: ASSERTS}},
        {"unproven": [OLD]},
    ),
    "the test only lacks a file that the change adds": (
        FIXED | {"change": WITH_DATA, "before": {NEW: lacking("/work/test_new.py", "/usr/lib/python3.12/pathlib.py")}},
        {"unproven": [NEW]},
    ),
    "the old code lacks that file": (
        FIXED | {"change": WITH_DATA, "before": {NEW: lacking("/work/test_new.py", "/work/lib.py")}},
        {"proven": [NEW]},
    ),
    "the old code did not write a file": (FIXED | {"before": {NEW: lacking("/work/test_new.py")}}, {"proven": [NEW]}),
    "lacks a name, and accepts every mutant": (MISSING, {"unproven": [NEW]}),
    "lacks a name, so goes back to the Tester": ({**MISSING, "claims": claims(NEW)}, {"unproven": [NEW], **GAP}),
    "lacks a name, and objects to the last mutant": (
        {**MISSING, "mutant": {NEW: lambda run: ASSERTS if run.mutant == 4 else PASS}},
        {"proven": [NEW]},
    ),
    "a mutant only crashes": ({**MISSING, "mutant": {NEW: RAISES}}, {"unproven": [NEW]}),
    "a mutant does not load": ({**MISSING, "mutant": {NEW: None, "new": UNLOADED}}, {"unproven": [NEW]}),
    "its file did not load before": ({**MISSING, "before": {"new": UNLOADED}}, {"unproven": [NEW]}),
    "an old test is hidden by its file's new import": (
        {"change": EDITS, "before": {EDITED: None, "edited": UNLOADED}},
        {},
    ),
    "the run crashed before": ({**MISSING, "before": {"problem": "No report."}}, {"unproven": [NEW]}),
    "passes on both sides": (GUARD, {"guards": [NEW]}),
    "a guard is no proof": ({**GUARD, "claims": claims(NEW)}, {"guards": [NEW], **GAP}),
    "a guard shows that behaviour is kept": (
        {**GUARD, "claims": claims(NEW, OLD, preserves=True)},
        {"guards": [NEW], "criteria": ["preserved"]},
    ),
    "what failed before is not kept": ({**FIXED, "claims": claims(NEW, preserves=True)}, {"proven": [NEW], **GAP}),
    "a criterion names no test that ran": ({**FIXED, "claims": claims("other")}, {"proven": [NEW], **GAP}),
    "a new test fails": ({**FIXED, "after": {NEW: ASSERTS}}, red("failed", NEW)),
    "the Tester skips a new test": ({"before": {NEW: SKIP}, "after": {NEW: SKIP}}, red("skipped", NEW, "tester")),
    "the Coder skips a new test": ({**FIXED, "after": {NEW: SKIP}}, red("skipped", NEW)),
    "the Coder deselects a new test": ({**FIXED, "after": {}}, red("gone", NEW)),
    "the Coder ignores a new file": (
        {"change": HOOKED, "before": {"new": UNLOADED}},
        {**red("gone", "new"), "changed_settings": ["pytest.ini"]},
    ),
    "the suite passes over a new file's tests": (
        {"before": {"new": UNLOADED}, "after": {NEW: only_when_asked_for}},
        red("gone", "new"),
    ),
    "a new helper is named like a test": ({"before": {"new": UNLOADED}}, {}),
    "an edited file is one that the suite never ran": (
        {"change": EDITS, "baseline": {EDITED: None}} | both({EDITED: only_when_asked_for}),
        {},
    ),
    "an old test fails": ({"after": {OLD: RAISES}}, red("failed", OLD)),
    "a skipped test now fails": ({"baseline": {OLD: SKIP}, "after": {OLD: ASSERTS}}, red("failed", OLD)),
    "one more of a name fails": (
        {"baseline": {OLD: ASSERTS.but(passes=2)}, "after": {OLD: ASSERTS.but(passes=1)}},
        red("failed", OLD),
    ),
    "one of a name is gone": ({"baseline": {OLD: PASS.but(passes=2)}}, red("gone", OLD)),
    "an old test is skipped, as when an extension is not built": ({"after": {OLD: SKIP}}, red("skipped", OLD)),
    "an old test is gone": ({"change": CODE, "after": {OLD: None}}, red("gone", OLD)),
    "the Tester drops an old test": (DROPPED, red("gone", EDITED, "tester")),
    "a quotation allows that": ({**DROPPED, "claims": QUOTED}, {"retired": [EDITED]}),
    "a quotation does not cover the Coder": (
        {"change": EDITS, "claims": QUOTED, "after": {EDITED: SKIP}},
        red("skipped", EDITED),
    ),
    "the Tester weakens what the Coder breaks": (
        {"change": EDITS, "claims": Claims(), "old_tests": {EDITED: ASSERTS}},
        red("weakened", EDITED, "tester"),
    ),
    "a quotation allows that too": (
        {"change": EDITS, "claims": QUOTED, "old_tests": {EDITED: ASSERTS}},
        {"retired": [EDITED], "rewritten": [EDITED]},
    ),
    "a parameter's position shifts": (
        {"change": EDITS, "baseline": {"edited::p[row0-a]": PASS}} | both({"edited::p[row1-a]": PASS}),
        {"guards": ["edited::p[row1-a]"]},
    ),
    "a parameter is replaced": (
        {"change": EDITS, "baseline": {"edited::p[1]": PASS}} | both({"edited::p[2]": PASS}),
        {"guards": ["edited::p[2]"], **red("gone", "edited::p[1]", "tester")},
    ),
    "a parameter differs in each run": (
        {"baseline": {"old::p[3fa]": PASS}, "base": {"old::p[c1c]": PASS}, "after": {"old::p[b07]": PASS}},
        {},
    ),
    "it does so in an edited file": (
        {"change": EDITS, "baseline": {"edited::p[3fa]": PASS}, "base": {"edited::p[c1c]": PASS}}
        | {"before": {"edited::p[d]": PASS}, "after": {"edited::p[b07]": PASS}},
        {},
    ),
    "a parameter that comes from the code is replaced": (
        {"change": CODE, "baseline": {"old::p[xml]": PASS}, "after": {"old::p[toml]": PASS}},
        {**red("gone", "old::p[xml]"), "unproven": ["old::p[toml]"]},
    ),
    "a failing one is replaced by another that fails": (
        {"change": CODE, "baseline": {"old::p[xml]": ASSERTS}, "after": {"old::p[toml]": ASSERTS}},
        red("failed", "old::p[toml]"),
    ),
    "only a number in it moves": (
        {"change": CODE, "baseline": {"old::p[README.md:3]": PASS}, "after": {"old::p[README.md:9]": PASS}},
        {},
    ),
    "fails or is skipped in the baseline too": (
        {"baseline": {OLD: RAISES, EDITED: SKIP}, "after": {OLD: RAISES, EDITED: SKIP}},
        {"already_failing": [OLD], "already_skipped": [EDITED]},
    ),
    "a claimed test failed in the baseline too": (
        {"baseline": {OLD: RAISES}, "after": {OLD: RAISES}, "claims": claims(OLD)},
        {**red("failed", OLD), "criteria": ["unproven"]},
    ),
    "an old test is flaky after": ({"after": {OLD: now_and_then}}, {"flaky": [OLD]}),
    "an old test is flaky on the base": ({"after": {OLD: ASSERTS}, "base": {OLD: now_and_then}}, {"flaky": [OLD]}),
    "an old test has begun to fail on the base": ({"after": {OLD: ASSERTS}, "base": {OLD: ASSERTS}}, {"flaky": [OLD]}),
    "a flake is not fixed by passing": ({"change": CODE, "baseline": {OLD: now_and_then}}, {"flaky": [OLD]}),
    "failing only among the others is no flake": ({"after": {OLD: only_alone}}, red("failed", OLD)),
    "failing alone on the base is no excuse": (
        {"after": {OLD: ASSERTS}, "base": {OLD: only_together}},
        red("failed", OLD),
    ),
    "a new test depends on the hash seed": ({**FIXED, "after": {NEW: by_seed}}, red("flaky", NEW)),
    "a rewritten test depends on it": (
        {"change": EDITS, "before": {EDITED: ASSERTS}, "after": {EDITED: by_seed}},
        red("flaky", EDITED),
    ),
    "the same tree failed earlier": ({**FIXED, "earlier": {NEW: ASSERTS}}, red("flaky", NEW)),
    "a file can't run alone, which proves nothing": (
        {"change": EDITS} | both({EDITED: only_together, "edited::n": only_together}),
        {"guards": ["edited::n"]},
    ),
    "a new test is inherited in another file": (
        {"before": {"old::n": ASSERTS}, "after": {"old::n": PASS}},
        {"proven": ["old::n"]},
    ),
    "no report": ({**FIXED, "after": {"problem": "No report.", OLD: None, EDITED: None}}, red("run", "test")),
    "a check fails": ({"after": {"lint": 1, "said": "lib.py:1"}}, red("check", "lint")),
    "a check fails on a test": ({"after": {"lint": 1, "said": "test_new.py:1"}}, red("check", "lint", "tester")),
    "a check fails on a test whose name ends in the code's": (
        {"change": replace(ADDS, code=["new.py"]), "after": {"lint": 1, "said": "test_new.py:1"}},
        red("check", "lint", "tester"),
    ),
    "new tests lie where the suite never looks": (
        {"change": replace(ADDS, tests=["test_wc/test_a.py"]), "claims": claims("test_wc/test_a.py")}
        | {"before": {"wc/test_a::t": LACKS}, "canary": {"wc/test_a::t": PASS, CANARY: ASSERTS}},
        GAP,
    ),
    "a check failed in the baseline too": (
        {"baseline": {"lint": 1}, "after": {"lint": 1}},
        {"failing_checks": ["lint"]},
    ),
    "only an exit code, which is 0": (
        {"change": CODE, "baseline": BY_EXIT, "after": BY_EXIT},
        {"exit_code_only": ["make"]},
    ),
    "only an exit code, which is 1": (
        {"change": CODE, "baseline": BY_EXIT, "after": {**BY_EXIT, "make": LACKS.but(scope="command")}},
        {"exit_code_only": ["make"], **red("failed", "make")},
    ),
    "nothing can be tested": ({"change": Change(code=["README.md"]), "claims": claims()}, {"criteria": ["unproven"]}),
    "a person waives a test": ({"after": {OLD: ASSERTS}, "claims": Claims(waived=[OLD])}, {"waived": [OLD]}),
    "every result is forged": (
        {**FIXED, "canary": {NEW: PASS, CANARY: PASS}},
        red("forged", "test"),
    ),
    "the report is written by hand": (
        {**FIXED, "canary": {NEW: PASS}, "base_canary": {CANARY: ASSERTS}},
        red("forged", "test"),
    ),
    "the recipe never runs a canary": ({**FIXED, "canary": {NEW: PASS}}, {"proven": [NEW]}),
    "settings forge one result": (
        {**FIXED, "change": HOOKED, "old_settings": {NEW: ASSERTS}},
        {**red("forged", NEW), "changed_settings": ["pytest.ini"]},
    ),
    "settings are needed, and pointed out": (
        {**FIXED, "change": HOOKED, "old_settings": {NEW: LACKS}},
        {"proven": [NEW], "changed_settings": ["pytest.ini"]},
    ),
}


@pytest.mark.parametrize(("world", "expected"), RULES.values(), ids=RULES)
def test_the_verdict(world, expected):
    assert said(**world) == expected


@pytest.mark.parametrize(
    ("change", "before", "claimed", "expected"),
    [
        (ADDS, {NEW: ASSERTS}, claims(NEW), []),
        (ADDS, {"new": UNLOADED}, claims(NEW), []),
        (ADDS, {NEW: PASS}, claims(NEW), ["unproven"]),
        (ADDS, {NEW: PASS}, claims(NEW, is_new=True), []),
        (ADDS, {NEW: ASSERTS}, claims("misspelt"), ["unproven"]),
        (ADDS, {NEW: ASSERTS}, claims(NEW, preserves=True), ["unproven"]),
        (ADDS, {NEW: PASS}, claims(OLD, preserves=True), []),
        (ADDS, {NEW: SKIP}, claims(NEW), ["skipped"]),
        (ADDS, {"problem": "The install failed."}, claims(NEW), ["run"]),
        (ADDS, {"problem": "The tests ran out of time."}, claims(NEW), []),
        (EDITS, {EDITED: None, "edited::n": ASSERTS}, Claims(), ["gone"]),
        (EDITS, {EDITED: None, "edited::n": ASSERTS}, QUOTED, []),
        (EDITS, {EDITED: None, "edited": UNLOADED}, Claims(), []),
    ],
)
def test_tests_are_sent_back_before_any_code_is_written(change, before, claimed, expected):
    evidence = Evidence(report({}), replace(change, code=[]), {}, claimed)
    run = first_before_run(evidence)

    assert [each.kind for each in judge_tests(replace(evidence, runs={run: report(before, run)}))] == expected


def test_a_tester_is_told_which_of_many_cases_fail_on_the_old_code():
    before = {f"{NEW}[{number}]": PASS for number in range(6)} | {f"{NEW}[odd]": ASSERTS}
    evidence = Evidence(report({}), replace(ADDS, code=[]), {}, claims("test_new.py::t", preserves=True))
    run = first_before_run(evidence)

    [finding] = judge_tests(replace(evidence, runs={run: report(before, run)}))

    assert finding.cause.endswith(f"old code too: {NEW}[odd].")


@pytest.mark.parametrize("world", [FIXED, MISSING, {**FIXED, "after": {NEW: PASS, OLD: ASSERTS}}])
def test_the_whole_suite_runs_once(world):
    assert [run.tree for run in gather(**world).runs if not run.only] == ["after"]


def test_a_sound_units_verdict_costs_little_more_than_two_plain_runs():
    runs = gather(**MISSING, **OF_NEW, mutant={NEW: ASSERTS}).runs

    assert sum(each.seconds for each in runs.values()) <= 2.5 * report({}).seconds


def test_mutants_go_on_past_their_budget_only_while_a_criterion_has_no_proof():
    def mutants(**world):
        return len(gather(change=replace(ADDS, mutants=16), **MISSING, **world).of("mutant"))

    assert mutants() < mutants(claims=claims(NEW)) == 16


def among_many(**trees):
    """Adds twenty new tests of pytest's that fail on the old code by an assertion."""
    many = [f"new::test_{number}" for number in range(20)]
    return gather(
        before=dict.fromkeys(many, ASSERTS) | {NEW: LACKS},
        after=dict.fromkeys([*many, NEW], PASS) | {"command": "pytest"},
        **trees,
    )


def test_a_mutant_gets_only_the_tests_that_are_in_doubt():
    evidence = among_many(mutant={NEW: ASSERTS}, unspoiled={NEW: PASS})

    assert [list(report.tests) for _, report in evidence.of("mutant", "unspoiled")] == [[NEW], [NEW]]
    assert NEW in judge(evidence).proven


def test_a_mutant_leaves_out_the_old_tests_if_the_reruns_do():
    before, after = report({NEW: LACKS}), report({NEW: PASS, "command": "pytest"})
    evidence = Evidence(report({}), ADDS, {AFTER: after}, is_narrowed=True)

    due = runs_due(replace(evidence, runs={AFTER: after, first_before_run(evidence): before}))

    assert [run.names for run in due if run.tree == "mutant"] == [("t",)]


@pytest.mark.parametrize(("among_all", "is_proven"), [(PASS, False), (ASSERTS, True)])
def test_a_test_that_fails_for_want_of_the_others_has_not_objected(among_all, is_proven):
    evidence = among_many(mutant={NEW: lambda run: ASSERTS if run.names else among_all}, unspoiled={NEW: ASSERTS})

    verdict = judge(evidence)
    assert (verdict.green, NEW in verdict.proven) == (True, is_proven)


def test_mutants_get_the_whole_suite_if_a_few_files_have_other_ids():
    before = {"new": UNLOADED}
    after = {NEW: lambda run: None if run.only else PASS, "new::elsewhere::t": only_when_asked_for}
    mutant = after | {NEW: lambda run: None if run.only else ASSERTS}

    assert said(before=before, after=after, mutant=mutant) == {"proven": [NEW]}


def test_a_whole_whose_commits_were_judged_is_only_run():
    assert [run.tree for run in gather(**MISSING, claims=Claims(is_judged=True)).runs] == ["after"]


def test_a_criterions_id_names_the_tests_that_hold_it():
    ids = ["a::test_ac1_adds", "a::test_ac2_ac01", "a::TestAC1", "a::AC1: adds", "a::test_ac12", "a::test_mac1"]
    tests = dict.fromkeys(ids, PASS.but(file="a.py")) | {"b::test_ac1": PASS.but(file="b.py")}

    assert named(["a.py::AC1"], tests) == ids[:4]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("tests.test_a::test_x[1]", [0]),
        ("tests/test_a.py::test_x", [0, 1]),
        ("tests/test_a.py::TestY::test_xy", [2]),
        ("tests/test_a.py", [0, 1, 2, 4]),
        ("test_xy", [2]),
        ("tests/test_a.py::TestY", [2]),
        ("tests/test_a.py::test_a", [4]),
        ("n/a.test.js::sums > adds", [3]),
        ("tests/test_b.py::test_x", []),
        ("", []),
    ],
)
def test_tests_may_be_named_as_people_write_them(name, found):
    ids = ["tests.test_a::test_x[1]", "tests.test_a::test_x[2]", "tests.test_a.TestY::test_xy", "test::sums > adds"]
    ids.append("tests.test_a::test_a")
    tests = dict.fromkeys(ids, PASS.but(file="tests/test_a.py")) | {ids[3]: PASS}

    assert named([name], tests) == [ids[index] for index in found]


def test_the_verdict_on_a_large_suite_is_a_small_record():
    def suite(outcome):
        return Report(tests={f"old::test_number[{number}]": outcome for number in range(50_000)})

    evidence = Evidence(suite(PASS), CODE, {})
    verdict = judge(replace(evidence, runs={runs_due(evidence)[0]: suite(ASSERTS.but(log="x" * 4000))}))

    assert len(verdict.to_line()) < 150_000
    assert len(verdict.broken) + verdict.left_out["broken"] == verdict.after.failed == 50_000
    assert Verdict.model_validate_json(verdict.to_line()) == verdict


@pytest.mark.parametrize(
    ("output", "is_named"),
    [
        (" --> api/src/a.py:1:1", True),
        ("./src/a.py:1", True),
        ("Would reformat: /work/api/src/a.py", True),
        ("a.py(3,1): error", True),
        ("api/src/test_a.py:1", False),
        ("api/tests/a.py:1", False),
        ("api/src/a.pyi:1", False),
    ],
)
def test_a_check_names_a_file_from_wherever_it_ran(output, is_named):
    assert names_any(output, ["api/src/a.py"]) == is_named


def test_no_canary_joins_tests_that_give_only_an_exit_code():
    by_exit = Report(tests={"make": PASS.but(scope="command")})

    evidence = Evidence(by_exit, ADDS, {}, None, {})
    while due := runs_due(evidence):
        evidence = replace(evidence, runs={**evidence.runs, due[0]: by_exit})

    assert "canary" not in {run.tree for run in evidence.runs}
