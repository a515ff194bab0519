"""Runs a task's hidden tests against a release. Each has a sandbox of its own, so the release can't read them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import cast

from devloop.api import Stack, Toolchain
from devloop.engine.disk_space import with_disk_space
from devloop.evaluation.junit import Outcomes, judged, outcomes_in
from devloop.evaluation.pinning import pin
from devloop.evaluation.results import Candidate, Score
from devloop.evaluation.tasks import MANIFEST, TESTS, Task
from devloop.records.base import Record, under
from devloop.records.errors import EnvironmentFault, Rejected, UsageError
from devloop.records.jobs import Job, JobResult, Packages, Program, Service
from devloop.records.text import one_line, trimmed
from devloop.sandbox.sandbox import Sandbox

_BESIDES_THE_TESTS_S = 120  # for the release's first start, and for the report after a timeout


class HiddenTests(Record):
    """Holds what is known of a task's tests before anything is built. Every builder is held to the same."""

    tools: Packages
    tests: list[str]
    pass_on_nothing: list[str]


@dataclass(frozen=True)
class _TestTools:
    """Adds a second Python environment to the job, so that the tests and the release share no packages."""

    python: Stack
    name: str = "hidden-tests"

    async def install(self, packages: Packages, folder: Path) -> None:
        await self.python.install(packages, folder)

    def toolchain(self, packages: str, code: Sequence[str]) -> Toolchain:
        toolchain = self.python.toolchain(packages, ())
        return replace(toolchain, env={"TEST_TOOLS": toolchain.env["PATH"]})


class Scorer:
    def __init__(self, stacks: Mapping[str, Stack], cache_dir: Path, *, isolated: bool = True) -> None:
        self._tools = _TestTools(stacks["python"])
        self._cache_dir = cache_dir
        # Installing and mounting is all that a sandbox asks of a stack.
        self._sandbox = Sandbox({**stacks, self._tools.name: cast(Stack, self._tools)}, cache_dir, isolated=isolated)

    async def prepare(self, task: Task) -> HiddenTests:
        """Lists the tests by running them on a release that does nothing. Raises UsageError if they don't work."""
        try:
            tools = (await pin(self._tools.python, task.manifest.packages)).but(stack=self._tools.name)
        except Rejected as reason:
            raise UsageError(f"{task.folder / MANIFEST}: `packages`: {reason}") from None
        nothing = Candidate(files={"run": _inside(f"empty_{task.manifest.kind}.py")}, packages=[_BARE_PYTHON])
        result = await self._run(task, tools, nothing)
        outcomes = _outcomes(result)
        if len(outcomes) != task.manifest.count:
            raise UsageError(_miscount(task, outcomes, result))
        return HiddenTests(tools=tools, tests=list(outcomes), pass_on_nothing=judged(list(outcomes), outcomes)[0])

    async def score(self, task: Task, hidden: HiddenTests, candidate: Candidate | None) -> tuple[Score, str]:
        """Returns a release's score and its log. Raises EnvironmentFault, but never for what the release does."""
        if candidate is None:
            passed, failed = judged(hidden.tests, {})
            return Score(started=False, trouble="There is no release.", passed=passed, failed=failed), ""
        result = await self._run(task, hidden.tools, candidate)
        passed, failed = judged(hidden.tests, _outcomes(result))
        trouble = one_line(trimmed(result.files.get("trouble", b"").decode(errors="replace"), 900), 1000)
        score = Score(started="started" in result.files, trouble=trouble or None, passed=passed, failed=failed)
        printed = [f"== What the release printed since its last start\n{log}" for log in result.service_logs.values()]
        return score, "\n".join([result.driver.output, *printed])

    async def _run(self, task: Task, tools: Packages, candidate: Candidate) -> JobResult:
        try:
            return await with_disk_space(self._cache_dir, self._sandbox.run_job(_job(task, tools, candidate)))
        except OSError as error:
            raise EnvironmentFault(str(error)) from error


_BARE_PYTHON = Packages(stack="python", pins=[])


def _job(task: Task, tools: Packages, candidate: Candidate) -> Job:
    manifest = task.manifest
    # Through a shell, so that a `run` that can't be executed is the release's failure and not the sandbox's.
    release = Program(argv=["sh", "-c", 'exec ./run "$@"', "run"], files=candidate.files, code=["."])
    driver = {
        "examine.py": _inside("examine.py"),
        "run": _inside("forward.py"),
        "task.json": json.dumps(manifest.model_dump()).encode(),
        **under(TESTS, task.tests),
    }
    return Job(
        packages=[*(packages.but(test_pins=[]) for packages in candidate.packages), tools],
        services=[Service(name="release", health="/", **dict(release))] if manifest.kind == "service" else [],
        command=release,
        driver=Program(argv=["sh", "-c", 'PATH="$TEST_TOOLS:$PATH" exec python examine.py'], files=driver),
        timeout_s=manifest.timeout_s + _BESIDES_THE_TESTS_S,
    )


def _inside(name: str) -> bytes:
    return files("devloop.evaluation.inside").joinpath(name).read_bytes()


def _outcomes(result: JobResult) -> Outcomes:
    return outcomes_in(result.files.get("junit.xml", b""))


def _miscount(task: Task, outcomes: Outcomes, result: JobResult) -> str:
    cause = (
        f"`count` is {task.manifest.count}, but `test` reported {len(outcomes)} with distinct names"
        if outcomes
        else "`test` reported no tests. It must write a JUnit report to $JUNIT_XML"
    )
    printed = trimmed(result.driver.output.strip(), 2000) or "nothing"
    return f"{task.folder / MANIFEST}: {cause}. Tried on a release that does nothing, it printed:\n{printed}"
