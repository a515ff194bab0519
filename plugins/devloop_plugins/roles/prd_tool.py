"""A Coder's or a Tester's prompt leaves out what the contract repeats of the PRD. This tool gives it on request."""

from devloop.api import Context, Prd, Record, Tool


class _Nothing(Record):
    pass


def prd_tool(prd: Prd, context: Context) -> Tool:
    async def read(_: _Nothing) -> str:
        return context.prompt("shared/prd", prd=prd)

    return Tool("read_prd", "The whole PRD.", _Nothing, read)
