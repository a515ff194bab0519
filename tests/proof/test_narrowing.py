"""Which tests an edit has changed, and that those alone are proven again."""

import pytest

from devloop.proof import earlier, plan
from devloop.proof.earlier import Earlier
from devloop.proof.evidence import AFTER, Change, Evidence, Run
from devloop.proof.narrowing import changed_functions
from devloop.records.proof.reports import Outcome, Report, RootReport
from devloop.records.proof.verdict import Claims, Criterion
from tests.proof.test_prover import FIX, Bench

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
    assert all("-k '(test_b" in options for options in short)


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
