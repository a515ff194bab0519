"""Which tests an edit has changed, and that those alone are proven again."""

import pytest

from devloop.proof import earlier, plan, trees
from devloop.proof.earlier import Earlier, Kept
from devloop.proof.evidence import AFTER, Change, Evidence, Run
from devloop.proof.narrowing import changed_functions
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckResult, RootResult
from devloop.records.proof.reports import Baseline, Outcome, Report, RootReport
from devloop.records.proof.verdict import Claims, Criterion, EarlierProof
from tests.proof.test_prover import FIX, Bench, recipe
from tests.proof.test_verdict import ASSERTS, NEW, OF_USED, PASS, gather

pytestmark = pytest.mark.usefixtures("long_way")

TESTS = """\
import lib

LIMIT = 1

def helper():
    return 2

def test_a():
    assert lib.double(2) == 4

class TestB:
    def test_b(self):
        lib.double(3)
"""


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("== 4", "== 4  # twice two", set()),
        ("== 4", "> 0", {"test_a"}),
        ("double(3)", "double(4)", {"test_b"}),
        ("test_a", "test_c", {"test_a", "test_c"}),
        ("def test_a", "@pytest.mark.skip\ndef test_a", {"test_a"}),
        ("class", "def test_a():\n    pass\n\nclass", {"test_a"}),
        ("def test_a", "@pytest.fixture(autouse=True)\ndef test_a", None),
        ("LIMIT = 1", "LIMIT = 2", None),
        ("return 2", "return 3", None),
        ("import lib", "import other as lib", None),
        ("TestB:", "TestB(Laws):", None),
        ("assert lib.double(2) == 4", "TestB().test_b(); test_a()", None),
        ("== 4", "==", None),
        (TESTS, "", None),
    ],
)
def test_an_edit_changes_some_tests_or_else_may_change_any(old, new, changed):
    assert changed_functions([(TESTS, TESTS.replace(old, new))]) == changed


@pytest.mark.parametrize(
    ("test", "changed"),
    [
        ("t::test_a[x::y[0]]", {"test_a"}),
        ("t.TestB::test_b", {"test_a"}),
        ("t::test_a_cpu", None),
        ("t::test_a@db", None),
    ],
)
def test_any_edit_may_change_a_test_that_is_not_named_after_a_function(test, changed):
    assert changed_functions([(TESTS, TESTS.replace("== 4", "> 0"))], [test]) == changed


def test_a_proof_on_a_used_units_code_is_not_kept_but_can_be_made_again():
    after = {NEW: PASS, "new::own": PASS, "command": "pytest"}
    evidence = gather(**OF_USED, before={NEW: PASS, "new::own": ASSERTS}, after=after)
    assert evidence.can_fail(NEW)
    assert Kept.of(evidence, "head").objections == []

    before, own = Run("before"), {Run("mutant", mutant=index): Report() for index in range(evidence.change.mutants)}
    again = Evidence(Report(), evidence.change, {before: evidence.before, **own})
    assert plan.run_to_prove_again(again, [NEW], before, is_new=True) == Run("mutant", mutant=len(own))


async def test_a_helper_that_starts_pytest_is_found_though_the_change_leaves_it_alone(repository, tmp_path):
    bench, found = Bench(repository, tmp_path / "cache"), []
    report = Report(roots=[RootReport(root=".", command="pytest")])
    for text in ('extras = ["pytest"]', 'run([sys.executable, "-m",\t"pytest"])'):
        commit = await bench.commit({"tests/conftest.py": text})
        baseline = Baseline(commit=commit, recipe=recipe("pytest"), report=report)
        found.append((await trees.Trees.between(bench.store, baseline, commit)).tests_run_pytest)

    assert found == [False, True]


@pytest.mark.parametrize(
    ("imports", "changed"),
    [
        ("import lib, re\nfrom lib import triple", set()),
        ("import lib\nfrom other import lib", None),
        ("import re", None),
    ],
)
def test_an_import_of_a_new_name_changes_no_test(imports, changed):
    assert changed_functions([(TESTS, TESTS.replace("import lib", imports))], may_import=True) == changed


@pytest.mark.parametrize(
    ("alone", "problem", "counts"),
    [("passed", None, True), ("failed", None, False), ("skipped", None, False), ("passed", "No report.", False)],
)
def test_an_edited_tests_run_on_the_old_code_counts_only_if_it_passes_alone_on_the_new(alone, problem, counts):
    def report(status, problem=None):
        roots = [RootReport(root=".", command="pytest", problem=problem)]
        return Report(tests={"t::test_a": Outcome(status=status, file="t.py")}, roots=roots)

    canary = Run("canary", ("t.py",), seed=1)
    known = Earlier(("test_a",), {canary: report("passed")})
    runs = {AFTER: report("passed"), canary: known.completed(canary, report(alone, problem))}

    assert known.bears_out(Evidence(Report(), Change(), runs)) == counts


@pytest.mark.extended
async def test_a_strengthened_test_is_proven_again_alone(library, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MAX_RERUNS", 1)
    monkeypatch.setattr(plan, "_FEWEST_LEFT_OUT", 1)
    bench, claims = Bench(library, tmp_path / "cache"), Claims(criteria=[Criterion(id="AC1", tests=["test_b"])])
    baseline = await bench.baseline()
    code = (library.folder / "lib.py").read_text() + "\ndef double(a):\n    return sum([a, a])\n"
    head = await bench.commit({"tests/test_new.py": TESTS, "lib.py": code})
    weak = await bench.prover.verdict(baseline, head, claims)
    assert (weak.proven, weak.unproven) == (["tests.test_new::test_a"], ["tests.test_new.TestB::test_b"])
    bench.jobs.clear()

    head = await bench.commit({"tests/test_new.py": TESTS.replace("lib.double(3)", "assert lib.double(3) == 6")})
    strong = await bench.prover.verdict(baseline, head, claims)

    assert (strong.is_proven, len(strong.proven), strong.unproven) == (True, 2, [])
    short = [job.env["PYTEST_ADDOPTS"] for job in bench.jobs if job.only]
    assert len(short) == len(bench.jobs) - 1
    assert all("-k '(test_b" in options for options in short[:-1])
    assert "-k '(test_a)'" in short[-1]


class Quick(Bench):
    """Calls the functions of one test file in this process, and keeps to those that `-k` names."""

    async def run(self, job):
        files, found, cases = await self.store.files(job.commit), {}, ""
        for path in ("lib.py", "tests/test_new.py"):
            exec(await files.read(path), found)
        _, _, chosen = job.env["PYTEST_ADDOPTS"].partition("-k")
        for name in (name for name in found if name.startswith("test") and (not chosen or name in chosen)):
            failure = '<failure message="AssertionError"/>' if found[name]() is False else ""
            cases += f'<testcase classname="tests.test_new" name="{name}">{failure}</testcase>'
        test = CommandResult(exit_code=int("<failure" in cases), output="")
        return CheckResult(roots=[RootResult(root=".", test=test, junit=f"<testsuite>{cases}</testsuite>".encode())])


async def test_a_test_loses_its_proof_with_an_edit_to_the_one_that_prepares_for_it(repository, tmp_path):
    path = "tests/test_new.py"
    text = "SEEN = []\ndef test_make():\n    SEEN.append({})\ndef test_check():\n    return SEEN == [0]\n"
    bench, claims = Quick(repository, tmp_path / "cache"), Claims(criteria=[Criterion(id="AC1", tests=["test_check"])])
    base = await bench.commit({"lib.py": "add = max", path: ""})
    baseline = Baseline(commit=base, recipe=recipe("pytest --junitxml=$JUNIT_XML"), report=Report())
    old = await bench.commit({path: text.format("add(-1, 1)"), **FIX})
    [test] = (await bench.prover.verdict(baseline, old, claims)).proven
    head = await bench.commit({path: text.format(0)})

    assert (await bench.prover.verdict(baseline, head, claims)).proven == []

    proof = EarlierProof(tests=[test], since=baseline.commit, test_files=[path], code_files=["lib.py"])
    later = await bench.prover.known_baseline(old, baseline.recipe)
    assert [each.subject for each in await bench.prover.weakened(later, old, head, [path], [proof])] == [test]


@pytest.mark.extended
async def test_a_slow_suites_old_tests_are_left_out_unless_a_new_one_needs_them(library, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MAX_RERUNS", 1)
    monkeypatch.setattr(earlier, "_SLOW_SUITE_S", 0)
    old = "from lib import add\n\nSEEN = []\n\ndef test_old():\n    SEEN.append(1)\n\n"
    bench = Bench(library, tmp_path / "cache")
    baseline = await bench.baseline({"tests/test_add.py": old})

    async def verdict_on(check):
        head = await bench.commit({"tests/test_add.py": f"{old}def test_new():\n    assert {check}\n", **FIX})
        return await bench.prover.verdict(baseline, head)

    assert (await verdict_on("add(-1, 1) == 0")).proven == ["tests.test_add::test_new"]
    assert ["-k '(test_new" in job.env["PYTEST_ADDOPTS"] for job in bench.jobs if job.only] == [True, True]

    needy = await verdict_on("SEEN")
    assert (needy.green, needy.proven, needy.guards) == (True, [], ["tests.test_add::test_new"])
