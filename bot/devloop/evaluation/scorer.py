"""Runs a task's hidden tests against a release. Each has a sandbox of its own, so the release can't read them."""

import json
import shlex
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.engine.disk_space import with_disk_space
from devloop.engine.review.runs import as_test_command
from devloop.environments.environments import Environments
from devloop.environments.releases.stage import DidNotStart, Stage
from devloop.evaluation.bases import committed, run_on
from devloop.evaluation.control import controlled
from devloop.evaluation.junit import Outcomes, judged, outcomes_in
from devloop.evaluation.packages import recipe_with
from devloop.evaluation.results import Candidate, Score
from devloop.evaluation.tasks import MANIFEST, TESTS, Task
from devloop.product.objects import ObjectStore
from devloop.records.base import Record, Tree, under
from devloop.records.errors import EnvironmentFault, Rejected, UsageError
from devloop.records.integration.job import Release
from devloop.records.proof.checks import InstallFailed
from devloop.records.proof.recipe import CONFIG_PATHS
from devloop.records.text import one_line, trimmed
from devloop.sandbox.isolation import Mounts
from devloop.sandbox.scratch import scratch_folder
from devloop.sandbox.trees import read_files, write_tree

_BESIDES_THE_TESTS_S = 120  # for the release's first start, and for the report after a timeout
_MAX_REPORT_BYTES = 64 * 2**20


class HiddenTests(Record):
    """Holds what is known of a task's tests before anything is built. Every builder is held to the same."""

    tests: list[str]
    pass_on_nothing: list[str]


@dataclass(frozen=True)
class _Exam:
    """Holds what a run of the tests left."""

    files: Tree  # `junit.xml`, `started` and `trouble`
    output: str = ""
    release_log: str = ""

    @property
    def outcomes(self) -> Outcomes:
        return outcomes_in(self.files.get("junit.xml", b""))


class Scorer:
    def __init__(self, environments: Environments) -> None:
        self._environments = environments

    async def prepare(self, task: Task) -> HiddenTests:
        """Lists the tests by running them on the base, or on a release that does nothing. Raises UsageError."""
        nothing = Candidate(
            files=task.base or {"run": _inside(f"empty_{task.manifest.kind}.py")}, recipe=recipe_with({})
        )
        try:
            exam = await self._run(task, nothing)
        except (Rejected, InstallFailed) as reason:
            raise UsageError(f"{task.folder / MANIFEST}: `packages`: {reason}") from None
        if len(outcomes := exam.outcomes) != task.manifest.count:
            raise UsageError(_miscount(task, exam))
        return HiddenTests(tests=list(outcomes), pass_on_nothing=judged(list(outcomes), outcomes)[0])

    async def score(self, task: Task, hidden: HiddenTests, candidate: Candidate | None) -> tuple[Score, str]:
        """Returns a release's score and its log. Raises EnvironmentFault, but never for what the release does."""
        try:
            exam = await self._run(task, candidate) if candidate else _Exam({"trouble": b"There is no release."})
        except InstallFailed as failure:
            raise EnvironmentFault(f"The tests' own packages could not be installed. {failure}") from failure
        passed, failed = judged(hidden.tests, exam.outcomes)
        trouble = one_line(trimmed(exam.files.get("trouble", b"").decode(errors="replace"), 900), 1000)
        score = Score(started="started" in exam.files, trouble=trouble or None, passed=passed, failed=failed)
        printed = exam.release_log and f"\n== What the release printed since its last start\n{exam.release_log}"
        return score, exam.output + printed

    async def _run(self, task: Task, candidate: Candidate) -> _Exam:
        examine = self._examine_change if task.base else self._examine
        try:
            return await with_disk_space(self._environments.cache_dir, examine(task, candidate))
        except OSError as error:
            raise EnvironmentFault(str(error)) from error

    async def _examine_change(self, task: Task, candidate: Candidate) -> _Exam:
        """Runs the tests in the changed repository, installed by the base's recipe. The base must install."""
        async with scratch_folder() as scratch:
            store, tree = ObjectStore(scratch / "evaluation.git"), {**candidate.files, **under(TESTS, task.tests)}
            if not (recipes := await self._environments.candidates(store, await committed(store, task.base))):
                raise UsageError(f"{task.folder}: its base needs a recipe, in {CONFIG_PATHS[0]}.")
            recipe = as_test_command(recipes[0], task.manifest.test)
            try:
                ran = await run_on(self._environments, store, task.base, tree, recipe, task.manifest.timeout_s)
            except InstallFailed as failure:
                if candidate.files == task.base:
                    raise
                return _Exam({"trouble": f"It can't be installed: {failure}".encode()}, str(failure))
        return _Exam({"started": b"", "junit.xml": ran.junit or b""}, ran.test.output)

    async def _examine(self, task: Task, candidate: Candidate) -> _Exam:
        """Installs the release and the tests' packages apart. Raises InstallFailed only for the latter."""
        async with scratch_folder() as scratch:
            store = ObjectStore(scratch / "evaluation.git")
            tools = Candidate(files={}, recipe=recipe_with({"python": ["pytest", *task.manifest.packages]}))
            releases = [await _committed(store, tools, None)]
            releases.append(await _committed(store, candidate, "/" if task.manifest.kind == "service" else None))
            try:
                async with self._environments.stage(store, releases) as stage:
                    await stage.installations[1].build()
                    return await _drive(stage, task, scratch)
            except (InstallFailed, DidNotStart) as failure:
                async with self._environments.stage(store, releases[:1]):
                    return _Exam({"trouble": f"It did not start: {failure}".encode()}, str(failure))


async def _committed(store: ObjectStore, candidate: Candidate, health: str | None) -> Release:
    commit = await committed(store, candidate.files)
    return Release(commit=commit, recipe=candidate.recipe, health=health)


async def _drive(stage: Stage, task: Task, scratch: Path) -> _Exam:
    (tools, release), manifest = stage.installations, task.manifest
    programs = {name: _inside(name) for name in ("examine.py", "devloop_job.py")} | {"run": _inside("forward.py")}
    tree = {**programs, "task.json": json.dumps(manifest.model_dump()).encode(), **under(TESTS, task.tests)}
    await finish_in_thread(write_tree, scratch / "exam", tree)
    (scratch / "out").mkdir()
    folders, socket = {"/exam": scratch / "exam", "/out": scratch / "out"}, {"/control": scratch / "control"}
    exam, out, control = (tools.shell.isolation.locate(*each) for each in (folders | socket).items())
    env = {"OUT_DIR": out, "CONTROL_SOCKET": control, "TMPDIR": tools.shell.temporary_path}
    async with controlled(release, stage.data, scratch / "control"):
        command, limit_s = f"cd {shlex.quote(exam)}; exec python examine.py 2>&1", manifest.timeout_s
        result, _ = await tools.run(command, "", limit_s + _BESIDES_THE_TESTS_S, Mounts(folders, socket, env=env))
    with suppress(Rejected):
        return _Exam(
            await finish_in_thread(read_files, scratch / "out", 10, _MAX_REPORT_BYTES), result.output, release.log
        )
    return _Exam({"trouble": b"The tests' report is too large to read."}, result.output, release.log)


def _inside(name: str) -> bytes:
    return files("devloop.evaluation.inside").joinpath(name).read_bytes()


def _miscount(task: Task, exam: _Exam) -> str:
    cause = (
        f"`count` is {task.manifest.count}, but `test` reported {len(exam.outcomes)} with distinct names"
        if exam.outcomes
        else "`test` reported no tests. It must write a JUnit report to $JUNIT_XML"
    )
    tried = "the base" if task.base else "a release that does nothing"
    printed = trimmed(exam.output.strip(), 2000) or "nothing"
    return f"{task.folder / MANIFEST}: {cause}. Tried on {tried}, it printed:\n{printed}"
