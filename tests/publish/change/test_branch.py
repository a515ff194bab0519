"""A change's branch in a real repository."""

import pytest

from devloop.publish.look import Merge
from tests.publish import people
from tests.publish.bench import BRANCH, CODE, Bench, edited, refusal


@pytest.fixture
def unbuilt(tmp_path, remote, ann):
    ann.commit({"app.py": CODE})
    return Bench(tmp_path, remote)


@pytest.fixture
async def change(unbuilt):
    await unbuilt.ship(edited(1))
    return unbuilt


async def test_only_a_shipped_commit_is_pushed_and_never_onto_a_branch_of_someone_elses(unbuilt, ann):
    ann("push", "origin", f"HEAD:refs/heads/{BRANCH}")
    before = unbuilt.refs
    await unbuilt.build(edited(1))
    await unbuilt.publish()
    assert unbuilt.refs == before

    shipped = await unbuilt.ship()

    assert unbuilt.refs == before | {f"{BRANCH}-2": shipped}


async def test_a_version_waits_for_peoples_commits_which_the_engine_is_told_of_once(change, ann):
    theirs = ann.commit({"NOTES": "Mine"}, BRANCH)

    await change.ship(edited(1, 9))
    await change.publish()

    assert (change.offers, change.refs[BRANCH], change.branch.versions) == ([theirs], theirs, ["shipped-v1-1"])
    await change.take_in()
    merged = await change.ship()
    assert (change.refs[BRANCH], len(change.branch.versions)) == (merged, 3)


async def test_the_engine_hears_when_a_commit_that_it_could_not_merge_is_taken_back(change, ann):
    theirs = ann.commit({"app.py": "Mine"}, BRANCH)
    await change.publish()
    change.progress = change.progress.but(incoming=theirs)
    ann("reset", "--hard", "HEAD^")
    ann.push("--force")

    await change.publish()

    assert change.offers == [theirs, change.change.head]


@pytest.mark.parametrize("text", [edited(1), edited(1).replace("LINE", "Line")], ids=["reworded", "amended"])
async def test_a_rewritten_commit_takes_the_place_of_devloops(change, ann, text):
    ann.on(BRANCH)
    ann("reset", "--hard", "HEAD^")
    theirs = people.commit(ann.clone, {"app.py": text}, "Better")
    ann.push("--force")

    await change.publish()

    tips = await change.tips()
    assert (change.offers, tips.own, tips.pushed) == ([theirs], theirs, change.change.head)


async def test_commits_that_were_taken_off_come_back_only_when_a_person_insists(change, ann):
    ann("push", "--force", "origin", f"main:{BRANCH}")

    assert await refusal(change.publish()) == "rewritten"
    assert ((await change.tips()).own, change.offers) == (None, [])
    await change.publish(insist=True)
    assert change.refs[BRANCH] == change.change.shipped


async def test_an_unrelated_history_is_left_alone(change, ann):
    ann("switch", "--orphan", "other")
    theirs = people.commit(ann.clone, {"other": "x"})
    ann("push", "--force", "origin", f"other:{BRANCH}")

    assert (await refusal(change.publish(insist=True)), change.refs[BRANCH]) == ("unrelated", theirs)


async def test_a_deleted_branch_comes_back_only_with_the_next_version(change, ann):
    ann("push", "origin", f":{BRANCH}")

    await change.publish()
    assert (set(change.refs), change.branch.proposed) == ({"main"}, None)

    assert await change.ship(edited(1, 9)) == change.refs[BRANCH]


@pytest.mark.parametrize("how", ["merge", pytest.param("rebase", marks=pytest.mark.extended), "squash and edit"])
async def test_after_a_merge_the_base_takes_the_branchs_place_and_the_next_version_gets_another(change, ann, how):
    first = change.change.head
    ann.merge(BRANCH, how.split()[0], delete=True)
    if how.endswith("edit"):  # so that only the forge can tell
        ann.commit({"app.py": edited(1).replace("LINE", "Line")})
        change.merge = Merge(BRANCH, first)

    await change.publish()

    tips = await change.tips()
    assert (set(change.refs), tips.own, tips.pushed) == ({"main"}, change.refs["main"], first)
    assert await change.ship(edited(9), on=tips.own) == change.refs[f"{BRANCH}-2"]


async def test_a_version_that_reached_the_branch_after_its_merge_is_proposed_again(change, ann):
    first = change.change.head
    ann.merge(BRANCH, "squash")
    ann.commit({"app.py": "Moved on"})
    second = await change.ship(edited(1, 9))
    change.merge = Merge(BRANCH, first)

    await change.publish()

    assert (change.refs[f"{BRANCH}-2"], change.branch.proposed) == (second, "shipped-v2-1")


async def test_after_the_end_peoples_commits_are_neither_merged_nor_overwritten(change, ann):
    theirs = ann.commit({"NOTES": "Mine"}, BRANCH)
    change.status = "shipped-final"

    assert await refusal(change.ship(edited(1, 9))) == "ended"
    assert (change.refs[BRANCH], change.offers) == (theirs, [])


async def test_tags_are_pushed_once_the_base_asks_for_them_and_none_is_moved(change, ann):
    ann.commit({".github/devloop.yml": "tags: true"})
    ann("push", "origin", "HEAD:refs/tags/issue-1/shipped-v2-1")

    assert await refusal(change.ship(edited(1, 9))) == "tag_taken"
    ann("push", "origin", ":refs/tags/issue-1/shipped-v2-1")
    await change.publish()

    assert change.refs == {"main": change.refs["main"]} | dict.fromkeys(
        [BRANCH, "issue-1/shipped-v2-1"], change.change.head
    )
    await change.tips()
    assert await change.store.describe(change.change.head) is None


async def test_a_base_that_is_gone_stops_the_push(unbuilt, remote):
    await unbuilt.build(edited(1))
    people.git(remote, "update-ref", "-d", "refs/heads/main")

    assert (await refusal(unbuilt.ship()), unbuilt.refs) == ("no_base", {})
