"""Gives a Coder or a Tester the whole PRD on request. Their prompts leave out what the contract repeats of it."""

from devloop.api import Context, Prd, Record, Tool


class _Nothing(Record):
    pass


def prd_tool(prd: Prd, context: Context) -> Tool:
    async def read(_: _Nothing) -> str:
        return context.prompt("shared/prd", prd=prd)

    return Tool("read_prd", "The whole PRD.", _Nothing, read)
