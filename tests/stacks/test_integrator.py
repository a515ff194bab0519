from dataclasses import dataclass, field

import pytest

from devloop.api import AgentTimeout, Build, IntegrationTask
from devloop_plugins.roles.integrator import Integrator
from tests.stacks.examples import COUNT_COMMAND, NOTES_SERVICE, STACK, case, design, release_files, unit

SERVICE = unit("notes-be", "service")
ADD = {"call": "POST /notes", "body": {"title": "a b/c", "tags": [7]}}


@dataclass
class Context:
    run_job: object
    stacks: dict = field(default_factory=lambda: {"python": STACK})
    steps: list = field(default_factory=list)

    async def plan(self, *steps):
        self.steps = list(steps)

    async def next_step(self):
        self.steps.pop(0)


async def build(entry, source, *cases):
    plan = design(entry, cases=list(cases))
    files = await release_files(plan, {entry.id: source})
    return Build(design=plan, packages={"python": await STACK.resolve(plan)}, files=files, commit="c")


async def play(sandbox, new, previous=None, timeout_s=120):
    task = IntegrationTask(build=new, cases=new.design.cases, previous=previous, timeout_s=timeout_s)
    return await Integrator().run(task, Context(sandbox.run_job))


async def test_each_case_starts_on_empty_data_and_placeholders_are_filled(either_sandbox):
    echo = {
        "call": "POST /echo/{{step1.title}}",
        "body": {"id": "{{step2.0.id}}", "text": "#{{step1.tags.0}} {{7*7}}"},
        "headers": {"X-Id": "{{step1.id}}"},
        "expect": {"status": 200, "json": {"tags": "{{ step1.tags }}"}},
    }
    cases = [case("fills", ADD, "GET /notes", echo), case("empty", "GET /notes", "GET /nothing", "DELETE /notes")]
    playback = await play(either_sandbox, await build(SERVICE, NOTES_SERVICE, *cases))
    seen = playback.cases[0].steps[2]
    assert seen.call == "POST /echo/a%20b%2Fc"
    assert seen.body["body"] == '{"id": 1, "text": "#7 {{7*7}}"}'
    assert (seen.body["headers"]["X-Id"], seen.body["headers"]["Cookie"]) == ("1", "seen=yes")
    assert seen.expect.json_ == {"tags": [7]}
    observed = [(step.status, step.body) for step in playback.cases[1].steps]
    assert observed == [(200, []), (404, {"error": "not found"}), (204, "")]
    assert playback.on_old_data is None


async def test_a_case_ends_at_a_step_that_cannot_be_played(sandbox):
    cases = [case("unfilled", ADD, "GET /{{step1.nope}}", ADD), case("dropped", "GET /boom", ADD)]
    unfilled, dropped = (await play(sandbox, await build(SERVICE, NOTES_SERVICE, *cases))).cases
    assert [step.status for step in unfilled.steps] == [201, None]
    assert "has no 'nope'" in unfilled.steps[1].error
    assert [step.status for step in dropped.steps] == [None]
    assert "the handler blew up" in dropped.log


async def test_a_release_that_does_not_start_gives_its_log(sandbox):
    playback = await play(sandbox, await build(SERVICE, "import missing_thing", case("a", ADD), case("b", ADD)))
    assert [(played.id, played.steps) for played in playback.cases] == [("a", []), ("b", [])]
    assert "No module named 'missing_thing'" in playback.cases[1].log


async def test_command_steps_share_files_and_data_within_their_case_only(either_sandbox):
    cases = [
        case("runs", "$ echo a b > in.txt", "$ ./run in.txt", '$ cat "$DATA_DIR/history"', "$ ./run"),
        case("fresh", '$ ls in.txt "$DATA_DIR"/*', "$ python -c 'import count_be'", "$ python -c 'import pytest'"),
    ]
    runs, fresh = (await play(either_sandbox, await build(unit("count-be", "command"), COUNT_COMMAND, *cases))).cases
    assert [(step.status, step.body) for step in runs.steps] == [(0, ""), (0, "2\n"), (0, "in.txt\n"), (1, "")]
    assert fresh.steps[0].body == ""
    assert "name a file" in fresh.log
    assert "No module named 'pytest'" in fresh.log


async def test_a_value_stays_text_in_a_command(sandbox):
    text = """it's "$(echo x)" `y`; z"""
    show = """$ printf '%s\\n' {{step1.text}} "<{{step1.text}}>" '<{{step1.text}}>'"""
    steps = case("quotes", {"call": "$ cat", "body": {"text": text}}, show)
    [played] = (await play(sandbox, await build(unit("plain-be"), "", steps))).cases
    assert played.steps[1].body.splitlines() == [text, f"<{text}>", f"<{text}>"]


async def test_new_cases_are_also_played_on_copies_of_what_the_last_release_stored(sandbox):
    old = await build(SERVICE, NOTES_SERVICE, case("one", ADD), case("two", ADD))
    playback = await play(sandbox, await build(SERVICE, NOTES_SERVICE, case("a", ADD), case("b", ADD)), old)
    assert [played.steps[0].body["id"] for played in playback.cases] == [1, 1]
    assert [played.steps[0].body["id"] for played in playback.on_old_data] == [3, 3]


async def test_a_last_release_that_stored_nothing_leaves_nothing_to_play(sandbox):
    reads = await build(SERVICE, NOTES_SERVICE, case("reads", "GET /notes"))
    assert (await play(sandbox, reads, reads)).on_old_data is None


async def test_running_out_of_time_is_a_timeout(sandbox):
    with pytest.raises(AgentTimeout):
        await play(sandbox, await build(unit("plain-be"), "", case("slow", "$ sleep 999")), timeout_s=1)
