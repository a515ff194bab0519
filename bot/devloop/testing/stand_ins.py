"""Provides roles and a stack that build at once, with no model and no sandbox, for tests of other things."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from devloop import api
from devloop.testing import greeter
from devloop.testing.in_process import InProcessStack, Result, Workspace

UNIT = "app-be"
DONE = api.Done(summary="Done.")

Answer = Callable[[Any, api.Context], Awaitable[api.Record]]


@dataclass(eq=False)
class Plugin:
    """Registers what it is given."""

    stacks: Sequence[object] = ()
    roles: Sequence[api.Role[Any]] = ()
    commands: Sequence[api.Command] = ()
    policies: Sequence[api.TriagePolicy] = ()
    listeners: Sequence[api.Listener] = ()
    reviewers: Sequence[api.Reviewer] = ()

    @api.hookimpl
    def devloop_stacks(self) -> Sequence[object]:
        return self.stacks

    @api.hookimpl
    def devloop_roles(self) -> Sequence[api.Role[Any]]:
        return self.roles

    @api.hookimpl
    def devloop_reviewers(self) -> Sequence[api.Reviewer]:
        return self.reviewers

    @api.hookimpl
    def devloop_commands(self) -> Sequence[api.Command]:
        return self.commands

    @api.hookimpl
    def devloop_triage_policies(self) -> Sequence[api.TriagePolicy]:
        return self.policies

    @api.hookimpl
    def devloop_listeners(self) -> Sequence[api.Listener]:
        return self.listeners


@dataclass
class StandInRole:
    """Plays a role by calling a function, such as a real role's `run`.

    Each of `mishaps` in turn first takes the place of a call: an exception is raised, another function answers, and
    None lets the call through.
    """

    name: api.RoleName
    answer: Answer
    mishaps: list[Exception | Answer | None] = field(default_factory=list)
    calls: int = 0
    prompts: Path | None = None

    async def run(self, task: Any, context: api.Context) -> api.Record:
        self.calls += 1
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if isinstance(mishap, Exception):
            await context.plan("Try")
            raise mishap
        return await (mishap or self.answer)(task, context)


class StandInStack(InProcessStack):
    """Plays a stack that installs and starts nothing.

    Each file in `tests/` is one test. It passes once `app.txt` has the file's line, unless it is in `failing_tests`.
    One in `weak_tests` always passes.
    """

    name = "instant"

    def __init__(self) -> None:
        self.failing_tests: set[str] = set()
        self.weak_tests: set[str] = set()

    def guide(self, role: api.RoleName, design: api.Design | None) -> str:
        return ""

    def design_problems(self, design: api.Design) -> list[str]:
        return []

    def scaffold(self, design: api.Design, machine: api.Machine) -> api.Scaffold:
        files = {"run": b"#!/bin/sh\ncat app.txt\n", "test": b"#!/bin/sh\n", "app.txt": b"", "tests/test_starts": b""}
        return api.Scaffold(files, [self.environment])

    def run_tests(self, tree: api.Tree) -> Iterator[Result]:
        met = {b"", *tree.get("app.txt", b"").splitlines()}
        for path, line in tree.items():
            if (test := path.removeprefix("tests/")) != path:
                passes = test in self.weak_tests or (line.strip() in met and test not in self.failing_tests)
                yield Result(test, path, None if passes else "AssertionError: no greeting")


class StandIns(Plugin):
    """Provides all the roles and their stack, as one plugin. Any requirement becomes one unit, and ships.

    A requirement with a question mark gets a question. Each comment adds a requirement, and the newest gets a case.
    """

    def __init__(self) -> None:
        self.stack = StandInStack()
        self._roles = [
            StandInRole("pm", self.pm),
            StandInRole("architect", self.architect),
            StandInRole("coder", self.coder),
            StandInRole("tester", self.tester),
            StandInRole("integrator", self.integrator),
            StandInRole("bug-triager", self.triager),
        ]
        super().__init__([self.stack], self._roles, reviewers=[StandInRole("reviewer", self.reviewer)])
        self.prd = greeter.PRD
        self.settings: list[dict[str, object]] = []
        self.tests = ["test_ac1_greets"]
        self.cases = ["greets"]
        self.dropped_cases: list[str] = []  # at the next comment
        self.failing_cases = Counter[str]()  # how many more times each fails
        self.diagnosis = "infra_flake"  # `spec_ambiguous` blocks the project
        self.may_code = asyncio.Event()
        self.may_code.set()

    @property
    def calls(self) -> int:
        return sum(role.calls for role in self._roles)

    async def pm(self, task: api.PrdTask, _: api.Context) -> api.Record:
        if task.prd is None:
            return api.Question(question="Which one?") if "?" in task.requirement and not task.feedback else self.prd
        features, wish = task.prd.content.features, task.feedback[-1].text
        wishes = enumerate(task.feedback, len(task.prd.content.requirements) + 1)
        added = {"name": "More", "requirements": [{"id": f"R{number}", "text": said.text} for number, said in wishes]}
        return api.PrdRevision(change=f"Now: {wish}", features=[*features, added])

    async def architect(self, task: api.DesignTask, _: api.Context) -> api.Record:
        if task.mode == "reproduce":
            return api.DesignPatch(summary="A case that shows it.", cases=[_case("reported")])
        if task.sdd:
            newest = task.prd.content.requirements[-1].id
            unit = task.sdd.design.unit(UNIT)
            criterion = unit.acceptance[0].but(requirements=[each.id for each in task.prd.content.requirements])
            return api.DesignPatch(
                summary=f"Covers {newest}.",
                units=[unit.but(acceptance=[criterion])],
                cases=[_case(newest.lower(), newest)],
                removed_cases=self.dropped_cases,
                loosened=[{"case": name, "quote": task.prd.feedback[-1].text} for name in self.dropped_cases],
            )
        unit = api.UnitDesign(
            id=UNIT,
            summary="Greets.",
            stack=self.stack.name,
            paths=["app.txt"],
            runtime={"kind": "command", "env": self.settings},
            exports={},
            acceptance=[{"id": "AC1", "text": "It greets.", "requirements": ["R1"]}],
        )
        conventions, cases = {"framework": "none", "errors": "none"}, [_case(name) for name in self.cases]
        return api.Design(conventions=conventions, units=[unit], entry=UNIT, cases=cases, readme="Greets.")

    async def coder(self, task: api.CodeTask, context: api.Context) -> api.Record:
        await self.may_code.wait()
        with (folder(context) / "app.txt").open("a") as app:
            app.writelines(f"{line}\n" for line in (f"Attempt {self.calls}", *(each.id for each in task.requirements)))
        return DONE

    async def tester(self, task: api.SuiteTask, context: api.Context) -> api.Record:
        names = {each.id: each.id.rpartition(".")[2].lower() for each in task.requirements}
        tests = {key: self.tests if name == "ac1" else [f"test_{name}"] for key, name in names.items()}
        for requirement, files in tests.items():
            for name in files:
                (folder(context) / "tests" / name).write_text(requirement)
        return api.Coverage(tests=tests)

    async def integrator(self, task: api.IntegrationTask, _: api.Context) -> api.Record:
        cases = [played(case, [int(self.failing_cases[case.id] > 0)]) for case in task.cases]
        self.failing_cases -= Counter(case.id for case in task.cases)
        return api.Playback(cases=cases)

    async def reviewer(self, task: api.ReviewTask, _: api.Context) -> api.Record:
        return api.Review()

    async def triager(self, task: api.TriageTask, _: api.Context) -> api.Record:
        return api.Diagnosis(
            root_cause="The app ended with the wrong code.",
            category=self.diagnosis,
            affected_units=[],
            proposed_sdd_patch=None,
            confidence=1,
            evidence=[f"{task.result_path}: {task.run_id}"],
        )


def folder(context: api.Context) -> Path:
    """Returns a Coder's or a Tester's checkout for direct use: a sandbox would take most of such a build's time."""
    return cast(Workspace, cast(Any, context.workspace).workspace).root


def played(case: api.Case, exit_codes: Sequence[int]) -> api.PlayedCase:
    """Reports a case as if its first steps had ended with these codes."""
    pairs = zip(case.steps, exit_codes, strict=False)
    return api.PlayedCase(
        id=case.id, steps=[api.Observed(call=step.call, expect=step.expect, status=code) for step, code in pairs]
    )


def _case(case_id: str, requirement: str = "R1") -> api.Case:
    step = {"unit": UNIT, "call": "$ app", "expect": {"status": 0}}
    return api.Case(id=case_id, requirements=[requirement], steps=[step])
