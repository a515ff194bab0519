"""Roles and a stack that build at once, with no model and no sandbox."""

import asyncio
from collections import Counter
from types import SimpleNamespace

from devloop import api
from devloop.testing import greeter

UNIT = "app-be"
_DONE = api.Done(summary="Done.")


def case(case_id, requirements=("R1",)):
    step = {"unit": UNIT, "call": "$ app", "expect": {"status": 0}}
    return api.Case(id=case_id, requirements=requirements, steps=[step])


class Crew:
    """A requirement with a question mark gets a question. Each comment adds a requirement, and a case for it."""

    name = "instant"

    def __init__(self):
        self.prd = greeter.PRD
        self.settings = []
        self.tests = ["test_ac1_greets"]
        self.failing_tests = set()
        self.weak_tests = set()
        self.cases = ["greets"]
        self.dropped_cases = []  # at the next comment
        self.failing_cases = Counter()  # how many more times each fails
        self.diagnosis = "infra_flake"  # `spec_ambiguous` blocks the project
        self.may_code = asyncio.Event()
        self.may_code.set()
        self.calls = 0

    @api.hookimpl
    def devloop_stacks(self):
        return [self]

    @api.hookimpl
    def devloop_roles(self):
        answers = {"pm": self._pm, "architect": self._architect, "coder": self._coder, "tester": self._tester}
        answers |= {"integrator": self._integrator, "bug-triager": self._triager}
        return [SimpleNamespace(name=name, run=self._counted(answer)) for name, answer in answers.items()]

    def _counted(self, answer):
        async def run(task, context):
            self.calls += 1
            return await answer(task, context)

        return run

    async def _pm(self, task, _):
        if task.mode == "init":
            return api.Question(question="Which one?") if "?" in task.requirement and not task.feedback else self.prd
        features, wish = task.prd.content.features, task.feedback[-1].text
        added = {"name": "More", "requirements": [{"id": f"R{len(task.prd.content.requirements) + 1}", "text": wish}]}
        return api.PrdRevision(change=f"Now: {wish}", features=[*features, added])

    async def _architect(self, task, _):
        if task.mode == "reproduce":
            return api.DesignPatch(summary="A case that shows it.", cases=[case("reported")])
        if task.sdd:
            newest = task.prd.content.requirements[-1].id
            unit = task.sdd.design.unit(UNIT)
            criterion = unit.acceptance[0].but(requirements=[*unit.acceptance[0].requirements, newest])
            changes = {"units": [unit.but(acceptance=[criterion])], "cases": [case(newest.lower(), [newest])]}
            allowed = [{"case": name, "quote": task.prd.feedback[-1].text} for name in self.dropped_cases]
            return api.DesignPatch(
                summary=f"Covers {newest}.", removed_cases=self.dropped_cases, loosened=allowed, **changes
            )
        unit = api.UnitDesign(
            id=UNIT,
            summary="Greets.",
            stack=self.name,
            runtime={"kind": "command", "start": "app", "env": self.settings},
            exports={},
            acceptance=[{"id": "AC1", "text": "It greets.", "requirements": ["R1"]}],
        )
        conventions, cases = {"framework": "none", "errors": "none"}, [case(name) for name in self.cases]
        return api.Design(conventions=conventions, units=[unit], entry=UNIT, cases=cases, readme="Greets.")

    async def _coder(self, _, context):
        await self.may_code.wait()
        (_folder(context) / "app.txt").write_text(f"Attempt {self.calls}\n")
        return _DONE

    async def _tester(self, _, context):
        for test in self.tests:
            (_folder(context) / test).write_text("A test\n")
        return _DONE

    async def _integrator(self, task, _):
        played = []
        for each in task.cases:
            seen = api.Observed(call="$ app", expect=each.steps[0].expect, status=int(self.failing_cases[each.id] > 0))
            played.append(api.PlayedCase(id=each.id, steps=[seen]))
        self.failing_cases -= Counter(each.id for each in task.cases)
        return api.Playback(cases=played)

    async def _triager(self, task, _):
        return api.Diagnosis(
            root_cause="The app ended with the wrong code.",
            category=self.diagnosis,
            affected_units=[],
            proposed_sdd_patch=None,
            confidence=1,
            evidence=[f"{task.result_path}: {task.run_id}"],
        )

    def guide(self, role, unit):
        return ""

    def design_problems(self, design):
        return []

    async def resolve(self, design):
        return api.Packages(stack=self.name, pins=[])

    def list_tests(self, tests):
        return sorted(tests)

    async def test(self, bench, run_job):
        outcomes = [
            api.Outcome(test=test, result="failed", stack="AssertionError: no greeting")
            if test in self.failing_tests
            else api.Outcome(test=test, result="passed")
            for test in bench.tests
        ]
        return api.Report(outcomes=outcomes, finished=True, output="")

    async def survivors(self, bench, run_job):
        return sorted(self.weak_tests)

    def release(self, design, packages, waived):
        return api.Release(files={}, setup="true", start="true", test="true", needs="nothing")


def _folder(context):
    """Written to directly, since starting a sandbox would take most of such a build's time."""
    return context.workspace.workspace.work
