"""The Tester writes a unit's tests, and never sees its Coder's patch."""

from devloop.api import (
    Context,
    Coverage,
    Done,
    NotReproduced,
    Record,
    RepairTask,
    Reproduced,
    RoleName,
    Ruling,
    SuiteTask,
)
from devloop_plugins.roles.prd_tool import prd_tools
from devloop_plugins.roles.repair import repair

_STEPS = {
    "write": "Write the tests",
    "revise": "Bring the tests up to date",
    "review": "Correct the tests",
    "strengthen": "Strengthen the tests that prove nothing",
    "regression": "Add a test that shows the bug",
    "reproduce": "Add a test that shows the bug",
    "dispute": "Rule on a disputed test",
}


class Tester:
    name: RoleName = "tester"

    async def run(self, task: SuiteTask, context: Context) -> Record:
        await context.plan(_STEPS[task.mode])
        prompt = context.prompt(f"tester/{task.mode}", task=task)
        return await context.ask(context.prompt("tester/system"), prompt, _answers(task), prd_tools(task, context))

    async def run_change(self, task: RepairTask, context: Context) -> Record:
        return await repair(task, context)


def _answers(task: SuiteTask) -> list[type[Record]]:
    if task.mode == "reproduce":
        return [Reproduced, NotReproduced]
    if task.mode == "dispute":
        return [Ruling, Coverage]
    return [Coverage, Done] if task.brief else [Coverage]  # only a contract's criteria can be part of a test's name
