"""The Coder makes one attempt at one unit."""

from devloop.api import Blame, CodeTask, Context, Dispute, Done, Record, RepairTask, RoleName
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
        offered: dict[type[Record], bool] = {Done: True, Dispute: task.may_dispute, Blame: task.may_blame}
        answers = [answer for answer, allowed in offered.items() if allowed]
        await context.plan(_STEPS[task.mode])
        prompt = context.prompt(f"coder/{task.mode}", task=task)
        return await context.ask(context.prompt("coder/system"), prompt, answers, prd_tools(task, context))

    async def run_change(self, task: RepairTask, context: Context) -> Record:
        return await repair(task, context)
