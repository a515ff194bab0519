"""The operator starts a project in a repository."""

import pytest

from devloop.records.errors import UsageError
from devloop.records.state.project import NewProject, Origin

REQUEST = NewProject(text="A shop.\n\nIt sells hats.", owner="operator", origin=Origin(kind="api", key="api:1"))


async def test_a_repeat_opens_no_second_issue_and_a_refusal_none_at_all(site, repo, held_build):
    start, name = site.bot.operator.start, f"{repo.owner}/{repo.name}"
    for wrong, request, cause in [
        ("shop", REQUEST, "owner/name"),
        (f"https://elsewhere.invalid/{name}", REQUEST, "on this GitHub"),
        (name, REQUEST.but(text="x" * 70_000), "65,536"),
    ]:
        with pytest.raises(UsageError, match=cause):
            await start(wrong, request)

    first, again = await start(name, REQUEST), await start(name, REQUEST)

    [issue] = repo.issues
    assert (issue.title, first.is_new, again.id, await site.project_id(issue)) == ("A shop.", True, first.id, first.id)
