"""`POST …/commands`, which the dashboard's controls use."""

import pytest

from tests.engine.parts import Held
from tests.web.support import PROJECTS


async def give(api, project, name, arguments="", status=202, **more):
    return await api.post(
        f"{PROJECTS}/{project.id}/commands", status, json={"name": name, "arguments": arguments, **more}
    )


async def test_a_budget_s_value_is_never_feedback_or_another_command(api, past):
    before = past.state.project
    for value in ["should return JSON", "8M\n/abandon", "8M\n\nAdd paging.", "```", "八百万", "8M /sign-off", " "]:
        await give(api, past, "budget", f"tokens {value}")
        assert "write a number such as 8M" in (await past.rest()).told

    assert (past.outcome, past.state.project.token_budget) == ("shipped", before.token_budget)
    assert past.state.project.token_used == before.token_used


async def test_a_bug_s_text_is_kept_whole(api, past, script):
    script["architect"] = Held()
    texts = ["It hangs on:\n/abandon", "/pause", "Open\n/bug twice\n/budget tokens 1", "```\n<!-- it", "should be 404"]
    for text in texts:
        await give(api, past, "bug", text)
    await past.until(lambda: past.state.progress.messages_read == len(past.folder.messages()))

    state = past.state
    assert [state.bugs[bug].detail for bug in state.progress.reports] == texts
    assert (past.outcome, state.progress.feedback) == ("running", [])


async def test_a_command_acts_only_on_what_was_seen(api, past):
    seen = {"status": "shipped", "shipped_tag": "shipped-v2-2"}
    for change in [{"shipped_tag": "shipped-v1-1"}, {"status": "running"}, {"stop_id": 1}]:
        await give(api, past, "sign-off", seen=seen | change)
        assert "has moved on" in (await past.rest()).told
    assert past.outcome == "shipped"

    await give(api, past, "sign-off", seen=seen)
    assert (await past.rest()).outcome == "shipped-final"


@pytest.mark.parametrize(
    ("name", "arguments", "field"),
    [("puase", "", "name"), ("abandon", "not yet", "arguments"), ("bug", "a\0b", "arguments")],
)
async def test_a_command_that_cannot_be_meant_is_refused(api, past, name, arguments, field):
    refusal = await give(api, past, name, arguments, 400)
    assert [problem["field"] for problem in refusal["fields"]] == [field]
