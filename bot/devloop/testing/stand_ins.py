"""Provides roles and a stack that build at once, with no model and no sandbox, for tests of other things."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from devloop import api
from devloop.sandbox.workspace import LocalWorkspace
from devloop.testing import greeter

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

    @api.hookimpl
    def devloop_stacks(self) -> Sequence[object]:
        return self.stacks

    @api.hookimpl
    def devloop_roles(self) -> Sequence[api.Role[Any]]:
        return self.roles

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

    async def run(self, task: Any, context: api.Context) -> api.Record:
        self.calls += 1
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if isinstance(mishap, Exception):
            await context.plan("Try")
            raise mishap
        return await (mishap or self.answer)(task, context)


class StandInStack:
    """Plays a stack that runs nothing.

    Each file of a suite is one test, which passes unless it is in `failing_tests`.
    """

    name = "instant"

    def __init__(self) -> None:
        self.failing_tests: set[str] = set()
        self.weak_tests: set[str] = set()

    def guide(self, role: api.RoleName, unit: api.UnitDesign | None) -> str:
        return ""

    def design_problems(self, design: api.Design) -> list[str]:
        return []

    async def resolve(self, design: api.Design) -> api.Packages:
        return api.Packages(stack=self.name, pins=design.conventions.packages.get(self.name, []))

    def list_tests(self, tests: api.Tree) -> list[str]:
        if not tests:
            raise api.Rejected("There are no tests.")
        return sorted(tests)

    async def test(self, bench: api.Bench, run_job: api.RunJob) -> api.Report:
        outcomes = [
            api.Outcome(test=test, result="failed", stack="AssertionError: no greeting")
            if test in self.failing_tests
            else api.Outcome(test=test, result="passed")
            for test in bench.tests
        ]
        return api.Report(outcomes=outcomes, finished=True, output="")

    async def survivors(self, bench: api.Bench, run_job: api.RunJob) -> list[str]:
        return sorted(self.weak_tests)

    def release(self, design: api.Design, packages: api.Packages, waived: Mapping[str, Sequence[str]]) -> api.Release:
        files = {"runtime/waived.json": json.dumps(waived).encode()}
        return api.Release(files=files, setup="true", start="true", test="true", needs="nothing")


class StandIns(Plugin):
    """Provides all six roles and their stack, as one plugin. Any requirement becomes one unit, and ships.

    A requirement with a question mark gets a question. Each comment adds a requirement, and a case for it.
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
        super().__init__([self.stack], self._roles)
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
        added = {"name": "More", "requirements": [{"id": f"R{len(task.prd.content.requirements) + 1}", "text": wish}]}
        return api.PrdRevision(change=f"Now: {wish}", features=[*features, added])

    async def architect(self, task: api.DesignTask, _: api.Context) -> api.Record:
        if task.mode == "reproduce":
            return api.DesignPatch(summary="A case that shows it.", cases=[_case("reported")])
        if task.sdd:
            newest = task.prd.content.requirements[-1].id
            unit = task.sdd.design.unit(UNIT)
            criterion = unit.acceptance[0].but(requirements=[*unit.acceptance[0].requirements, newest])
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
            runtime={"kind": "command", "start": "app", "env": self.settings},
            exports={},
            acceptance=[{"id": "AC1", "text": "It greets.", "requirements": ["R1"]}],
        )
        conventions, cases = {"framework": "none", "errors": "none"}, [_case(name) for name in self.cases]
        return api.Design(conventions=conventions, units=[unit], entry=UNIT, cases=cases, readme="Greets.")

    async def coder(self, _: api.CodeTask, context: api.Context) -> api.Record:
        await self.may_code.wait()
        (folders(context).work / "app.txt").write_text(f"Attempt {self.calls}\n")
        return DONE

    async def tester(self, _: api.SuiteTask, context: api.Context) -> api.Record:
        for test in self.tests:
            (folders(context).work / test).write_text("A test\n")
        return DONE

    async def integrator(self, task: api.IntegrationTask, _: api.Context) -> api.Record:
        cases = [played(case, [int(self.failing_cases[case.id] > 0)]) for case in task.cases]
        self.failing_cases -= Counter(case.id for case in task.cases)
        return api.Playback(cases=cases)

    async def triager(self, task: api.TriageTask, _: api.Context) -> api.Record:
        return api.Diagnosis(
            root_cause="The app ended with the wrong code.",
            category=self.diagnosis,
            affected_units=[],
            proposed_sdd_patch=None,
            confidence=1,
            evidence=[f"{task.result_path}: {task.run_id}"],
        )


def folders(context: api.Context) -> LocalWorkspace:
    """Returns a Coder's or a Tester's folders for direct use: a sandbox would take most of such a build's time."""
    return cast(LocalWorkspace, cast(Any, context.workspace).workspace)


def played(case: api.Case, exit_codes: Sequence[int]) -> api.PlayedCase:
    """Reports a case as if its first steps had ended with these codes."""
    pairs = zip(case.steps, exit_codes, strict=False)
    return api.PlayedCase(
        id=case.id, steps=[api.Observed(call=step.call, expect=step.expect, status=code) for step, code in pairs]
    )


def _case(case_id: str, requirement: str = "R1") -> api.Case:
    step = {"unit": UNIT, "call": "$ app", "expect": {"status": 0}}
    return api.Case(id=case_id, requirements=[requirement], steps=[step])
