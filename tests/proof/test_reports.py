"""Reading runners' reports. Those in reports/ are real, less their times and their runners' own stack frames."""

from pathlib import Path

import pytest

from devloop.proof.choosing import Replay
from devloop.proof.failures import failure_kind
from devloop.proof.report import read_report
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckResult, RootResult
from devloop.records.proof.recipe import Environment, Recipe

PATHS = ["lib.py", "lib.js", "tests/test_a.py", "tests/test_b.py", "v/a.test.mjs", "v/b.test.mjs", "v/b c.test.mjs"]
PATHS += [f"{folder}/{name}.test.js" for folder in "jmnt" for name in "ab"]
PASSES = '<testsuite><testcase classname="tests.test_a" name="t"/></testsuite>'
FAILS = '<testsuite><testcase name="t"><failure message="assert 0"/></testcase></testsuite>'
USUAL = {"passes": "passed", "asserts": "assertion", "raises": "error", "lacks": "missing_name", "skips": "skipped"}


def read(report, code=0, *, output="", timed_out=False, command="run $JUNIT_XML", build=None):
    test = CommandResult(exit_code=code, output=output, timed_out=timed_out)
    root = RootResult(root=".", test=test, junit=report and report.encode(), build=build and test)
    recipe = Recipe(environments=[Environment(test=command, build=build or "")], source="written")
    return read_report(CheckResult(roots=[root]), recipe, PATHS)


def usual(prefix):
    return {prefix + name: result for name, result in USUAL.items()}


@pytest.mark.parametrize(
    ("name", "expected", "files"),
    [
        (
            "pytest.xml",
            {
                "tests.test_a.TestSums::test_passes": "passed",
                "tests.test_a::test_asserts": "assertion",
                "tests.test_a::test_raises": "error",
                "tests.test_a::test_lacks": "missing_name",
                "tests.test_a::test_lacks_a_parameter": "missing_name",
                "tests.test_a::test_gets_none": "error",
                "tests.test_a::test_does_not_raise": "assertion",
                "tests.test_a::test_skips": "skipped",
                "tests.test_b": "file",
            },
            {"tests/test_a.py", "tests/test_b.py"},
        ),
        (
            "vitest.xml",
            {**usual("v/a.test.mjs::sums > "), "v/a.test.mjs::alone": "passed", "v/b.test.mjs::v/b.test.mjs": "file"},
            {"v/a.test.mjs", "v/b.test.mjs"},
        ),
        (
            "jest.xml",
            {f"sums {name}::sums {name}": result for name, result in USUAL.items()}
            | {"alone::alone": "passed", "Test suite failed to run::j/b.test.js": "file"},
            {"j/a.test.js", "j/b.test.js"},
        ),
        (
            "mocha.xml",
            {**usual("sums::"), "alone": "passed", 'hooked::"before all" hook for "y"': "file"},
            {"m/a.test.js"},
        ),
        ("mocha.tap", {**usual("sums "), "alone": "passed", 'hooked "before all" hook for "y"': "file"}, {None}),
        (
            "node.xml",
            {**usual("test::sums > "), "test::alone": "passed", "test::/work/n/b.test.js": "file"},
            {None, "n/b.test.js"},
        ),
        ("node.tap", {**usual("sums > "), "alone": "passed", "/work/n/b.test.js": "file"}, {None, "n/b.test.js"}),
        ("tape.tap", {name: result for name, result in USUAL.items() if name != "raises"}, {None}),
        (
            "go.json",
            {
                "example.com/g/a::TestPasses": "passed",
                "example.com/g/a::TestAsserts": "error",
                "example.com/g/a::TestAsserts/sub": "assertion",
                "example.com/g/a::TestSkips": "skipped",
                "example.com/g/a::TestRaises": "error",
                "example.com/g/a (tests after a panic)": "file",
                "example.com/g/b": "file",
            },
            {None},
        ),
    ],
)
def test_each_runner_tells_how_its_tests_ended(name, expected, files):
    report = read((Path(__file__).parent / "reports" / name).read_text(), 1)

    outcomes = report.tests
    assert {t: "file" if o.scope == "file" else o.failure or o.status for t, o in outcomes.items()} == expected
    assert {outcome.file for outcome in outcomes.values()} == files
    assert report.problems == []


@pytest.mark.parametrize(("name", "scope"), [("v/b c.test.mjs", "file"), ("reads /v/b c.test.mjs", "test")])
def test_a_file_that_does_not_load_may_have_a_space_in_its_name(name, scope):
    assert read(FAILS.replace('"t"', f'"{name}"'), 1).tests[name].scope == scope


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("test at p.test.js:2:1\n✖ sums (3.1ms)\n  AssertionError [ERR_ASSERTION]: 0 == 2\n", ["test::sums"]),
        ("test at p.test.js:3:1\n✖ t (3.1ms)\n  AssertionError [ERR_ASSERTION]: 0 == 2\n", []),
        ("Vitest caught 1 unhandled error during the test run.\nError: x\n", ["Unhandled errors"]),
    ],
)
def test_a_failure_that_is_only_printed_does_not_hide_behind_another(output, failed):
    group = '<testsuite name="sums"><testcase classname="test" name="adds"/></testsuite>'

    assert read(f"<testsuites>{FAILS}{group}</testsuites>", 1, output=output).having("failed") == ["t", *failed]


def test_tests_that_share_a_name_share_the_worst_outcome():
    report = read("TAP version 13\r\n# sums\r\nok 1 equal\r\nnot ok 2 equal\r\nok 3 equal\r\n1..3\r\n", 1)

    assert [(test, each.status, each.passes) for test, each in report.tests.items()] == [("sums", "failed", 2)]


def test_ids_and_files_name_the_root_where_there_are_several():
    recipe = Recipe(environments=[Environment(root=root, test="t") for root in ("api", "web")], source="rules")
    ran = CommandResult(exit_code=0, output="")
    roots = [RootResult(root=root, test=ran, junit=PASSES.encode(), checks={"lint": ran}) for root in ("api", "web")]

    report = read_report(CheckResult(roots=roots), recipe, ["api/tests/test_a.py", "web/tests/test_a.py"])

    assert {test: outcome.file for test, outcome in report.tests.items()} == {
        "api::tests.test_a::t": "api/tests/test_a.py",
        "web::tests.test_a::t": "web/tests/test_a.py",
    }
    assert list(report.checks) == ["api::lint", "web::lint"]


GO_HANGS = '{"Action":"start","Package":"p"}\n{"Action":"run","Package":"p","Test":"TestSlow"}\n'
STOPPED = "FAILED t\n!!!! stopping after 1 failures !!!!\n==== 1 failed in 0.1s ====\n"
STACK = 'Timeout (0:00:05)!\n  File "/work/lib.py", line 3 in spin\n  File "/work/tests/test_a.py", line 9 in test_slow'


@pytest.mark.parametrize(
    ("report", "problem"),
    [
        (read(PASSES), None),
        (read(FAILS, 1), None),
        (read(None, command="make test"), None),
        (read(None), "exited with 0 and wrote no report"),
        (read(PASSES[:-5]), "not whole"),
        (read("All good!"), "not whole"),
        (read(PASSES, 1), "does not explain"),
        (read(FAILS, 139), "does not explain"),
        (read(PASSES.replace("/>", '/><testcase time="0"/>')), "before all of them had run"),
        (read("TAP version 13\nok 1 a\n"), "before all of them had run"),
        (read("1..2\nok 1 a\n"), "before all of them had run"),
        (read(None, 2, build="make"), "The build exited with 2"),
        (read(None, 137, timed_out=True, output=STACK), "out of time in test_a.py::test_slow."),
        (read(None, 137, timed_out=True, output="a.py .. [ 50%]\ntests/test_b.py ."), "in tests/test_b.py."),
        (read("TAP version 13\n# quick\nok 1 a\n# slow\nok 2 b\n", 137, timed_out=True), "out of time in slow."),
        (read(GO_HANGS, 137, timed_out=True), "out of time in p::TestSlow."),
        (read(FAILS, 1, output=STOPPED), "stopped at a failure"),
        (read(FAILS, 2, output="!! Interrupted: Test failed, continuing from this test next run. !!\n"), "--stepwise"),
        (read(FAILS, 1, output=f"{STOPPED}== short test summary info ==\nFAILED test_plugin\n1 failed\n"), None),
        (read("<testsuite/>", 5), "does not explain"),
        (read("<testsuite/>"), "No test ran"),
        (read(FAILS.replace("assert 0", "collection failure"), 2), "No test ran"),
        (read(None, 127, command="make test"), "exited with 127"),
    ],
)
def test_a_run_is_trusted_only_if_it_ran_tests_and_its_report_explains_its_end(report, problem):
    fault = Replay(Recipe(environments=[Environment(test="t")], source="rules"), report).faults.get(".")

    assert fault is None if problem is None else problem in fault.problem


def test_a_report_cannot_read_the_machines_files(tmp_path):
    (tmp_path / "key").write_text("canary")
    doctype = f'<!DOCTYPE r [<!ENTITY key SYSTEM "{(tmp_path / "key").as_uri()}">]>'

    report = read(f'{doctype}<testsuite><testcase name="t"><failure>&key;</failure></testcase></testsuite>', 1)

    assert report.status("t") == "failed"
    assert "canary" not in report.model_dump_json()


@pytest.mark.parametrize(
    ("message", "log", "kind"),
    [
        ("NameError: name 'x' is not defined", "E   NameError\n\nlib.py:3: NameError", "error"),
        ("ModuleNotFoundError: No module named 'new'", "tests/test_a.py:3: ModuleNotFoundError", "missing_name"),
        ("AssertionError: assert False", "E   assert False\nE    +  where False = hasattr(lib, 'x')", "missing_name"),
        ("failed on setup", "E       fixture 'client' not found", "missing_name"),
        ("KeyError: 'a'", "    assert f()\nE   KeyError: 'a'\n\nlib.py:3: KeyError", "error"),
        ("Failed: Timeout (>5.0s) from pytest-timeout.", "", "timeout"),
        ("", "error TS2339: Property 'mul' does not exist", "missing_name"),
        ('failed on setup with "Failed: It exited"', "E   Failed: It exited", "error"),
        ("Test timeout of 30000ms exceeded.", "Error: locator.click: Test timeout of 30000ms exceeded.", "assertion"),
        ("Test timeout of 30000ms exceeded.", "Error: page.goto: Test timeout of 30000ms exceeded.", "error"),
        ("Failed: async def functions are not natively supported.", "", "missing_name"),
        ("", "003 >>> one()\nExpected:\n    1\nGot:\n    2\n\n/work/lib.py:3: DocTestFailure", "assertion"),
        ("", "Cannot read properties of undefined (reading 'f')\n  at a.test.js:1:2", "missing_name"),
        ("", "Cannot read properties of undefined (reading 'f')\n  at lib.js:1:2\n  at a.test.js:1:2", "error"),
        ("", "AssertionError [ERR_ASSERTION]: 1 == 2\n  at lib.js:1:2\n  at a.test.js:1:2", "error"),
        ("assert 1 == 2", "E   assert 1 == 2\n\nlib/testing.py:3: AssertionError", "assertion"),
        ("", "Error: expect(received).toBe(expected)", "assertion"),
    ],
)
def test_a_missing_name_is_told_from_a_real_failure(message, log, kind):
    assert failure_kind(message, log, lambda path: path.startswith("lib")) == kind
