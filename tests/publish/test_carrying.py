"""The project's commits and tags on their way out."""

import pytest

from devloop.publish import reading_copy
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.names import next_branch
from devloop.publish.place import is_project_folder, own_place
from devloop.publish.remote import Remote
from devloop.store import files
from tests.publish.bench import CODE
from tests.publish.people import git, is_ancestor, refs

BRANCH, FOLDER, TAG = "devloop/issue-1", "devloop-issue-1-shop", "issue-1/shipped-v1-1"


async def test_an_empty_repository_gets_the_very_same_commits_and_tags(new, remote):
    assert refs(remote) == refs(new.root)
    assert new.state.proposed is None


async def test_a_repository_with_history_gets_a_branch_that_changes_only_the_folder(guest, remote):
    assert set(refs(remote)) == {"main", BRANCH, TAG}
    assert git(remote, "diff-tree", "--name-only", "main", BRANCH) == FOLDER
    assert guest.is_exactly("shipped-v1-1", TAG)
    assert git(remote, "log", "--format=%an %ad %cd %s %(trailers:only)", f"main..{BRANCH}").split() == (
        guest.git("log", "--format=%an %ad %cd %s DevLoop-Commit: %H").split()
    )
    assert guest.state.proposed == "shipped-v1-1"
    git(remote, "fsck", "--strict")


@pytest.mark.extended
@pytest.mark.parametrize("arrives", [True, False])
async def test_a_push_whose_answer_is_lost_makes_nothing_twice(either, remote, monkeypatch, arrives):
    push, sent = Remote.push, []

    async def unheard(self, git, wanted):
        sent.append(wanted)
        if arrives:
            await push(self, git, wanted)
        raise Delayed("no answer")

    either.ship()
    with monkeypatch.context() as patch:
        patch.setattr(Remote, "push", unheard)
        with pytest.raises(Delayed):
            await either.publish()
    await either.settle()

    assert {ref.split("/", 2)[2]: sha for ref, sha in sent[0].items()}.items() <= refs(remote).items()
    assert list(either.state.tags) == ["shipped-v1-1", "shipped-v2-1"]
    assert either.offers == []


@pytest.mark.extended
async def test_a_lock_that_a_killed_git_left_holds_nothing_up(guest, ann):
    theirs = ann.commit({"NOTES": "Mine"})
    (guest.root / "mirror" / "git" / "refs" / "seen" / f"{theirs}.lock").touch()
    guest.ship()

    await guest.settle()

    assert guest.is_exactly("main", BRANCH)


@pytest.mark.extended
async def test_a_commit_that_comes_between_fetch_and_push_is_merged_first(either, ann, monkeypatch):
    push, state = Remote.push, either.state

    async def overtaken(self, git, wanted):
        monkeypatch.setattr(Remote, "push", push)
        ann.commit({f"./{state.place.folder}/NOTES": "Mine"}, state.branch)
        await push(self, git, wanted)

    monkeypatch.setattr(Remote, "push", overtaken)
    either.ship()
    await either.settle_and_ship()

    assert either.read("NOTES") == "Mine"
    assert either.is_exactly("main", state.branch)


async def test_a_tag_that_exists_with_other_content_is_named_and_left(either, ann, remote):
    name = either.state.place.tag_prefix + "shipped-v2-1"
    ann.on("main")
    ann("push", "origin", f"HEAD:refs/tags/{name}")
    theirs = refs(remote)[name]
    either.ship()

    with pytest.raises(Stopped, match=name) as stop:
        await either.settle()

    assert (stop.value.cause, refs(remote)[name], list(either.state.tags)) == ("tag_taken", theirs, ["shipped-v1-1"])
    ann("push", "origin", f":refs/tags/{name}")
    await either.settle()
    assert either.is_exactly("shipped-v2-1", name)


@pytest.mark.extended
async def test_the_second_project_of_an_empty_repository_waits_for_a_base_and_survives_the_first(bench, ann, remote):
    first, second = bench("linked-new"), bench("linked-existing", "p-bbbbbb", slug="issue-2")
    second.ship({"app.py": "second"})
    with pytest.raises(Delayed, match="first commit on main"):
        await second.settle()
    assert refs(remote) == {}
    first.ship({"app.py": CODE})
    await first.settle()
    await second.settle()

    ann.merge("devloop/issue-2", "merge")
    first.ship()
    await first.settle()
    ann.commit({"NOTES": "For the first"})
    await first.settle_and_ship()
    await second.settle()

    assert (len(first.offers), second.offers) == (1, [])
    assert not list(first.root.glob("devloop-*"))
    assert first.is_exactly("main", "main")
    assert first.is_exactly("shipped-v2-1", "shipped-v2-1")
    assert second.is_exactly("main", "main")


async def test_a_repository_that_gets_a_history_before_the_first_push_is_joined_as_a_guest(bench, ann, remote):
    project, theirs = bench("linked-new"), ann.commit({"README.md": "Ours"})
    project.ship()

    await project.settle()

    assert refs(remote)["main"] == theirs
    assert is_ancestor(remote, theirs, BRANCH)
    assert project.is_exactly("main", TAG)


async def test_of_two_projects_with_the_same_first_commit_only_the_first_to_ship_gets_the_root(bench, remote):
    first, second = bench("linked-new"), bench("linked-new", "p-bbbbbb", slug="issue-2")
    second.git("fetch", first.root, "main")
    second.git("reset", "--hard", "FETCH_HEAD")
    for project in (first, second):
        await project.settle()

    for project in (second, first):
        project.ship({"app.py": project.project.id})
        await project.settle()

    assert second.is_exactly("main", "main")
    assert first.is_exactly("main", BRANCH)


async def test_a_repository_that_has_a_branch_called_devloop_takes_the_project_too(bench, ann, remote):
    ann.commit({"README.md": "Ours"})
    ann("push", "origin", "HEAD:refs/heads/devloop")
    project = bench("linked-existing")
    project.ship()

    await project.settle()

    assert project.is_exactly("main", "devloop-issue-1")


@pytest.mark.parametrize(
    ("title", "folder"),
    [
        ("在庫管理 API 📦", "devloop-issue-7-api"),
        ("在庫管理", "devloop-issue-7"),
        ("Café: ../a.lock @{x}", "devloop-issue-7-cafe-a-lock-x"),
        ("long " * 50, "devloop-issue-7" + "-long" * 8),
    ],
)
def test_any_title_gives_a_plain_folder(title, folder):
    assert own_place("issue-7", "p-aaaaaa", title, [], [], "0").folder == folder
    assert is_project_folder(folder)


@pytest.mark.parametrize(
    ("ref", "top"),
    [
        ("refs/heads/devloop/issue-7", ""),
        ("refs/heads/devloop/issue-7/mine", ""),
        ("refs/tags/issue-7", ""),
        ("refs/tags/issue-7/shipped-v1-1", ""),
        ("refs/heads/main", "DevLoop-issue-7-shop"),
    ],
)
def test_names_that_are_in_use_are_avoided(ref, top):
    place = own_place("issue-7", "p-aaaaaa", "Shop", [ref], [top], "0")

    assert (place.folder, place.tag_prefix) == ("devloop-issue-7-p-aaaaaa-shop", "issue-7-p-aaaaaa/")
    assert next_branch(place.name, [ref], []) == "devloop/issue-7-p-aaaaaa"


async def test_agents_get_a_current_copy_of_the_bases_regular_files_within_limits(guest, ann, monkeypatch):
    monkeypatch.setattr(reading_copy, "MOST_BYTES_EACH", 100)
    ann.merge(BRANCH, "merge")
    (ann.clone / "link").symlink_to("README.md")
    ann("add", "link")
    ann.commit({'src/é "x".py': "code\n", "big": "x" * 101, "README.md": None, "devloop-docs/a": ""})

    await guest.settle()

    copy = dict(files.read_folder(guest.root / "mirror" / "repository"))
    assert copy.pop("DEVLOOP-LEFT-OUT.txt").endswith(b"1\n\nbig\n")
    assert copy == {'src/é "x".py': b"code\n", "devloop-docs/a": b""}


def test_the_copy_prefers_files_near_the_top_and_stays_in_its_folder(monkeypatch):
    monkeypatch.setattr(reading_copy, "MOST_BYTES", 25)
    paths = ["a/b/deep", "../out", "a/.git/config", "x" * 300, "a/near", "top"]

    kept, left_out = reading_copy.choose(reading_copy.Blob(path, "0", 10) for path in paths)

    assert ([blob.path for blob in kept], len(left_out)) == (["top", "a/near"], 4)
