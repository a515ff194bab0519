"""Gives a Coder or a Tester the whole PRD on request. Their prompts leave out what the contract repeats of it."""

from devloop.api import CodeTask, Context, Record, SuiteTask, Tool


class _Nothing(Record):
    pass


def prd_tools(task: CodeTask | SuiteTask, context: Context) -> list[Tool]:
    """Returns the tool, or none for a change, whose prompt holds all of its plan."""

    async def read(_: _Nothing) -> str:
        return context.prompt("shared/prd", prd=task.prd, was_abridged=bool(task.abridged_requirement))

    return [Tool("read_prd", "The whole PRD.", _Nothing, read)] if task.brief else []
