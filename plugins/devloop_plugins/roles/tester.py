"""The Tester writes a unit's tests, and never sees its Coder's patch."""

from devloop.api import (
    Context,
    Done,
    Record,
    RepairTask,
    RoleName,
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
        prompt = context.prompt(f"tester/{task.mode}", task=task.but(guide=""))
        system = f"{context.prompt('tester/system')}\n\n{task.guide}".strip()  # there, units share its cache
        return await context.ask(system, prompt, _answers(task, context), prd_tools(task, context))

    async def run_change(self, task: RepairTask, context: Context) -> Record:
        return await repair(task, context)


def _answers(task: SuiteTask, context: Context) -> list[type[Record]]:
    """Leaves Done out for a change, since only a contract's criteria can be part of a test's name."""
    return [answer for answer in context.answers if task.brief or answer is not Done]
