"""The PM turns a person's words into the PRD."""

from devloop.api import (
    Answer,
    Context,
    Decline,
    NoChange,
    Plan,
    PlanRevision,
    PlanTask,
    PrdDraft,
    PrdRevision,
    PrdTask,
    Question,
    Record,
    RoleName,
    ThreadAnswers,
)


class ProductManager:
    name: RoleName = "pm"

    async def run(self, task: PrdTask, context: Context) -> Record:
        answers: list[type[Record]] = [PrdRevision, NoChange, Question] if task.prd else [PrdDraft, Question]
        if not (task.prd or task.must_build):
            answers += [Answer, Decline]
        await context.plan("Weigh the feedback" if task.prd else "Write the PRD")
        return await context.ask(context.prompt("pm/system"), context.prompt(f"pm/{task.mode}", task=task), answers)

    async def run_change(self, task: PlanTask, context: Context) -> Record:
        answers: list[type[Record]] = [PlanRevision, NoChange, Question] if task.plan else [Plan, Question]
        if not (task.plan or task.must_build):
            answers += [Answer, Decline]
        if task.mode == "threads":
            answers = [ThreadAnswers]
        await context.plan("Weigh the feedback" if task.plan else "Plan the change")
        prompt = context.prompt(f"change/pm/{task.mode}", task=task)
        return await context.ask(context.prompt("change/pm/system"), prompt, answers)
