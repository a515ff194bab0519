"""The Coder makes one attempt at one unit."""

from devloop.api import (
    Blame,
    CodeTask,
    Context,
    Dispute,
    Done,
    Implemented,
    ImplementTask,
    Record,
    RepairTask,
    RoleName,
)
from devloop_plugins.roles.prd_tool import prd_tool
from devloop_plugins.roles.repair import repair

_STEPS = {
    "implement": "Write the code",
    "retry": "Fix what failed",
    "revise": "Bring the code up to the new contract",
    "repair": "Fix what triage found",
    "change": "Make the change",
    "fix": "Fix what failed",
}


class Coder:
    name: RoleName = "coder"

    async def run(self, task: CodeTask, context: Context) -> Record:
        offered: dict[type[Record], bool] = {Done: True, Dispute: task.may_dispute, Blame: task.may_blame}
        answers = [answer for answer, allowed in offered.items() if allowed]
        await context.plan(_STEPS[task.mode])
        prompt = context.prompt(f"coder/{task.mode}", task=task)
        return await context.ask(context.prompt("coder/system"), prompt, answers, [prd_tool(task.prd, context)])

    async def run_change(self, task: ImplementTask | RepairTask, context: Context) -> Record:
        if isinstance(task, RepairTask):
            return await repair(task, context)
        offered: dict[type[Record], bool] = {Implemented: True, Dispute: task.may_dispute, Blame: task.may_blame}
        answers = [answer for answer, allowed in offered.items() if allowed]
        await context.plan(_STEPS[task.mode])
        prompt = context.prompt(f"change/coder/{task.mode}", task=task)
        return await context.ask(context.prompt("change/coder/system"), prompt, answers)
