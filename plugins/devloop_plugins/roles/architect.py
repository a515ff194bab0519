"""The Architect turns the PRD into units, contracts and integration cases."""

from devloop.api import Context, DesignTask, Record, RoleName, SplitTask

_STEPS = {
    "generate": "Design the units, their contracts and the cases",
    "revise": "Bring the design up to the new PRD",
    "patch": "Patch the design after triage",
    "reproduce": "Write a case for the reported bug",
    "vary": "Give the repaired cases other inputs",
}


class Architect:
    name: RoleName = "architect"

    async def run(self, task: DesignTask, context: Context) -> Record:
        await context.plan(_STEPS[task.mode])
        design = task.sdd.design if task.sdd else None
        stacks = [context.stacks[design.unit(design.entry).stack]] if design else context.stacks.values()
        system = context.prompt("architect/system", stacks=stacks, design=design)
        return await context.ask(system, context.prompt(f"architect/{task.mode}", task=task), context.answers)

    async def run_change(self, task: SplitTask, context: Context) -> Record:
        await context.plan("Split the change into units")
        prompt = context.prompt("change/architect/split", task=task)
        return await context.ask(context.prompt("change/architect/system"), prompt, context.answers)
