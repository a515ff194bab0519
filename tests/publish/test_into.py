"""`devloop run --into`, as a person types it."""

import asyncio
import re
import shlex
import shutil
from datetime import timedelta

import aiohttp
import pytest

from devloop.cli.into.folder import examine, prepare
from devloop.cli.into.publishing import publishing
from devloop.cli.into.text import trouble_of, where_it_is
from devloop.cli.output.terminal import SayCommand
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from devloop.records.state.project import NewProject
from devloop.store import files
from devloop.testing.stand_ins import StandIns
from tests.cli.conftest import devloop, settings  # noqa: F401
from tests.github.site import until
from tests.publish import people
from tests.publish.people import git
from tests.support import shell


def line_after(words, ended):
    return next(line for line in ended.out.splitlines() if line.startswith(words)).removeprefix(words)


async def greeting(command, cwd):
    port = shell.free_port()
    env = {"PORT": port, "PATH": shell.path_without_devloop()}
    async with shell.started("sh", "-c", command, cwd=cwd, **env) as process, aiohttp.ClientSession() as session:
        await shell.until_serving(process, session, url := f"http://127.0.0.1:{port}/greet/Ann")
        async with session.get(url) as reply:
            return (await reply.json())["text"]


@pytest.mark.extended
async def test_a_missing_folder_gets_the_files_and_commits_made_there_are_merged(devloop, tmp_path):  # noqa: F811
    folder = tmp_path / "my apps" / "greeter"

    built = await devloop("run", "Greet people", "--into", "my apps/greeter")

    assert (built.code, built.err, git(folder, "status", "--porcelain")) == (0, "", "")
    assert line_after("Run it: ", built) == shlex.quote(f"{folder}/run")
    assert await greeting("./run", folder) == "Hello, Ann"
    people.commit(folder, {"NOTES": "Mine"})

    assert (await devloop("say", re.search(r"p-[a-z0-9]{6}", built.out)[0], "/status")).code == 0
    assert git(folder, "describe", "--dirty") == "shipped-v1-2"


@pytest.mark.extended
async def test_a_repository_gets_a_branch_and_a_tag_that_runs_and_its_files_stay_as_they_are(devloop, tmp_path):  # noqa: F811
    folder = people.init(tmp_path / "ours")
    people.commit(folder, {"README.md": "Ours"})
    (folder / "staged").write_text("Staged")
    git(folder, "add", "staged")
    (folder / "README.md").write_text("Half written")

    def theirs():
        there = files.read_folder(folder)
        return {path: there[path] for path in there if not path.startswith((".git/objects", ".git/refs", ".git/logs"))}

    before, main = theirs(), git(folder, "rev-parse", "main")

    built = await devloop("run", "Greet people", "--into", folder)

    pid = re.search(r"p-[a-z0-9]{6}", built.out)[0]
    assert (built.code, built.err, theirs(), git(folder, "rev-parse", "main")) == (0, "", before, main)
    assert set(people.refs(folder)) == {"main", f"devloop/{pid}", f"{pid}/shipped-v1-1"}
    assert await greeting(line_after("Run it: ", built), tmp_path) == "Hello, Ann"
    git(folder, "commit", "--all", "--message", "Mine")
    git(folder, *shlex.split(line_after("Take it: ", built))[1:])
    assert (folder / "run").exists()


@pytest.mark.parametrize(("name", "branch"), [("caf\udce9", "main"), ("ours", "caf\udce9")], ids=["folder", "branch"])
async def test_a_name_that_is_not_utf8_is_refused(tmp_path, name, branch):
    people.commit(people.init(tmp_path / name, f"--initial-branch={branch}"), {"a": "x"})

    with pytest.raises(UsageError, match="not UTF-8"):
        await examine(tmp_path / name, tmp_path / "data")


async def test_a_folder_with_files_and_no_history_is_refused_before_any_model_call(devloop, tmp_path, model):  # noqa: F811
    files.replace(tmp_path / "mine" / "notes", b"Mine")

    refused = await devloop("run", "Greet people", "--into", "mine")

    assert (refused.code, refused.out, model.requests) == (2, "", [])
    assert "has files, but is no git repository" in refused.err
    assert files.read_folder(tmp_path / "mine") == {"notes": b"Mine"}


@pytest.mark.parametrize(
    ("into", "command", "cause"),
    [
        ("ours/src/a", "status", "Not a directory"),
        ("ours/src", "status", "inside the repository"),
        ("ours/.git", "status", "no git repository"),
        ("ours", "switch --detach", "on no branch"),
        ("ours", "checkout --orphan other", "no commits to start from"),
        ("ours", "config remote.origin.promisor true", "partial clone"),
        ("home/data/app", "status", "in DevLoop's data folder"),
        ("home", "status", "data folder would lie in"),
    ],
)
async def test_any_other_folder_is_refused_with_its_cause(tmp_path, into, command, cause):
    people.commit(people.init(tmp_path / "ours"), {"src/a": "x"})
    git(tmp_path / "ours", *command.split())

    with pytest.raises(UsageError, match=cause):
        await examine(tmp_path / into, tmp_path / "home" / "data")


async def create(engine, path):
    folder = await examine(path, engine.data.path)
    await prepare(folder)
    async with publishing(engine) as folders:
        project = await engine.create(folder.link(NewProject(text="Shop", owner="ann")))
        await folders.at_rest()
    assert trouble_of(project) is None
    return project.id


@pytest.mark.parametrize("plugins", [[StandIns()]])
class TestWithAnEngine:
    async def test_a_new_repository_keeps_its_branchs_name(self, engine, tmp_path):
        folder = people.init(tmp_path / "ours", "--initial-branch=trunk")

        await create(engine, folder)

        assert set(people.refs(folder)) == {"trunk", "shipped-v1-1"}
        assert (folder / "run").exists()

    async def test_uncommitted_edits_hold_a_version_back_until_they_are_put_aside(self, engine, tmp_path):
        pid = await create(engine, folder := tmp_path / "ours")
        project = engine.project(pid)
        (folder / "app.txt").write_text("Half written")

        async with publishing(engine) as folders:
            await engine.send(pid, Message(id="1", kind="comment", author="ann", text="Add paging", at=engine.now()))
            await folders.at_rest()
            told = where_it_is(engine.snapshot(pid), SayCommand(pid, None))
            assert all(words in told for words in ("Commit or put aside", "worktree add", "shipped-v2-2"))
            assert (folder / "app.txt").read_text() == "Half written"
            git(folder, "restore", "app.txt")
            await folders.look(pid)

        assert (git(folder, "describe", "--dirty"), trouble_of(project)) == ("shipped-v2-2", None)

    @pytest.mark.parametrize("option", ["--depth=1", "--bare"])
    async def test_a_shallow_or_bare_clone_takes_a_project(self, engine, tmp_path, option):
        for text in "ab":
            people.commit(people.init(tmp_path / "origin"), {"README.md": text})
        git(tmp_path, "clone", option, f"file://{tmp_path}/origin", "ours")

        pid = await create(engine, tmp_path / "ours")

        assert git(tmp_path / "ours", "ls-tree", f"devloop/{pid}", "run")

    @pytest.mark.extended
    async def test_a_server_merges_commits_and_leaves_a_checked_out_branch_alone(self, engine, tmp_path):
        folder = people.init(tmp_path / "ours")
        people.commit(folder, {"README.md": "Ours"})
        pid = await create(engine, folder)
        project = engine.snapshot(pid).project
        git(folder, "switch", f"devloop/{pid}")

        async with publishing(engine, watch_gap_s=0.05):
            theirs = people.commit(folder, {"NOTES": "Mine"})
            await until(lambda: f"{pid}/shipped-v1-2" in people.refs(folder))
            await engine.send(pid, Message(id="1", kind="comment", author="ann", text="Add paging", at=engine.now()))
            await until(lambda: trouble_of(project))
            assert (git(folder, "rev-parse", "HEAD"), git(folder, "status", "--porcelain")) == (theirs, "")

            git(folder, "switch", "main")
            await until(lambda: not trouble_of(project))

        assert git(folder, "describe", f"devloop/{pid}") == f"{pid}/shipped-v2-3"

    @pytest.mark.extended
    async def test_a_project_that_is_removed_keeps_no_other_from_being_watched(self, engine, tmp_path):
        removed, _ = [await create(engine, tmp_path / name) for name in ("old", "ours")]
        engine.release_idle(timedelta(0))

        async with publishing(engine, watch_gap_s=0.05) as folders:
            await folders.look(removed)
            await folders.at_rest()
            shutil.rmtree(engine.data.folder(removed).root)
            await asyncio.sleep(0.3)
            people.commit(tmp_path / "ours", {"NOTES": "Mine"})

            await until(lambda: "shipped-v1-2" in people.refs(tmp_path / "ours"))

    async def test_nothing_is_published_after_the_end(self, engine, tmp_path):
        folder = await examine(tmp_path / "ours", engine.data.path)
        await prepare(folder)
        async with publishing(engine) as folders:
            project = await engine.create(folder.link(NewProject(text="Shop", owner="ann")))
            await folders.at_rest()
        people.commit(tmp_path / "ours", {"NOTES": "Mine"})

        await folders.look(project.id)

        assert [message.kind for message in engine.data.folder(project.id).messages()] == ["requirement"]
