"""Whatever people do to the repository, it ends in a right result or in a stop that names the cause."""

import random

import pytest

from devloop.publish.errors import Stopped
from tests.publish import people
from tests.publish.bench import edited
from tests.publish.people import git, is_ancestor, refs

BRANCH, NEXT, FOLDER = "devloop/issue-1", "devloop/issue-1-2", "devloop-issue-1-shop"
WAYS = ["merge", "squash", "rebase"]


def there(project, path):
    return f"./{project.state.place.folder}/{path}"


async def stop_of(project):
    with pytest.raises(Stopped) as stop:
        await project.settle()
    return stop.value.cause


async def test_nothing_is_pushed_until_their_commit_is_merged_and_then_both_sides_are_there(either, ann, remote):
    branch, prefix = either.state.branch, either.state.place.tag_prefix
    theirs = ann.commit({there(either, "app.py"): edited(1)}, branch)
    before = refs(remote)
    either.ship({"app.py": edited(30)})

    await either.publish()
    await either.publish()
    assert (refs(remote), len(either.offers)) == (before, 1)
    await either.settle_and_ship()

    assert either.read("app.py") == edited(1, 30)
    assert is_ancestor(remote, theirs, branch)
    assert either.is_exactly("main", branch)
    assert either.is_exactly("shipped-v2-1", f"{prefix}shipped-v2-1")
    assert not is_ancestor(remote, theirs, f"{prefix}shipped-v2-1"), "that commit would undo theirs"


@pytest.mark.extended
async def test_a_persons_revert_is_not_laid_over(either, ann):
    either.ship({"extra.py": "unwanted"})
    await either.settle()
    ann.commit({there(either, "extra.py"): None}, either.state.branch)
    either.ship()

    await either.settle_and_ship()

    assert not (either.root / "extra.py").exists()
    assert either.is_exactly("main", either.state.branch)


async def test_changes_outside_the_folder_are_kept_and_need_no_merge(guest, ann, remote):
    ann.commit({"ON_BASE": "x"})
    theirs = ann.commit({"ON_BRANCH": "y"}, BRANCH)
    guest.ship()

    await guest.settle()

    assert guest.offers == []
    assert git(remote, "diff-tree", "--name-only", theirs, BRANCH) == FOLDER


@pytest.mark.extended
@pytest.mark.parametrize("delete", [False, True])
@pytest.mark.parametrize("how", WAYS)
async def test_after_a_merge_the_next_version_takes_a_new_branch_from_the_new_base(guest, ann, remote, how, delete):
    ann.commit({"README.md": "Moved on"})
    ann.merge(BRANCH, how, delete=delete)
    before = refs(remote)
    await guest.settle()
    assert (refs(remote), guest.state.proposed) == (before, None)

    guest.ship({"app.py": edited(2)})
    await guest.settle()

    assert before.items() <= refs(remote).items()
    assert git(remote, "rev-parse", f"{NEXT}^") == before["main"]
    assert (guest.offers, guest.state.proposed) == ([], "shipped-v2-1")
    ann.merge(NEXT, how, delete=delete)
    guest.end("final-v2")
    await guest.settle()
    assert guest.is_exactly("main", "main")
    assert guest.state.tags["final-v2"] == git(remote, "rev-parse", "issue-1/shipped-v2-1^{commit}")


@pytest.mark.extended
@pytest.mark.parametrize("how", WAYS)
async def test_an_edit_that_was_merged_and_its_branch_deleted_unseen_is_the_only_change(guest, ann, remote, how):
    ann.merge(BRANCH, how)
    guest.ship({"app.py": edited(2)})
    await guest.settle()
    ann.commit({f"{FOLDER}/app.py": edited(2, 10)}, NEXT)
    ann.merge(NEXT, how, delete=True)
    guest.ship({"app.py": edited(2, 20)})

    await guest.settle()

    assert guest.git("diff", "--name-only", f"shipped-v3-1...{guest.offers[0]}") == "app.py"
    assert guest.read("app.py") == edited(2, 10, 20)
    assert guest.is_exactly("main", "devloop/issue-1-3")
    assert guest.is_exactly("shipped-v3-1", "issue-1/shipped-v3-1")


@pytest.mark.extended
async def test_work_that_reached_the_branch_after_its_merge_is_proposed_again(guest, ann, remote):
    merged = refs(remote)[BRANCH]
    guest.ship()
    await guest.settle()
    ann.on("main")
    ann("merge", "--squash", merged)
    ann("commit", "--message", "The first version")
    ann.push()

    await guest.settle()

    assert guest.is_exactly("main", NEXT)
    assert guest.state.proposed == "shipped-v2-1"


@pytest.mark.extended
async def test_commits_on_the_base_and_on_the_branch_are_both_merged_and_it_stays_mergeable(guest, ann, remote):
    ann.merge(BRANCH, "squash")
    guest.ship()
    await guest.settle()
    ann.commit({f"{FOLDER}/app.py": edited(1), "ON_BASE": "x"})
    ann.commit({f"{FOLDER}/app.py": edited(15), "ON_BRANCH": "y"}, NEXT)
    await guest.settle()
    ann.commit({f"{FOLDER}/app.py": edited(1, 2)})
    await guest.settle()
    guest.ship({"app.py": edited(2, 15)})
    await guest.settle()

    assert git(remote, "diff-tree", "--name-only", "main", NEXT).split() == ["ON_BRANCH", FOLDER]
    ann.merge(NEXT, "merge")
    assert (ann.clone / FOLDER / "app.py").read_text() == edited(2, 15)


@pytest.mark.extended
async def test_a_folder_that_was_moved_away_after_the_merge_is_left_there(guest, ann, remote):
    ann.merge(BRANCH, "merge", delete=True)
    await guest.settle()
    ann("mv", FOLDER, "shop")
    ann("commit", "--message", "Move it")
    ann.push()
    await guest.settle()
    assert NEXT not in refs(remote)

    guest.ship()
    await guest.settle()

    assert guest.offers == []
    assert git(remote, "diff-tree", "--name-only", "main", NEXT) == FOLDER


@pytest.mark.extended
async def test_a_deleted_branch_comes_back_with_the_next_version_and_peoples_commits(guest, ann, remote):
    theirs = ann.commit({f"{FOLDER}/NOTES": "Mine"}, BRANCH)
    await guest.settle()
    ann("push", "origin", f":{BRANCH}")
    await guest.settle()
    assert (BRANCH in refs(remote), guest.state.proposed) == (False, None)

    guest.ship()
    await guest.settle()

    assert is_ancestor(remote, theirs, BRANCH)
    assert guest.state.proposed == "shipped-v2-1"


@pytest.mark.extended
@pytest.mark.parametrize("how", ["rebased", "squashed"])
async def test_a_branch_that_was_rewritten_and_lost_nothing_is_built_on(guest, ann, remote, how):
    ann.commit({"README.md": "Moved on"})
    ann.on(BRANCH)
    ann("rebase", "origin/main")
    if how == "squashed":
        ann("reset", "--soft", "origin/main")
        ann("commit", "--message", "All of it")
    theirs = ann.push("--force")
    guest.ship()

    await guest.settle()

    assert (git(remote, "rev-parse", f"{BRANCH}^"), guest.offers) == (theirs, [])


@pytest.mark.extended
async def test_commits_that_were_taken_off_come_back_only_on_a_persons_word(either, ann, remote):
    branch = either.state.branch
    ann.on(branch)
    ann("reset", "--hard", "HEAD^")
    people.commit(ann.clone, {there(either, "NOTES"): "Mine"})
    theirs = ann.push("--force")

    assert await stop_of(either) == "rewritten"
    assert (refs(remote)[branch], either.offers) == (theirs, [])

    await either.settle_and_ship(insist=True)
    assert is_ancestor(remote, theirs, branch)
    assert either.read("NOTES") == "Mine"
    assert either.is_exactly("main", branch)


async def test_a_foreign_history_in_the_projects_place_is_never_overwritten(new, ann, remote):
    people.commit(ann.clone, {"other": "project"})
    theirs = ann.push("--force")
    new.ship()

    assert await stop_of(new) == "unrelated"
    assert refs(remote)["main"] == theirs


@pytest.mark.extended
async def test_a_commit_that_is_taken_back_before_its_merge_is_withdrawn(either, ann):
    ann.commit({there(either, "DESIGN.md"): "Mine"}, either.state.branch)
    await either.publish()
    ann("reset", "--hard", "HEAD^")
    ann.push("--force")

    await either.settle()

    assert either.offers[1:] == [either.git("rev-parse", "main")]


@pytest.mark.extended
async def test_an_ended_project_gets_its_tags_and_leaves_peoples_branch_alone(either, ann, remote):
    branch, prefix = either.state.branch, either.state.place.tag_prefix
    theirs = ann.commit({there(either, "app.py"): edited(1)}, branch)
    either.commit({"app.py": edited(30)})
    either.end("abandoned")

    if prefix:
        assert await stop_of(either) == "ended"
    else:
        await either.settle()  # a default branch would not have moved anyway
    assert (refs(remote)[branch], either.offers) == (theirs, [])
    assert either.is_exactly("abandoned", f"{prefix}abandoned")


@pytest.mark.extended
async def test_commits_after_the_sign_off_are_nobodys_trouble(either, ann, remote):
    theirs = ann.commit({there(either, "app.py"): edited(1)}, either.state.branch)
    either.end("final-v1")

    await either.settle()

    assert refs(remote)[either.state.branch] == theirs
    assert either.state.tags["final-v1"] == either.state.tags["shipped-v1-1"]


async def test_a_base_that_is_gone_is_named(guest, ann, remote):
    ann.merge(BRANCH, "squash", delete=True)
    await guest.settle()
    git(remote, "branch", "--move", "main", "trunk")
    guest.ship()

    assert await stop_of(guest) == "no_base"


@pytest.mark.extended
@pytest.mark.parametrize("seed", range(3))
async def test_in_any_order_of_events_no_file_of_anyone_is_lost(guest, ann, remote, seed):
    dice, written = random.Random(seed), set()
    for step in range(14):
        branch = guest.state.branch if guest.state.branch in refs(remote) else None
        if branch and not git(remote, "diff", "--name-only", "main", branch):
            branch = None
        match dice.choice(["ship", "ship", "settle", "settle", "branch", "base", "merge"]):
            case "ship":
                guest.ship({(name := f"ours-{step}"): "x"})
                written.add(name)
            case "branch" if branch:
                ann.commit({f"{FOLDER}/branch-{step}": "x"}, branch)
                written.add(f"branch-{step}")
            case "base" if git(remote, "ls-tree", "main", FOLDER):
                ann.commit({f"{FOLDER}/base-{step}": "x", f"outside-{step}": "x"})
                written.add(f"base-{step}")
            case "merge" if branch:
                ann.merge(branch, dice.choice(WAYS), delete=True)
            case _:
                await guest.settle()
    guest.ship()
    await guest.settle()
    base = refs(remote)["main"]

    ann.merge(guest.state.branch, "merge")

    assert written <= set(git(remote, "ls-tree", "--name-only", f"main:{FOLDER}").split())
    assert git(remote, "diff-tree", "--name-only", base, "main") == FOLDER
    assert guest.is_exactly("main", "main")
    assert all(guest.is_exactly(tag, commit) for tag, commit in guest.state.tags.items())
    assert guest.project.shipped_tag in guest.state.tags
    assert all(map(guest.state.is_done_with, guest.git("tag").split()))
