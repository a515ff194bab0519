"""People's commits, as a publisher hands them to the engine."""

import subprocess
import uuid
from datetime import UTC, datetime

import pytest

from devloop.records.messages import Message
from devloop.records.shipment import Shipment
from devloop.store.merges import is_for_people
from devloop.testing import greeter
from devloop.testing.scripted import ToolCall, reply
from tests.engine.parts import Held, requests
from tests.support import words
from tests.support.words import UNIT, codes

CODE = f"units/{UNIT}/code/word_be.py"
TESTS = f"units/{UNIT}/tests/test_word.py"


class Person:
    """Works in a clone, which stays at the commit that it was made from."""

    def __init__(self, project, folder):
        self._project, self.folder = project, folder
        project.git("clone", "--quiet", ".", str(folder))

    def commit(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(text)
        self.git("add", "--force", ".")
        self.git("commit", "--message", "Mine")
        return self.message()

    def git(self, *args):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
        subprocess.run(["git", *identity, *args], cwd=self.folder, check=True, capture_output=True)

    def message(self):
        self._project.git("fetch", "--quiet", str(self.folder), "+main:refs/incoming/ann")
        commit = self._project.git("rev-parse", "refs/incoming/ann").strip()
        return Message(
            id=uuid.uuid4().hex, kind="merge", author="ann", text="Mine", at=datetime.now(UTC), commit=commit
        )


async def hand_in(project, message):
    await project.engine.send(project.id, message)
    return await project.rest()


async def test_a_clean_commit_is_merged_tested_and_shipped_with_no_model_call(build, model, tmp_path):
    project = await build()
    asked, tests = len(model.requests), words.suite(weak="True")
    message = Person(project, tmp_path / "ann").commit(
        {CODE: words.source(preamble="# Mine"), TESTS: tests, "LICENSE": "x"}
    )

    await hand_in(project, message)

    assert (project.outcome, project.tags, len(model.requests)) == ("shipped", ["shipped-v1-1", "shipped-v1-2"], asked)
    assert message.commit in project.git("rev-list", "shipped-v1-2")
    assert project.git("show", f"shipped-v1-2:{CODE}").startswith("# Mine")
    shipment = project.folder.read("history/releases/shipped-v1-2.json", Shipment)
    assert shipment.previous_tag == "shipped-v1-1"
    assert shipment.units[0].unproven == ["test_word.py::test_weak"]
    assert shipment.units[0].by_criterion == {"AC1": ["test_word.py::test_ac1_says"]}


async def test_a_commit_that_breaks_a_test_is_repaired_from_the_persons_code(build, model, tmp_path):
    project = await build()

    await hand_in(project, Person(project, tmp_path / "ann").commit({CODE: words.source("'oops'", preamble="# Mine")}))

    assert (project.outcome, project.calls("coder")[-1]) == ("shipped", ("retry", UNIT))
    assert "# Mine" in requests(model, "coder")[-1].prompt


async def test_a_conflict_names_its_files_and_undoing_it_is_the_way_out(build, script, tmp_path):
    project = await build()
    person = Person(project, tmp_path / "ann")
    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit(word="Hi"))
    await project.say("Say Hi.")
    head, state = project.git("rev-parse", "HEAD"), (project.root / "units.json").read_text()
    (person.folder / f"units/{UNIT}/code/link.py").symlink_to("../../../project.json")

    await hand_in(project, person.commit({CODE: words.source("'yo'"), "PRD.md": "Mine", "units.json": "{}"}))

    assert project.outcome == "conflict"
    assert {line.partition(": ")[0] for line in project.state.stop.log.splitlines()} == {
        CODE,
        "PRD.md",
        "units.json",
        f"units/{UNIT}/code/link.py",
    }
    assert (project.git("rev-parse", "HEAD"), (project.root / "units.json").read_text()) == (head, state)
    assert (await project.say("/resume")).outcome == "conflict"

    person.git("revert", "--no-edit", "HEAD")
    await hand_in(project, person.message())

    assert (project.outcome, project.tags[-1]) == ("shipped", "shipped-v2-2")


async def test_a_commit_to_a_blocked_unit_replaces_its_draft(build, script, tmp_path):
    script["coder"] = [codes(word="'no'"), reply(words.DONE)]
    project = await build(retry_budget=1)

    await hand_in(project, Person(project, tmp_path / "ann").commit({CODE: words.source(preamble="# Mine")}))

    assert project.outcome == "shipped"
    assert project.git("show", f"shipped-v1-1:{CODE}").startswith("# Mine")
    assert "'no'" in next(project.root.glob("history/removed/*/draft/word_be.py")).read_text()


async def test_what_a_lookout_finds_is_merged_before_the_round_and_its_failure_harms_nothing(start, script, tmp_path):
    script["pm/init"] = held = Held(greeter.PRD)
    project = await start()
    found = [Person(project, tmp_path / "ann").commit({"LICENSE": "x"})]

    async def lookout(project_id):
        await project.engine.send(project_id, found.pop())

    project.engine.before_each_round(lookout)
    held.let_go()

    assert (await project.rest()).tags == ["shipped-v1-1"]
    order = project.git("log", "--first-parent", "--reverse", "--format=%s").splitlines()
    assert [subject.partition(":")[0] for subject in order[:4]] == ["init", "prd", "merge", "sdd"]


async def test_agents_can_read_the_surrounding_repository_and_nothing_beside_it(start, script, model):
    script["pm/init"] = held = Held(greeter.PRD)
    reads = [ToolCall("read_repository", {"path": path}) for path in ("", "docs/a.md", "../../project.json")]
    script["architect/generate"] = [reply(*reads), words.design()]
    project = await start()
    (project.root / "mirror/repository/docs").mkdir(parents=True)
    (project.root / "mirror/repository/docs/a.md").write_text("House style")
    held.let_go()
    await project.rest()

    seen = requests(model, "architect")[-1].latest
    assert all(words in seen for words in ("docs/", "House style", "There is no '../../project.json'"))


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("LICENSE", True),
        (".github/devloop.yml", True),
        ("devloop-issue-2/run", True),
        ("units/a-be/code/a_be/data/x.json", True),
        ("units/a-be/code/.gitattributes", False),
        ("units/a-be/contract.json", False),
        ("units/a-be/draft/tests/test_a.py", False),
        ("units/b-be/code/b_be.py", False),
        ("step.json", False),
        ("inbox.ndjson", False),
        ("history", False),
        ("mirror/pushed.json", False),
        ("integration/spec.json", False),
    ],
)
def test_people_may_change_all_but_what_devloop_writes(path, allowed):
    assert is_for_people(path, ["a-be"]) is allowed
