"""A command: `/double` doubles the token budget."""

from devloop.api import Action, Command, Invocation, SetBudget, hookimpl


async def double(invocation: Invocation) -> Action:
    return SetBudget(name="token_budget", value=2 * invocation.snapshot.project.token_budget)


@hookimpl
def devloop_commands() -> list[Command]:
    return [Command("double", "/double", "Double the token budget", double)]
