"""People's commits to new software, and the repository that it is linked to."""

import subprocess
import uuid
from datetime import UTC, datetime

import pytest

from devloop.product.origins import Tips
from devloop.product.sources import Source
from devloop.records.messages import Message
from devloop.records.state.project import Budgets, NewProject, Origin
from devloop.records.state.shipment import Shipment
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write
from tests.engine.parts import Held, in_the_sandbox, requests
from tests.support import words
from tests.support.words import UNIT, codes

CODE, TESTS = words.code_file(), words.tests_file()


class Repository:
    """Is a linked repository that a person works in. `pull` stands for DevLoop's push."""

    def __init__(self, folder):
        self.folder, self.pushed, self.tips = folder, None, {}
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *args):
        command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.org", *args]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def pull(self, project):
        store = project.engine.data.objects(project.state.project)
        self.git("pull", str(store), f"refs/kept/{project.id}/head")
        self.pushed = project.state.change.head

    def commit(self, files):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).unlink() if text is None else (self.folder / path).write_text(text)
        self.git("add", "--force", ".")
        self.git("commit", "--message", "Mine")
        return self.git("rev-parse", "HEAD")

    def message(self):
        commit = self.git("rev-parse", "HEAD")
        return Message(
            id=uuid.uuid4().hex, kind="merge", author="ann", text="Mine", at=datetime.now(UTC), commit=commit
        )

    async def hand_in(self, project, files=None):
        if files:
            self.commit(files)
        await project.engine.send(project.id, self.message())
        return await project.rest()

    async def fetch(self, project, store):
        base = await store.fetch(Source.in_folder(self.folder)) if self.git("branch") else None
        return Tips("main", base, own=self.pushed and base.commit, pushed=self.pushed, **self.tips)


@pytest.fixture
def repository(engine, tmp_path):
    engine.add_source("test", repository := Repository(tmp_path / "ann"))
    return repository


@pytest.fixture
def start(wordy, engine, repository):
    async def start(**budgets):
        place = {"repository": str(repository.folder), "is_new": True, "origin": Origin(kind="test")}
        request = NewProject(text=words.REQUIREMENT, owner="ann", budgets=Budgets(**budgets), **place)
        return Driver(engine, (await engine.create(request)).id)

    return start


@pytest.fixture
def build(start, repository):
    async def build(**budgets):
        project = await (await start(**budgets)).rest()
        repository.pull(project)
        return project

    return build


def shipment(project):
    return project.folder.read(f"history/releases/{project.state.project.shipped_tag}.json", Shipment)


def paths(project):
    return project.product("ls-tree", "-r", "--name-only", project.shipped).split()


async def revise(project, script, *units, **changes):
    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(*units, **changes)
    return await project.say("Something else.")


async def test_a_commit_to_any_file_is_tested_and_shipped_with_no_model_call_and_outlasts_the_next_version(
    build, repository, model, script
):
    project = await build()
    asked, readme = len(model.requests), project.file("README.md") + "\n## Mine\n"
    mine = {"README.md": readme, "names.db": "x", "sample.log": "x", "units.json": "{}", "docs/PRD.md": None}

    await repository.hand_in(project, {CODE: words.source(preamble="# Mine"), **mine})

    assert (project.outcome, project.tags, len(model.requests)) == ("shipped", ["shipped-v1-1", "shipped-v1-2"], asked)
    assert project.shipped == repository.git("rev-parse", "HEAD")
    assert shipment(project).previous_tag == "shipped-v1-1"
    assert shipment(project).units[0].by_criterion == {"AC1": [words.id_of()]}

    await revise(project, script, words.unit().but(summary="Says more."), readme="Says more words.")

    assert project.tags[-1] == "shipped-v2-3"
    assert {path: project.file(path) if path in paths(project) else None for path in mine} == mine
    assert "Says more." in project.file("docs/DESIGN.md")


@pytest.mark.parametrize("broken", [words.source("'oops'", preamble="# Mine"), "# Mine\nimport missing\n"])
@pytest.mark.extended
async def test_a_commit_that_breaks_a_test_is_repaired_from_the_persons_code(build, repository, model, broken):
    project = await build()

    await repository.hand_in(project, {CODE: broken})

    assert (project.outcome, project.file(CODE), len(project.calls("coder"))) == ("shipped", words.source(), 2)
    assert "# Mine" in requests(model, "coder")[-1].prompt


@pytest.mark.extended
async def test_a_criterion_whose_test_a_person_deleted_is_no_longer_called_proven(build, repository):
    project = await repository.hand_in(await build(), {TESTS: None})

    assert (project.tags[-1], f"{UNIT}.AC1 is not proven" in project.told) == ("shipped-v1-2", True)
    assert (shipment(project).units[0].passed, shipment(project).change.is_proven) == ([], False)


@pytest.mark.extended
async def test_a_commit_that_changes_no_file_makes_no_version(build, repository):
    project = await build()
    repository.git("commit", "--allow-empty", "--message", "Merged")

    assert ((await repository.hand_in(project)).outcome, project.tags) == ("shipped", ["shipped-v1-1"])


@pytest.mark.extended
async def test_a_conflict_names_its_files_and_undoing_it_is_the_way_out(build, repository, script):
    project = await revise(await build(), script, words.unit(word="Hi"))
    head, state = project.state.change.head, project.state.units

    await repository.hand_in(project, {CODE: words.source("'yo'"), "LICENSE": "Mine"})

    assert (project.outcome, project.state.stop.log) == ("conflict", f"{CODE}: changed on both sides")
    assert (project.state.change.head, project.state.units) == (head, state)
    assert (await project.say("/resume")).outcome == "conflict"

    repository.git("revert", "--no-edit", "HEAD")
    await repository.hand_in(project)

    assert (project.outcome, project.tags[-1]) == ("shipped", "shipped-v2-3")


@pytest.mark.extended
async def test_a_commit_is_merged_with_the_work_of_a_blocked_unit(build, repository, script):
    script["coder"] = [codes(word="WORD", preamble="from words.mine import WORD"), reply(words.DONE)]
    project = await build(retry_budget=1)

    await repository.hand_in(project, {"src/words/mine.py": "WORD = 'hi'"})

    assert (project.outcome, "import WORD" in project.file(CODE)) == ("shipped", True)


@pytest.mark.extended
async def test_a_written_recipe_is_used_and_a_mistake_in_it_is_the_persons_to_correct(build, repository):
    project = await build()
    command = project.state.change.base.recipe.environments[0].test

    await repository.hand_in(project, {".github/devloop.yml": "environment:\n  tset: x\n"})
    assert (project.outcome, "Did you mean test?" in project.told) == ("repository", True)
    await repository.hand_in(project, {".github/devloop.yml": f"environment:\n  test: {command}\n"})

    assert (project.tags[-1], shipment(project).change.base.recipe.source) == ("shipped-v1-2", "written")


@pytest.mark.extended
@in_the_sandbox
async def test_a_changed_manifest_is_locked_installed_and_tested_again(build, repository, script):
    script["architect/generate"] = words.design(packages=["six==1.16.0"])
    script["coder"] = codes(preamble="import six")
    project = await build()
    manifest, ignored = project.file("pyproject.toml").replace("1.16.0", "1.17.0"), project.file(".gitignore") + "*.x\n"
    test = "import six\n\n\ndef test_version():\n    assert six.__version__ == '1.17.0'\n"

    await repository.hand_in(project, {"pyproject.toml": manifest, ".gitignore": ignored, "tests/test_six.py": test})

    assert (project.tags[-1], len(project.calls("coder"))) == ("shipped-v1-2", 1), project.told
    assert 'version = "1.17.0"' in project.file("uv.lock")


async def test_the_scaffold_fills_a_repository_that_has_only_a_readme_and_leaves_its_files_alone(build, repository):
    tip = repository.commit({"README.md": "Mine", "LICENSE": "x", "docs": "A file", ".gitattributes": "* eol=crlf"})

    project = await build()

    assert project.product("rev-list", project.shipped).split()[-1] == tip
    assert [project.file(path) for path in ("README.md", "LICENSE", "docs")] == ["Mine", "x", "A file"]
    assert project.file(".gitattributes") == "* eol=crlf\n/run eol=lf\n"
    assert CODE in paths(project)


@pytest.mark.parametrize("root", [".", "second"])
@pytest.mark.extended
async def test_software_that_was_never_pushed_moves_onto_what_the_repository_has_by_now(start, repository, root):
    project = await (await start()).rest()
    before, repository.tips = paths(project), {"root": root}

    await repository.hand_in(project, {"README.md": "Theirs"})

    assert (project.outcome, project.tags[-1], len(project.calls("coder"))) == ("shipped", "shipped-v1-2", 1)
    assert project.product("rev-parse", f"{project.shipped}^").strip() == repository.git("rev-parse", "HEAD")
    assert set(paths(project)) == {"README.md", *(f"{root}/{path}".removeprefix("./") for path in before)}
    assert (project.file("README.md"), shipment(project).change.is_proven) == ("Theirs", True)


@pytest.mark.extended
async def test_software_that_has_moved_to_a_folder_still_drops_a_removed_unit_and_guards_its_tests(
    start, repository, script, model
):
    units = [words.unit("old-be"), words.unit("base-be")]
    script["architect/generate"] = words.design(*units, words.unit(needs=["old-be", "base-be"]))
    project = await (await start()).rest()
    repository.tips = {"root": "second"}
    repository.commit({"README.md": "Theirs"})
    weakened = write(f"second/{words.tests_file('base-be')}", words.suite("base-be", "word"))
    script["coder"] = reply(write(f"second/{CODE}", words.source("'yo'")), DONE)
    script["tester"] = reply(write(f"second/{TESTS}", words.suite(check="word() == 'yo'")), weakened, DONE)

    await revise(project, script, words.unit(word="yo", needs=["base-be"]), removed_units=["old-be"])

    assert "old_be" not in project.product("ls-tree", "-r", project.state.change.head)
    assert project.outcome == "unit_blocked"
    assert "It was edited, and no longer fails" in requests(model, "tester")[-1].latest


async def test_what_a_lookout_finds_is_taken_in_before_the_round_and_its_failure_harms_nothing(
    start, repository, script
):
    script["pm/init"] = held = Held(greeter.PRD)
    project = await start()
    await project.until(lambda: held.asked)
    repository.commit({"LICENSE": "x"})
    found = [repository.message()]

    async def lookout(project_id):
        await project.engine.send(project_id, found.pop())

    project.engine.before_each_round(lookout)
    held.let_go()

    assert (await project.rest()).tags == ["shipped-v1-1"]
    assert project.product("log", "--reverse", "--format=%s", project.shipped).splitlines()[:2] == [
        "Mine",
        "Set up words",
    ]
