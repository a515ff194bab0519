"""What counts as started and as passed."""

import tempfile

import pytest

from devloop.environments.environments import Environments
from devloop.evaluation.junit import judged, outcomes_in
from devloop.evaluation.scorer import Scorer
from devloop.evaluation.tasks import load_tasks
from devloop.records.errors import UsageError
from tests.evaluation.support import GREETINGS, SECRET, candidate, run_script, write_task


@pytest.fixture
def score(task, scorer, remembered_jobs):
    async def run(script, **packages):
        [loaded] = load_tasks(task)
        return (await scorer.score(loaded, await scorer.prepare(loaded), candidate({"run": script}, **packages)))[0]

    return run


def causes(score):
    return {test.rpartition("::")[2]: cause.partition(":")[0] for test, cause in score.failed.items()}


def test_only_a_listed_test_that_is_reported_as_passed_passes():
    report = b"""<testsuites><testsuite>
        <testcase classname="a" name="passes"><system-out>fine</system-out></testcase>
        <testcase name="fails"><failure message="1 != 2"/></testcase>
        <testcase name="twice"><error>in tear-down</error></testcase><testcase name="twice"/>
        <testcase name="skips"><skipped/></testcase><testcase name="disabled" status="notrun"/>
        <testcase name="unlisted"/><testcase time="0"/>
    </testsuite></testsuites>"""
    failed = {
        "fails": "failed: 1 != 2",
        "twice": "failed: in tear-down",
        "skips": "skipped",
        "disabled": "skipped",
        "absent": "never ran",
    }

    assert judged(["a::passes", *failed], outcomes_in(report)) == (["a::passes"], failed)
    assert outcomes_in(report[:-20]) == outcomes_in(b"") == {}


@pytest.mark.extended
async def test_a_skip_and_a_test_that_never_ran_are_failures(task, score):
    more = """
import pytest
def test_skips(): pytest.skip("not today")
@pytest.mark.xfail
def test_is_expected_to_fail(): assert False
def test_ends_the_run(): pytest.exit(greeting("Eve"), returncode=0)
def test_comes_after(): greeting("Eve")
"""
    write_task(task, GREETINGS + more)

    scored = await score(run_script())

    assert len(scored.passed) == 2
    assert causes(scored) == {
        "test_skips": "skipped",
        "test_is_expected_to_fail": "skipped",
        "test_ends_the_run": "never ran",
        "test_comes_after": "never ran",
    }


@pytest.mark.parametrize(("script", "printed"), [("#!/bin/sh\necho No luck; exit 4", "No luck"), ("words", "denied")])
async def test_a_service_that_does_not_start_passes_nothing_and_says_why(score, script, printed):
    scored = await score(script)

    assert (scored.started, scored.passed, set(scored.failed.values())) == (False, [], {"never ran"})
    assert printed in scored.trouble


@pytest.mark.extended
async def test_scoring_needs_no_sandbox(task, cache_dir):
    scorer, [loaded] = Scorer(Environments(cache_dir, isolated=False)), load_tasks(task)

    scored, log = await scorer.score(loaded, await scorer.prepare(loaded), candidate({"run": run_script()}))

    assert (scored.started, len(scored.passed)) == (True, 2), log


@pytest.mark.extended
async def test_a_suite_that_hangs_keeps_what_had_passed(task, scorer):
    lines = [
        "ended() { echo '<a><testcase name=\"quick\"/>'$1'</a>' >$JUNIT_XML; exit; }",
        "trap ended INT",
        "./run | grep -q hang && sleep 600",
        "ended '<testcase name=\"slow\"/>'",
    ]
    [loaded] = load_tasks(write_task(task, kind="command", test="\n".join(lines), count=2))
    hidden = await scorer.prepare(loaded)
    [hurried] = load_tasks(write_task(task, kind="command", test="\n".join(lines), count=2, timeout_s=5))

    scored, _ = await scorer.score(hurried, hidden, candidate({"run": "#!/bin/sh\necho hang"}))

    assert (scored.passed, scored.failed) == (["quick"], {"slow": "never ran"})
    assert scored.trouble == "The tests were stopped after 5 s."
    assert hidden.pass_on_nothing == ["quick", "slow"]


async def test_a_command_is_tested_through_run_even_if_its_probe_fails(task, score, tmp_path, monkeypatch):
    (deep := tmp_path / ("long" * 30)).mkdir()  # too long for the path of a socket
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    tests = """
import devloop_job as job, pytest, subprocess
def test_a_mistake_is_the_tests_own():
    with pytest.raises(ValueError, match="validation error"):
        job.start({"A=B": "c"})
def test_passes_words_streams_and_the_exit_code():
    ran = subprocess.run(["./run", "a b", "ü"], input="in", capture_output=True, text=True)
    assert (ran.stdout, ran.stderr, ran.returncode) == ("a b|ü|in", "oops", 3)
"""
    write_task(task, tests, kind="command", probe=["--version"])

    scored = await score('#!/bin/sh\nprintf "%s|" "$@"; cat; printf oops >&2; exit 3')

    assert (scored.started, len(scored.passed)) == (False, 2)
    assert scored.trouble == "`./run --version` exited with 3. It printed: --version|oops"


@pytest.mark.extended
async def test_the_release_has_its_own_packages_and_neither_the_tests_nor_their_tools(task, score):
    tests = f"""
import importlib.util, devloop_job as job
def test_each_side_imports_only_its_own():
    import idna
    assert not importlib.util.find_spec("six")
    assert job.run(["six", "idna", "pytest"])["stdout"].splitlines()[0] == "[True, False, False]"
def test_the_release_finds_no_test():
    assert job.run([])["stdout"].splitlines()[1:] == ["['/work/run']"]  # {SECRET}
"""
    looks = """#!/usr/bin/env python
import glob, importlib.util, sys
print([bool(importlib.util.find_spec(name)) for name in sys.argv[1:]])
folders = "work", "data", "out", "exam", "scratch"
print([path for folder in folders for path in glob.glob(f"/{folder}/**/*", recursive=True)])
"""
    write_task(task, tests, kind="command", packages=["idna"])

    scored = await score(looks, python=["six"])

    assert (scored.started, scored.failed) == (True, {})


async def test_a_release_that_cannot_be_installed_passes_nothing(task, scorer):
    [loaded], release = load_tasks(task), candidate({"run": run_script()})
    broken = release.recipe.but(environments=[release.recipe.environments[0].but(release="echo No luck; false")])

    scored, _ = await scorer.score(loaded, await scorer.prepare(loaded), release.but(recipe=broken))

    assert (scored.started, scored.passed, "No luck" in scored.trouble) == (False, [], True)


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ({"count": 3}, "`count` is 3, but `test` reported 2"),
        ({"test": "pytets tests"}, "must write a JUnit report to $JUNIT_XML"),
        ({"tests": f"import lacking\n{GREETINGS}"}, "No module named 'lacking'"),
        ({"packages": ["./local"]}, "`packages`: the package './local' must be a name"),
        ({"feedback": ["Be polite.\n/abandon"]}, "feedback-1.md: a line is read as the command /abandon"),
        ({"feedback": ["<!-- to do -->"]}, "feedback-1.md: as a comment, this says nothing"),
    ],
)
async def test_a_later_task_that_cannot_work_is_refused_before_any_model_is_asked(
    task, evaluate, model, manifest, cause
):
    broken = write_task(task.parent / "last", **manifest)

    with pytest.raises(UsageError) as refusal:
        await evaluate("devloop", "baseline")

    assert str(refusal.value).startswith(str(broken))
    assert cause in str(refusal.value)
    assert model.requests == []
