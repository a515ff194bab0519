"""The Tester writes a unit's suite from its contract alone."""

from devloop.api import (
    Context,
    Coverage,
    CoverTask,
    Done,
    NotReproduced,
    Record,
    RepairTask,
    Reproduced,
    RoleName,
    Ruling,
    SuiteTask,
    Upheld,
)
from devloop_plugins.roles.prd_tool import prd_tool
from devloop_plugins.roles.repair import repair

_STEPS = {
    "write": "Write the tests",
    "revise": "Bring the tests up to the new contract",
    "review": "Check the tests against a changed dependency",
    "strengthen": "Strengthen the tests that can't fail",
    "regression": "Add a test that shows the bug",
    "dispute": "Rule on a disputed test",
}
_CHANGE_MODES: dict[str, tuple[str, list[type[Record]]]] = {
    "cover": ("Write tests that fail without the change", [Coverage]),
    "review": ("Correct the tests", [Coverage]),
    "strengthen": ("Strengthen the tests that prove nothing", [Coverage]),
    "dispute": ("Rule on a disputed test", [Coverage, Upheld]),
    "reproduce": ("Add a test that shows the bug", [Reproduced, NotReproduced]),
}


class Tester:
    name: RoleName = "tester"

    async def run(self, task: SuiteTask, context: Context) -> Record:
        answer: type[Record] = Ruling if task.mode == "dispute" else Done
        await context.plan(_STEPS[task.mode])
        prompt = context.prompt(f"tester/{task.mode}", task=task)
        return await context.ask(context.prompt("tester/system"), prompt, [answer], [prd_tool(task.prd, context)])

    async def run_change(self, task: CoverTask | RepairTask, context: Context) -> Record:
        if isinstance(task, RepairTask):
            return await repair(task, context)
        step, answers = _CHANGE_MODES[task.mode]
        await context.plan(step)
        prompt = context.prompt(f"change/tester/{task.mode}", task=task)
        return await context.ask(context.prompt("change/tester/system"), prompt, answers)
