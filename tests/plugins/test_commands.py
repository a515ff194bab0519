from dataclasses import replace
from pathlib import Path

import pytest

from devloop.api import (
    Abandon,
    Approve,
    CloseBug,
    Notice,
    Pause,
    ReportBug,
    Resume,
    SetBudget,
    SignOff,
    Suggestion,
    Usage,
    UsageError,
    digest,
)
from devloop.comments.parser import parse_comment
from devloop.records.roles.agent_state import AgentState
from devloop.records.state.progress import Progress
from devloop.records.state.units import Unit, Units
from tests.support.commands import COMMANDS, FIRST, NOW, SECOND, say, snapshot

RECIPE = {"environments": [{"test": "pytest"}], "source": "rules"}


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("/pause", Pause()),
        ("/abandon", Abandon()),
        ("/sign-off", SignOff()),
        ("/approve", Approve()),
        ("/resume", Resume()),
        ("/resume `Links-DB`", Resume(target="links-db")),
        ("/resume coder@links-db reset-hard", Resume(target="coder@links-db", choice="reset_hard")),
        ("/resume abort pm", Resume(target="pm", choice="abort")),
        ("/resume restart fresh", Resume(choice="restart_fresh")),
        ("/bug It hangs.\nTwice.", ReportBug(text="It hangs.\nTwice.")),
        (f"/wontfix `{FIRST}`: rare", CloseBug(bug_id=FIRST, status="wontfix", note="rare")),
        (
            f"/duplicate {SECOND} of {FIRST} same",
            CloseBug(bug_id=SECOND, status="duplicate", note="same", duplicate_of=FIRST),
        ),
    ],
)
async def test_a_command_becomes_an_action(text, action):
    assert await say(text) == action


async def test_on_a_bug_s_own_thread_the_bug_need_not_be_named():
    assert (await say("/wontfix bug-free enough", bug_id=FIRST)).bug_id == FIRST
    assert (await say(f"/wontfix {SECOND} rare", bug_id=FIRST)).bug_id == SECOND
    closed = await say(f"/duplicate {SECOND} same", bug_id=FIRST)
    assert (closed.bug_id, closed.duplicate_of) == (FIRST, SECOND)


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        ("tokens 8M", "token_budget", 8_000_000),
        ("Tokens to 1.5 million", "token_budget", 1_500_000),
        ("token_budget=8,000,000", "token_budget", 8_000_000),
        ("tokens 8.000.000", "token_budget", 8_000_000),
        ("tokens 8 000 000", "token_budget", 8_000_000),
        ("tokens ５００ｋ", "token_budget", 500_000),
        ("retries 8", "retry_budget", 8),
        ("l2-budget 5", "l2_budget", 5),
        ("rounds: 5", "l2_budget", 5),
        ("agent time 20m", "agent_wallclock_ms", 1_200_000),
        ("agent-time 1.5 hours", "agent_wallclock_ms", 5_400_000),
        ("agent_wallclock_ms 900,000", "agent_wallclock_ms", 900_000),
        ("agent time 1 hour 30 minutes", "agent_wallclock_ms", 5_400_000),
        ("agent time to 1 hour, and 30 mins please", "agent_wallclock_ms", 5_400_000),
        ("agent time 1h30m", "agent_wallclock_ms", 5_400_000),
        ("agent time 90 min", "agent_wallclock_ms", 5_400_000),
        ("agent time 1 hr\n30 minutes", "agent_wallclock_ms", 5_400_000),
        ("tokens\n\n8M", "token_budget", 8_000_000),
        ("integrator time 2 min 30 s", "integrator_wallclock_ms", 150_000),
        ("integrator time 90s", "integrator_wallclock_ms", 90_000),
    ],
)
async def test_a_budget_is_set_in_the_forms_that_people_write(words, name, value):
    assert await say(f"/budget {words}") == SetBudget(name=name, value=value)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        *(
            (f"/budget tokens {amount}", "8M, 1.5M, 500k or 8,000,000")
            for amount in ["", "many", "0", "-5", "+2M", ".5M", "1,5M", "1,500k", "8.000", "90s", "1e9", "9" * 5000]
        ),
        ("/budget retries 2.5", "whole number"),
        *(
            (f"/budget agent time {time}", "with its unit")
            for time in ["20", "1:30", "1h30", "1,5 h", "30m 1h", "5m 5m", "0s", "-5m", "an hour and a half", "一小时"]
        ),
        ("/budget 8M", "tokens, retries, rounds, agent time, integrator time"),
        ("/resume api afresh", "restart_fresh"),
        ("/bug", "what went wrong"),
        (f"/wontfix {FIRST}", "note is needed"),
        ("/wontfix rare", "Which bug"),
        ("/wontfix #12 rare", "#12 is not one of this project's bugs"),
        (f"/duplicate {FIRST} #12 same", "#12 is not one of this project's bugs"),
        (f"/duplicate {FIRST} same", "Name the original"),
        (f"/duplicate {FIRST} {FIRST} same", "itself"),
        (f"/duplicate {FIRST} {SECOND}", "note is needed"),
    ],
    ids=lambda text: text[:30],
)
async def test_a_mistake_is_answered_with_the_fix(text, advice):
    with pytest.raises(UsageError, match=advice):
        await say(text)


@pytest.mark.parametrize(
    "text",
    [
        "/budget agent time about an hour and a half, or so",
        "/budget tokens 8M because the design is larger than I thought",
        "/budget tokens 八百万",
        "/budget should be 8M",
        "/budget needs more tokens",
        "/budgte agent time 1 hour 30 minutes",
        "/budgte tokens\n8M",
        "/budget=8M",
        "/budget/tokens 8M",
        "/ budget tokens 8M",
        "\\budget tokens 8M",
        "`/budget tokens 8M`",
    ],
)
def test_a_mistyped_budget_gets_an_answer_and_is_no_feedback(text):
    comment = parse_comment(text, COMMANDS)
    assert comment.feedback == ""
    assert [command.name for command, _ in comment.calls] + [meant.name for _, meant in comment.near_misses] == [
        "budget"
    ]


@pytest.mark.parametrize(
    ("text", "feedback"),
    [
        ("/budget should return the total for 12 months", None),
        ("/budget returns 500", None),
        ("/budgets page crashes when I add a category", None),
        ("`/budget`", None),
        ("30 minutes", None),
        ("/budget tokens 8M\nLinks expire after 30 minutes.", "Links expire after 30 minutes."),
    ],
)
def test_words_about_the_software_stay_feedback(text, feedback):
    assert parse_comment(text, COMMANDS).feedback == (feedback or text)


async def test_the_budgets_are_listed_in_a_form_that_can_be_typed_back():
    state = snapshot(integrator_wallclock_ms=90_000, token_used=1234)
    *budgets, used = (await say("/budget", state)).notice.lines
    assert used.startswith("1,234 tokens")
    assert len(budgets) == 6
    for label, _, rest in (line.partition(": ") for line in budgets):
        action = await say(f"/budget {label} {rest.split()[0]}")
        assert action.value == getattr(state.project, action.name)


async def test_start_says_that_the_project_has_started():
    assert "already started" in (await say("/start")).notice.headline


async def test_help_lists_a_plugin_s_command_too():
    deploy = replace(COMMANDS[0], name="deploy", usage="/deploy", help="Deploy it")
    suggestions = (await say("/help", commands=[*COMMANDS, deploy])).notice.suggestions
    assert suggestions[-1] == Suggestion(type="/deploy", effect="Deploy it")
    assert len(suggestions) == len(COMMANDS) + 1


async def test_status_says_why_it_stopped_and_what_was_spent():
    usage = {
        "pm": Usage(requests=1, input_tokens=1000, unpriced_requests=1, estimated_requests=1),
        "coder@api-be": Usage(requests=2, input_tokens=3000, output_tokens=500, cost_usd=0.5),
        "tester@api-be": Usage(requests=1, input_tokens=2000, cost_usd=0.25),
    }
    way_out = [Suggestion(type="/resume api", effect="Try again")]
    unit = Unit(
        id="api-be", type="be", depends_on=[], contract_hash=digest(""), status="blocked", retries=5, reason="test_red"
    )
    call = {"call_id": "c", "last_input_ref": "in", "started_at": NOW, "updated_at": NOW}
    state = snapshot(status="blocked", blocked_reason="unit_blocked", token_used=6500, usage=usage).but(
        progress=Progress(stop=Notice(kind="blocked", headline="Stopped: api is blocked.", suggestions=way_out)),
        units=Units(project_id="p-abc123", units=[unit]),
        agents={"coder@db": AgentState(agent="coder", unit_id="db", mode="implement", status="running", **call)},
    )
    notice = (await say("/status", state)).notice
    assert (notice.headline, notice.suggestions) == ("Links is blocked.", way_out)
    assert notice.lines == [
        "Stopped: api is blocked.",
        "At work: Coder of db",
        "Unit api-be: blocked, attempt 5 of 5 (test_red)",
        "Bugs: 2 unresolved of 2",
        f"{FIRST} (open): Gives 500",
        f"{SECOND} (open): Gives 500",
        "Tokens: 6,500 of 5,000,000 (at least $0.75 of $20.00); 1 of 4 requests estimated",
        "By role: pm 1,000 (cost unknown); coder 3,500 ($0.50); tester 2,000 ($0.25)",
        "By unit: api-be 5,500 ($0.75)",
    ]


@pytest.mark.parametrize("base", [None, {"branch": "main", "commit": "0" * 40, "recipe": RECIPE, "baseline": {}}])
@pytest.mark.parametrize("is_new", [True, False])
async def test_status_speaks_of_a_repository_only_for_a_change_to_one(is_new, base):
    state = snapshot(status="running", is_new=is_new).but(change={"base": base})

    lines = (await say("/status", state)).notice.lines

    assert lines[0].startswith("A change to main" if base else "Fetching the repository") != is_new


def test_every_command_is_documented():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
    assert [command.usage for command in COMMANDS if f"| `{command.usage}` |" not in manual] == []
