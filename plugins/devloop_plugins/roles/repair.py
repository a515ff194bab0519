"""Asks for one repair to an open pull request, which a Coder and a Tester make in the same way."""

from devloop.api import Context, Record, RepairTask

_STEPS = {"resolve": "Resolve the conflict with the base", "fix_ci": "Fix what failed in CI"}


async def repair(task: RepairTask, context: Context) -> Record:
    await context.plan(_STEPS[task.mode])
    system, prompt = (context.prompt(f"change/repair/{name}", task=task) for name in ("system", "task"))
    return await context.ask(system, prompt, context.answers)
