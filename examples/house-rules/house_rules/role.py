"""A role: a PM that never stops to ask, and assumes instead."""

from devloop.api import Context, NoChange, PrdDraft, PrdRevision, PrdTask, Record, Role, RoleName, hookimpl

RULE = "Nobody can answer a question. Choose what most users would want, and list it as an assumption."


class DecisivePm:
    name: RoleName = "pm"

    async def run(self, task: PrdTask, context: Context) -> Record:
        answers: list[type[Record]] = [PrdRevision, NoChange] if task.prd else [PrdDraft]
        system = f"{context.prompt('pm/system')}\n\n{RULE}"
        return await context.ask(system, context.prompt(f"pm/{task.mode}", task=task), answers)


@hookimpl
def devloop_roles() -> list[Role[PrdTask]]:
    return [DecisivePm()]
