"""What d738fac stored opens whole, wherever the migration is killed."""

import json
import os
import shutil
from base64 import urlsafe_b64encode

import pytest

from devloop.cli.delete import delete_project
from devloop.cli.status import show_status
from devloop.migration.folders import migrate
from devloop.publish.branch import Branch
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.store.damage import Unreadable
from devloop.store.data_dir import DataDir
from devloop.store.folder import ProjectFolder
from tests.formats.stored import contents, git, roots

KEPT = ("inbox.ndjson", "notices.ndjson", "changelog.ndjson", "prd/prd.json", "sdd.json", "mirror/posted.json")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


async def test_every_project_opens_with_all_that_it_had(unpack):
    data = unpack()
    before = {name: (contents(root), git(root, "show-ref", "--head")) for name, root in roots(data).items()}

    assert await migrate(data) == []

    states = {}
    for name, root in roots(data).items():
        (old, refs), new = before[name], contents(root)
        state = states[name] = ProjectFolder(root).check()
        assert [new.get(path) for path in KEPT] == [old.get(path) for path in KEPT]
        assert all(new[log].startswith(old[log]) for log in ("timeline.ndjson", "stream.log"))
        assert all(line in git(root, "show-ref", "--head") for line in refs.splitlines() if "refs/tags" in line)
        project, units = json.loads(old["project.json"]), json.loads(old["units.json"])["units"]
        assert (state.project.status, state.project.token_used) == (project["status"], project["token_used"])
        assert [(u.status, u.retries) for u in state.units.units] == [(u["status"], u["retries"]) for u in units]
        assert (git(root, "status", "--porcelain"), (root / "run").exists()) == ("", False)
    assert [(bug.test_name, bug.status) for bug in states["Folder"].bugs.values()] == [("shouts", "verified")]

    clone = roots(data)["Finished"] / "product"
    assert (git(clone, "describe"), (clone / "data/mine.txt").read_text()) == ("shipped-v1-1", "A person's own.")
    assert os.access(clone / "run", os.X_OK)

    draft = states["Interrupted"].change.work["word-be"].code
    objects = data.objects(states["Interrupted"].project)
    assert git(objects, "show", f"{draft}:units/word-be/code/half.py") == "DONE = 0.5"

    for name, place in {"Root": (".", "", True), "Folder": ("devloop-issue-1-folder", "issue-1/", False)}.items():
        root, change = roots(data)[name], states[name].change
        branch, published = Branch.load(root), json.loads(before[name][0]["mirror/published.json"])
        assert (change.root, branch.tag_prefix, branch.owns_base) == place
        assert change.head == change.shipped == branch.arrived == published["tip"]
        shipments = {tag: ProjectFolder(root).read(layout.shipment(tag), Shipment) for tag in branch.tagged}
        assert {tag: each.change.commit for tag, each in shipments.items()} == published["tags"]


@pytest.mark.extended
async def test_what_was_never_pushed_goes_on_top_of_what_was(unpack):
    data = unpack("Folder")
    root = roots(data)["Folder"]
    old = json.loads((path := root / "mirror/published.json").read_bytes())
    first = old["tags"]["shipped-v1-1"]
    own, tree = old["twins"][first], git(root / "mirror/git", "rev-parse", f"{old['tip']}^{{tree}}")
    edit(path, tip=first, head=own, tags={"shipped-v1-1": first}, twins={first: own})
    origin = json.loads((root / "project.json").read_bytes())["origin"]
    origin["details"]["named_target"] = {"installation_id": 1, "repo_id": 77, "repo_owner": "a", "repo_name": "b"}
    edit(root / "project.json", origin=origin)

    assert await migrate(data) == []

    state = ProjectFolder(root).check()
    assert state.project.repository.endswith("/repositories/77")  # where its code is, and not its issue
    objects, shipped = data.objects(state.project), state.change.shipped
    assert git(objects, "rev-parse", f"{shipped}^") == first
    assert git(objects, "rev-parse", f"{shipped}^{{tree}}") == tree
    assert (Branch.load(root).arrived, Branch.load(root).versions) == (None, ["shipped-v1-1"])


async def test_an_unfinished_step_and_its_commit_are_finished_and_a_persons_edit_is_kept(unpack):
    data = unpack("Finished")
    root = roots(data)["Finished"]
    owed = {"kind": "release", "subject": "release: a tool", "author": "devloop", "paths": ["tool"]}
    progress = json.dumps(json.loads((root / "progress.json").read_bytes()) | {"commits": [owed]})
    written = {"tool": "true\n", "progress.json": progress}
    encoded = {path: urlsafe_b64encode(text.encode()).decode() for path, text in written.items()}
    changes = {"removed": [], "emptied": [], "written": encoded, "executable": ["tool"], "appended": {}}
    (root / "step.json").write_text(json.dumps({"changes": changes, "offsets": {}}))
    (root / "units/word-be/code/word_be.py").write_text("MINE = 1\n")

    assert await migrate(data) == []

    state = ProjectFolder(root).check()
    assert git(data.objects(state.project), "ls-tree", state.change.head, "tool").startswith("100755")
    assert (state.progress.commits, "release: a tool" in git(root, "log", "--format=%s")) == ([], True)
    assert (root / "history/format-1/units/word-be/code/word_be.py").read_text() == "MINE = 1\n"
    assert ProjectFolder(root).notices()[-1].lines == ["units/word-be/code/word_be.py"]


async def test_one_that_cannot_be_migrated_is_named_and_untouched_and_holds_up_no_other(unpack):
    data = unpack("Blocked", "Finished", "Root", "Folder")
    good, damaged, newer, unreleased = map(roots(data).get, ("Blocked", "Finished", "Root", "Folder"))
    (damaged / "progress.json").write_text("{")
    edit(newer / "project.json", format=3)
    (unreleased / "change.json").write_text("{}")
    causes = {damaged: "still in format 1", newer: "a newer DevLoop", unreleased: "A development version wrote it"}
    before = [contents(root) for root in causes]

    [problem] = await migrate(data)

    assert problem.startswith(f"{damaged.name} could not be migrated")
    assert ("progress.json" in problem, problem.endswith(str(damaged))) == (True, True)
    for root, cause in causes.items():
        with pytest.raises(Unreadable, match=cause):
            ProjectFolder(root).check()
    assert [contents(root) for root in causes] == before
    assert (ProjectFolder(good).check().project.format, list(good.parent.glob(".*"))) == (2, [])


@pytest.mark.extended
def test_a_command_migrates_before_it_reads(unpack, capsys):
    data = unpack("Finished")
    project_id = roots(data)["Finished"].name
    edit(roots(data)["Finished"] / "project.json", status="abandoned")
    with data.owned(), pytest.raises(Unreadable, match="Stop any DevLoop"):  # as while the old one runs
        show_status(project_id, data.path, as_json=False)

    show_status(project_id, data.path, as_json=False)
    delete_project(project_id, data.path, confirmed=True)

    assert ("Unit word-be: passed" in capsys.readouterr().out, roots(data)) == (True, {})


async def test_format_2_opens_as_it_is(unpack):
    data = unpack(version=2)
    before = contents(data.path)

    assert await migrate(data) == []

    shipped, blocked = (ProjectFolder(roots(data)[name]) for name in ("Shipped", "Blocked"))
    commit = shipped.read(layout.shipment("shipped-v1-1"), Shipment).change.commit
    assert commit == shipped.check().change.shipped == Branch.load(shipped.root).arrived
    assert (blocked.check().project.blocked_reason, list(blocked.check().change.work)) == ("unit_blocked", ["app-be"])
    assert contents(data.path) == before


def outcome(data):
    """Returns all but what depends on the place and the time."""
    [root] = roots(data).values()
    varying = (".git/", "objects/", "product/.git/", "project.json", "stream.log", "timeline.ndjson")
    files = {path: content for path, content in contents(root).items() if not path.startswith(varying)}
    folder, beside = ProjectFolder(root), sorted(path.name for path in root.parent.iterdir())
    return (
        files,
        folder.check().project.but(root_path=""),
        len(folder.events()),
        git(root, "log", "--format=%T"),
        beside,
    )


@pytest.mark.extended
async def test_a_kill_at_any_write_ends_the_same(unpack, tmp_path):
    data = unpack("Finished")
    root = roots(data)["Finished"]
    original, old, moments, kills = contents(root), root.parent / ".old" / root.name, [], []

    def watched(call):
        def watch_and_call(*args, **kwargs):
            if not is_copying:
                is_copying.append(True)
                # Until the swap only a copy is written, which a restart drops. From then on it is renames that count.
                moments.append(old.exists() or moments[-1:] == [True])
                is_swapping = call.__name__ == "rename" and old.parent.exists()
                if is_swapping or len(moments) % 100 == 0 or (call.__name__, args[0]) == ("rmdir", old):
                    kills.append(shutil.copytree(data.path, tmp_path / f"kill-{len(kills)}", symlinks=True))
                if not moments[-1] and call.__name__ != "mkdir":
                    assert contents(root) == original
                is_copying.clear()
            return call(*args, **kwargs)

        return watch_and_call

    is_copying = []
    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir", "mkdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        assert await migrate(data) == []

    assert any(not roots(DataDir(path)) for path in kills), "one falls between the two renames"
    for killed in map(DataDir, kills):
        assert await migrate(killed) == []
        assert outcome(killed) == outcome(data)
