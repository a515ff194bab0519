from datetime import UTC, datetime

from devloop.api import Bug, Invocation, Message, Snapshot
from devloop.comments.parser import parse_comment
from devloop.records.state.progress import Progress
from devloop.records.state.project import Project
from devloop.records.state.units import Units
from devloop_plugins.commands import devloop_commands

NOW = datetime(2026, 3, 1, tzinfo=UTC)
COMMANDS = devloop_commands()
FIRST, SECOND = "bug-20260301-0001-aaaa", "bug-20260301-0002-bbbb"


def snapshot(**project):
    fields = {"id": "p-abc123", "company_id": "local", "name": "Links", "mode": "sandbox", "root_path": "links"}
    bug = {"discovered_at": NOW, "source": "human", "title": "Gives 500", "detail": "", "affected_units": []}
    return Snapshot(
        project=Project(**fields, owner="ada", created_at=NOW, updated_at=NOW, **project),
        units=Units(project_id="p-abc123"),
        progress=Progress(),
        bugs={bug_id: Bug(id=bug_id, **bug) for bug_id in (FIRST, SECOND)},
    )


async def say(text, state=None, bug_id=None, commands=COMMANDS):
    """The action of the one command in a comment."""
    [(command, arguments)] = parse_comment(text, commands).calls
    message = Message(id="m1", kind="comment", author="ada", text=text, at=NOW, bug_id=bug_id)
    return await command.run(Invocation(arguments, message, state or snapshot(), commands))
