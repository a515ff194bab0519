"""The Coder makes one attempt at one unit."""

from devloop.api import CodeTask, Context, Record, RepairTask, RoleName
from devloop_plugins.roles.prd_tool import prd_tools
from devloop_plugins.roles.repair import repair

_STEPS = {
    "implement": "Write the code",
    "retry": "Fix what failed",
    "revise": "Bring the code up to date",
    "repair": "Fix what triage found",
}


class Coder:
    name: RoleName = "coder"

    async def run(self, task: CodeTask, context: Context) -> Record:
        await context.plan(_STEPS[task.mode])
        prompt = context.prompt(f"coder/{task.mode}", task=task.but(guide=""))
        system = f"{context.prompt('coder/system')}\n\n{task.guide}".strip()  # there, units share its cache
        return await context.ask(system, prompt, context.answers, prd_tools(task, context))

    async def run_change(self, task: RepairTask, context: Context) -> Record:
        return await repair(task, context)
