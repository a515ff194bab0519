"""The PM turns a person's words into the PRD."""

from devloop.api import Answer, Context, Decline, NoChange, PrdDraft, PrdRevision, PrdTask, Question, Record, RoleName


class ProductManager:
    name: RoleName = "pm"

    async def run(self, task: PrdTask, context: Context) -> Record:
        answers: list[type[Record]] = [PrdRevision, NoChange, Question] if task.prd else [PrdDraft, Question]
        if not (task.prd or task.must_build):
            answers += [Answer, Decline]
        await context.plan("Weigh the feedback" if task.prd else "Write the PRD")
        return await context.ask(context.prompt("pm/system"), context.prompt(f"pm/{task.mode}", task=task), answers)
