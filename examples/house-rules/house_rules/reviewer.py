"""A second reviewer, with a prompt of its own, that looks only at security."""

from pathlib import Path

from devloop.api import Context, Record, Reviewer, ReviewTask, hookimpl


class SecurityReviewer:
    name = "security-reviewer"
    prompts = Path(__file__).parent / "prompts"

    async def run(self, task: ReviewTask, context: Context) -> Record:
        system = context.prompt("security-reviewer/system")
        return await context.ask(system, context.prompt("reviewer/examine", task=task), context.answers)


@hookimpl
def devloop_reviewers() -> list[Reviewer]:
    return [SecurityReviewer()]
