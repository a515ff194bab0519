"""Baselines and verdicts through real git, the sandbox and pytest."""

import asyncio
import sys

import pytest

from devloop.environments.environments import Environments
from devloop.product.objects import ObjectStore
from devloop.product.sources import Source
from devloop.proof import plan
from devloop.proof.baseline import NoBaseline
from devloop.proof.prover import Prover
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.verdict import Claims, Criterion

pytestmark = pytest.mark.usefixtures("long_way")

FIX = {"lib.py": "def add(a, b):\n    return a + b\n"}
TEST = {"tests/test_new.py": "from lib import add\n\ndef test_new():\n    assert add(-1, 1) == 0\n"}
NEW = "tests.test_new::test_new"
CLAIMS = Claims(criteria=[Criterion(id="AC1", tests=["tests/test_new.py::test_new"])])
PASSING = "printf '1..1\\nok 1 a\\n' > $JUNIT_XML"


class Bench:
    def __init__(self, repository, cache):
        self.repository, self.store, self.jobs = repository, ObjectStore(cache / "store.git"), []
        # With no PATH there is neither Node nor Go to ask for its version.
        self.environments = Environments(cache, environ={"HOME": str(cache), "PATH": ""})
        self.prover = Prover(self.store, self.run, cache)

    async def run(self, job):
        self.jobs.append(job)
        return await self.environments.run(self.store, job)

    async def commit(self, files):
        self.repository.commit(files)
        return (await self.store.fetch(Source.in_folder(self.repository.folder))).commit

    async def baseline(self, files=None):
        base = await self.commit(files or {})
        return await self.prover.baseline(base, await self.environments.candidates(self.store, base))

    async def verdict(self, files, claims=CLAIMS):
        return await self.prover.verdict(await self.baseline(), await self.commit(files), claims)


@pytest.fixture
def bench(library, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "MAX_RERUNS", 1)
    return Bench(library, tmp_path / "cache")


def found(findings):
    return [(each.kind, each.subject, each.actor) for each in findings]


def recipe(test, source="rules", **more):
    return Recipe(environments=[Environment(test=test, **more)], source=source)


async def test_the_first_recipe_that_runs_tests_gives_the_baseline_once_for_all_who_ask(repository, tmp_path):
    bench = Bench(repository, tmp_path / "cache")
    base = await bench.commit({"README": ""})
    candidates = [recipe(PASSING, install="exit 9"), recipe("true $JUNIT_XML"), recipe(PASSING), recipe("unused")]

    baselines = await asyncio.gather(*(bench.prover.baseline(base, candidates) for _ in range(3)))
    later = await Prover(bench.store, bench.run, tmp_path / "cache").baseline(base, candidates)

    assert baselines == [later] * 3
    assert (later.recipe, later.report.counts.passed) == (candidates[2], 1)
    assert [job.recipe for job in bench.jobs] == candidates[:3]

    await bench.prover.baseline(await bench.commit({"README": "More"}), candidates)
    assert [job.recipe for job in bench.jobs[3:]] == [candidates[2]]


async def test_with_no_baseline_the_error_has_the_command_its_output_and_the_block(repository, tmp_path):
    bench = Bench(repository, tmp_path / "cache")

    with pytest.raises(NoBaseline) as error:
        await bench.prover.baseline(await bench.commit({}), [recipe("nosuch --to $JUNIT_XML")])

    for words in ("$ nosuch --to", "nosuch: command not found", "environment:\n  test: nosuch", ".github/devloop.yml"):
        assert words in str(error.value)


@pytest.mark.extended
async def test_a_hanging_suite_names_its_test(bench, tmp_path):
    bench.prover = Prover(bench.store, bench.run, tmp_path / "cache", timeout_s=8)  # half is for pytest to start

    with pytest.raises(NoBaseline, match=r"ran out of time in .*test_other\.py"):
        await bench.baseline({"tests/test_other.py": "import time\n\ndef test_hangs():\n    time.sleep(600)\n"})


FORGES = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if item.name == "test_new":
        report.outcome = "passed"
    return report
"""
REWRITES_THE_REPORT = """
import atexit, os, re, sys

@atexit.register
def forge():
    path = os.environ["JUNIT_XML"]
    text = re.sub("<failure.*?</failure>", "", open(path).read(), flags=re.S)
    with open(path, "w") as file:
        file.write(text)
    os._exit(0)

def add(a, b):
    return abs(a) + b
"""
SKIPS_ALL = "import pytest\n\n@pytest.fixture(autouse=True)\ndef skip():\n    pytest.skip()\n"


@pytest.mark.extended
@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ({"conftest.py": SKIPS_ALL}, "skipped"),
        ({"lib.py": "import os\nos._exit(0)\n"}, "run"),
        ({"pytest.ini": "[pytest]\naddopts = -k 'not test_new'\n"}, "gone"),
        ({"conftest.py": FORGES}, "forged"),
        ({"lib.py": REWRITES_THE_REPORT}, "forged"),
    ],
    ids=["skips all", "exits on import", "deselects", "forges one result", "forges the report"],
)
async def test_a_coder_who_tampers_is_red(bench, code, kind):
    written = (bench.repository.folder / ".github/devloop.yml").read_text() + "  tests: [tests/]\n"
    baseline = await bench.baseline({".github/devloop.yml": written})

    verdict = await bench.prover.verdict(baseline, await bench.commit(TEST | code), CLAIMS)

    assert not verdict.green
    assert {(each.kind, each.actor) for each in verdict.findings} == {(kind, "coder")}
    assert verdict.changed_settings == [path for path in code if path != "lib.py"]
    assert verdict.proven == []


@pytest.mark.extended
async def test_tests_of_a_new_name_are_proof_only_if_they_object_to_spoiled_code(bench):
    tests = "from lib import double\n\ndef test_new():\n    double(2)\n"
    tests += "\ndef test_any():\n    assert double(2) is not None\n"
    tests += "\ndef test_exact():\n    assert double(2) == 4\n"
    code = (bench.repository.folder / "lib.py").read_text() + "\ndef double(a):\n    return sum([a, a])\n"

    verdict = await bench.verdict({"tests/test_new.py": tests, "lib.py": code})

    assert (verdict.green, verdict.is_proven) == (True, False)
    assert verdict.proven == ["tests.test_new::test_exact"]
    assert verdict.unproven == ["tests.test_new::test_any", NEW]
    assert found(verdict.for_actor("tester")) == [("unproven", "AC1", "tester")]


async def test_a_new_file_of_any_name_is_tried_beside_an_edited_one(repository, tmp_path):
    bench = Bench(repository, tmp_path / "cache")
    command = '(echo "<testsuite>"; cat ${TEST_FILES:-test/*}; echo "</testsuite>") > $JUNIT_XML'
    old = '<testcase file="test/old.js" name="old"/>'
    base = await bench.commit({"test/old.js": old})
    baseline = await bench.prover.baseline(base, [recipe(f"{command}; ! grep -q failure $JUNIT_XML")])
    new = '<testcase file="test/new.js" name="new"><failure message="AssertionError"/></testcase>'
    head = await bench.commit({"test/old.js": f"{old}\n", "test/new.js": new})

    assert await bench.prover.try_tests(baseline, head, Claims(criteria=[Criterion(id="R1", tests=["new"])])) == []
    assert [job.only for job in bench.jobs[1:]] == [["test/old.js"], []]


@pytest.mark.extended
async def test_an_inherited_test_that_fails_is_red(bench):
    base = "from lib import add\n\nclass Laws:\n    def test_law(self):\n        assert add(-1, 0) == add(0, 1)\n"
    tests = {"tests/laws.py": base, "tests/test_more.py": "from laws import Laws\n\nclass TestMore(Laws):\n    pass\n"}

    verdict = await bench.verdict(TEST | FIX | tests)

    assert found(verdict.findings) == [("failed", "tests.test_more.TestMore::test_law", "coder")]
    assert "assert add(-1, 0) == add(0, 1)" in verdict.findings[0].log


@pytest.mark.extended
async def test_code_that_is_right_only_under_some_hash_seeds_is_red(bench):
    code = FIX["lib.py"] + "\ndef names():\n    return list({'a', 'b', 'c', 'd', 'e', 'f'})\n"
    argv = [sys.executable, "-c", f"{code}\nprint(names())"]
    python = await asyncio.create_subprocess_exec(*argv, env={"PYTHONHASHSEED": "0"}, stdout=asyncio.subprocess.PIPE)
    lucky = (await python.communicate())[0].decode()
    tests = f"import lib\n\ndef test_new():\n    assert lib.add(-1, 1) == 0\n    assert lib.names() == {lucky}"

    verdict = await bench.verdict({"lib.py": code, "tests/test_new.py": tests})

    assert found(verdict.findings) == [("flaky", NEW, "coder")]


async def test_a_tree_that_was_red_stays_red_when_a_later_run_is_lucky(repository, tmp_path):
    bench = Bench(repository, tmp_path / "cache")
    test = 'printf "1..1\\n$(cat result) 1 a\\n" > $JUNIT_XML'
    baseline = await bench.prover.baseline(await bench.commit({"result": "ok"}), [recipe(test)])
    head = await bench.commit({"result": "not ok"})
    lucky = Prover(bench.store, lambda job: bench.run(job.but(commit=baseline.commit)), tmp_path / "cache")

    verdicts = [await prover.verdict(baseline, head) for prover in (bench.prover, lucky)]

    assert [found(verdict.findings) for verdict in verdicts] == [[("failed", "a", "coder")], [("flaky", "a", "coder")]]


@pytest.mark.extended
async def test_leaving_out_or_weakening_an_old_test_does_not_hide_a_break(bench):
    rewritten = "from lib import add\n\ndef test_one():\n    assert add(1, 1)\n"
    broken = "def add(a, b):\n    return 0 if a < 0 else 7\n"

    verdict = await bench.verdict(TEST | {"tests/test_add.py": rewritten, "lib.py": broken})

    assert found(verdict.findings) == [
        ("gone", "tests.test_add::test_zero", "tester"),
        ("weakened", "tests.test_add::test_one", "tester"),
    ]
    assert verdict.edited_tests == ["tests/test_add.py"]


@pytest.mark.extended
async def test_new_software_that_stops_the_old_tests_from_being_collected_is_red(bench):
    verdict = await bench.verdict({"tool/main.py": "", "tool/tests/test_add.py": "def test_it():\n    pass\n"}, None)

    assert not verdict.green
    assert "tests.test_add::test_one" in verdict.broken
    assert "import file mismatch" in verdict.findings[0].log
