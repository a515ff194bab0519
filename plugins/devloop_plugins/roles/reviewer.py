"""The Reviewer tries to break a green version, and must show each break with a command."""

from devloop.api import Context, Record, ReviewTask, RoleName


class CodeReviewer:
    name: RoleName = "reviewer"
    prompts = None

    async def run(self, task: ReviewTask, context: Context) -> Record:
        await context.plan("Look for what the tests miss")
        prompt = context.prompt("reviewer/examine", task=task)
        return await context.ask(context.prompt("reviewer/system"), prompt, context.answers)
