"""What a build shows of itself: events, the five tools, to-do lists and memory."""

from devloop.records.roles.agent_state import Todolist
from devloop.testing import greeter
from devloop.testing.scripted import ToolCall, reply
from tests.engine.parts import Held, requests, with_plugin, wrong
from tests.support import words
from tests.support.words import UNIT, codes

# The others come only with a stop, and are checked with it.
EVENTS = {
    "prd.updated": "rev changeSummary",
    "sdd.updated": "rev mode",
    "unit.state": "unit_id from to retries",
    "agent.started": "agent unit_id call_id",
    "agent.stream": "agent unit_id chunk",
    "agent.todolist": "agent items",
    "agent.step": "agent current_step total_steps",
    "agent.done": "agent call_id",
    "agent.error": "agent code message",
    "integration.result": "ok failures",
    "triage.result": "category confidence affected_units",
    "human_intervention_needed": "reason suggestion",
    "bug.opened": "bug_id",
    "bug.transitioned": "bug_id from to",
    "bug.fixed": "bug_id",
    "bug.verified": "bug_id",
    "git.committed": "sha kind summary",
    "git.tagged": "tag sha",
    "project.shipped": "final_rev",
}
FIVE_TOOLS = {"record_memory", "write_todolist", "update_todo_item", "update_runtime_state", "timeline_append"}


def tool(name, **arguments):
    return ToolCall(name, arguments)


class FailingListener:
    name = "failing"

    async def on_event(self, event):
        raise RuntimeError("a plugin's bug")


@with_plugin(listeners=[FailingListener()])
async def test_every_event_has_its_fields_and_is_on_disk_before_anyone_hears_it(
    build, engine, script, model, integrator
):
    heard, stored_first = [], []
    engine.subscribe(lambda _: 1 / 0)
    engine.subscribe(heard.append)
    engine.subscribe(
        lambda event: stored_first.append(event in engine.data.folder(event.project_id).events(event.id - 1))
    )
    script["coder/implement"] = reply(text="No code.")
    script["bug-triager"] = words.diagnosis("spec_ambiguous")
    integrator.mishaps = [wrong]

    project = await (await build()).say("/resume")

    for name, fields in EVENTS.items():
        assert project.events(name), name
        assert all(set(fields.split()) <= set(data) for data in project.events(name)), name
    assert (heard, all(stored_first)) == (project.folder.events(), True)
    assert [e["sha"] for e in project.events("git.committed")] == project.git("rev-list", "--reverse", "HEAD").split()
    assert max(map(len, (project.root / "timeline.ndjson").read_bytes().splitlines())) <= 1024
    offered = {request.call.mode: FIVE_TOOLS & set(request.tools) for request in model.requests}
    assert offered["init"] == offered["generate"] == offered["implement"] == offered["write"] == set()
    assert offered["retry"] == FIVE_TOOLS


async def test_an_agent_keeps_its_to_do_list_and_a_retry_starts_a_new_one(start, script, model):
    red, retry = Held(codes(word="'no'")), Held(codes())
    script["coder"] = [
        reply(
            tool("write_todolist", items=["Read", "Write", "Check", "Tidy"]),
            tool("update_todo_item", id="step-001", status="done", output_ref="notes.md"),
            tool("update_todo_item", id="step-009", status="done"),
            tool("update_runtime_state", current_step=9),
            tool("update_runtime_state", current_step=2),
            tool("timeline_append", kind="decision", summary="长" * 2000, ref="unit/word-be"),
        ),
        red,
        retry,
    ]
    project, path = await start(), f"agent-state/coder@{UNIT}-todo.json"
    await project.until(lambda: red.asked)

    todolist, agent = project.folder.read(path, Todolist), project.state.agents[f"coder@{UNIT}"]
    assert [item.status for item in todolist.items] == ["done", "doing", "todo", "todo"]
    assert (todolist.current, todolist.progress_pct, todolist.items[0].output_ref) == ("step-002", 25, "notes.md")
    assert (todolist.call_id, agent.label) == (agent.call_id, f"Coder of {UNIT} at step 3/4")
    assert all(text in requests(model, "coder")[1].latest for text in ("no item step-009", "has 4 steps"))
    [note] = [entry for entry in project.folder.timeline() if entry.kind == "decision"]
    assert (note.source, note.ref, len(note.to_line()) <= 1024) == ("coder", "unit/word-be", True)

    red.let_go()
    await project.until(lambda: retry.asked)
    assert [item.description for item in project.folder.read(path, Todolist).items] == ["Fix what failed"]
    retry.let_go()
    await project.rest()
    assert project.folder.read(path, Todolist).progress_pct == 100


async def test_what_a_role_records_is_in_its_system_prompt_in_the_next_project(build, script, model, engine):
    lesson = tool("record_memory", topic="House style", content="Titles are short.", relevance=0.9)
    script["pm/init"] = [reply(lesson), greeter.PRD]

    await build(require_approval=True)
    await build(require_approval=True)

    remembering = [request for request in model.requests if "## Memory" in request.system]
    assert remembering == [requests(model, "pm")[-1]]
    assert "Titles are short." in remembering[0].system
    assert "hits: 1" in (engine.data.company("local") / "memory/devloop/pm/house-style.md").read_text()
