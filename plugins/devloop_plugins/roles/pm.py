"""The PM turns a person's words into the PRD."""

from devloop.api import Context, PlanTask, PrdTask, Record, RoleName


class ProductManager:
    name: RoleName = "pm"

    async def run(self, task: PrdTask, context: Context) -> Record:
        await context.plan("Weigh the feedback" if task.prd else "Write the PRD")
        return await context.ask(
            context.prompt("pm/system"), context.prompt(f"pm/{task.mode}", task=task), context.answers
        )

    async def run_change(self, task: PlanTask, context: Context) -> Record:
        await context.plan("Weigh the feedback" if task.plan else "Plan the change")
        prompt = context.prompt(f"change/pm/{task.mode}", task=task)
        return await context.ask(context.prompt("change/pm/system"), prompt, context.answers)
