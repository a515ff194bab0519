"""Where new software goes in a real repository, whatever people and other projects do there meanwhile."""

import asyncio

import pytest

from devloop.publish.errors import Delayed
from devloop.publish.remote import Remote
from tests.publish import people
from tests.publish.bench import BRANCH, CODE, Bench, edited, refusal

FIRST, FOLDER, CONFIG = "shipped-v1-1", "devloop-issue-2-shop", ".github/devloop.yml"


@pytest.fixture
def unbuilt(tmp_path, remote):
    return Bench(tmp_path, remote, is_new=True)


@pytest.fixture
def second(tmp_path, remote):
    return Bench(tmp_path, remote, is_new=True, number=2)


@pytest.fixture
async def owner(unbuilt):
    """It began the repository."""
    await unbuilt.ship(CODE)
    return unbuilt


@pytest.fixture
async def guest(unbuilt, ann):
    """It has proposed its first version to a repository with a README."""
    ann.commit({"README.md": "Ours"})
    await unbuilt.ship(CODE)
    return unbuilt


def before_next_push(monkeypatch, event):
    """`event` is given the push, and may make it or not."""
    send = Remote.send

    async def once(*args):
        monkeypatch.setattr(Remote, "send", send)
        await event(lambda: send(*args))

    monkeypatch.setattr(Remote, "send", once)


async def test_an_empty_repository_gets_only_shipped_commits_with_their_annotated_tags(unbuilt, remote):
    await unbuilt.build(CODE)
    await unbuilt.publish()
    assert unbuilt.refs == {}

    shipped = await unbuilt.ship()
    await unbuilt.build(edited(1))
    await unbuilt.end("abandoned")

    assert (unbuilt.refs, unbuilt.branch.proposed) == (
        {"main": shipped, FIRST: shipped, "abandoned": unbuilt.change.head},
        None,
    )
    assert people.git(remote, "cat-file", "-t", FIRST) == "tag"
    people.git(remote, "fsck", "--strict")


async def test_a_commit_that_comes_between_fetch_and_push_is_merged_and_tested_first(owner, ann, monkeypatch):
    async def overtake(push):
        ann.commit({"README.md": "Mine"})
        await push()

    before_next_push(monkeypatch, overtake)
    await owner.ship(edited(1))
    theirs = ann("rev-parse", "HEAD")
    assert (owner.offers, set(owner.refs), owner.refs["main"]) == ([theirs], {"main", FIRST}, theirs)

    await owner.take_in()

    assert await owner.ship() == owner.refs["main"] == owner.refs["shipped-v3-1"]


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_first_push_whose_answer_is_lost_makes_nothing_twice(unbuilt, monkeypatch, arrives):
    async def unheard(push):
        if arrives:
            await push()
        raise Delayed("no answer")

    before_next_push(monkeypatch, unheard)
    with pytest.raises(Delayed):
        await unbuilt.ship(CODE)
    await unbuilt.publish()

    assert (set(unbuilt.refs), unbuilt.offers, unbuilt.branch.tagged) == ({"main", FIRST}, [], [FIRST])
    assert await unbuilt.ship(edited(1)) == unbuilt.refs["main"]


async def test_a_project_whose_first_push_failed_yields_even_to_the_very_same_commit(unbuilt, second, monkeypatch):
    async def fail(_):
        raise Delayed("down")

    await unbuilt.build(CODE)
    before_next_push(monkeypatch, fail)
    with pytest.raises(Delayed):
        await second.ship(CODE)
    first = await unbuilt.ship()

    await second.publish()

    assert (second.change.shipped, second.offers, (await second.tips()).root) == (first, [first], FOLDER)
    second.change = second.change.but(root=FOLDER)
    await second.publish()
    assert set(second.refs) == {"main", FIRST}
    moved = await second.ship(CODE)
    assert second.refs == {"main": first, FIRST: first, "devloop/issue-2": moved}


async def test_of_two_that_ship_at_once_beside_a_readme_only_one_proposes_to_fill_the_root(unbuilt, second, ann):
    base = ann.commit({"README.md": "Ours"})

    await asyncio.gather(unbuilt.ship(CODE), second.ship(edited(1)))

    winner, loser = sorted([unbuilt, second], key=lambda project: project.offers)
    assert set(winner.refs) == {"main", winner.branch.name, winner.branch.remote_tag(FIRST)}
    assert (loser.offers, (await loser.tips()).root.endswith("-shop")) == ([base], True)
    await winner.end("abandoned")
    assert (await loser.tips()).root == "."


async def test_a_history_that_came_before_the_first_push_is_built_on_and_never_overwritten(unbuilt, ann):
    await unbuilt.build(CODE)
    theirs = ann.commit({"README.md": "Ours"})

    await unbuilt.ship()

    assert (unbuilt.refs, unbuilt.offers, (await unbuilt.tips()).root) == ({"main": theirs}, [theirs], ".")
    assert await unbuilt.ship(CODE, on=theirs) == unbuilt.refs[BRANCH] == unbuilt.refs["issue-1/shipped-v2-1"]


async def test_another_projects_folder_calls_for_no_version_but_is_merged_before_the_next_push(owner, ann):
    theirs = ann.commit({f"{FOLDER}/app.py": CODE})
    await owner.publish()
    assert owner.offers == []

    await owner.ship(edited(1))

    assert (owner.offers, owner.refs["main"]) == ([theirs], theirs)


async def test_versions_come_as_pull_requests_for_as_long_as_the_repository_asks_for_that(owner, ann):
    theirs = ann.commit({CONFIG: "pull_requests: always"})
    await owner.publish()
    await owner.take_in()

    shipped = await owner.ship(edited(1))

    assert (owner.refs["main"], owner.refs[BRANCH], owner.refs["shipped-v2-1"]) == (theirs, shipped, shipped)
    assert owner.branch.proposed == "shipped-v2-1"
    ann.merge(BRANCH, "merge")
    ann.commit({CONFIG: None})
    await owner.publish()
    await owner.take_in()
    assert await owner.ship(edited(2)) == owner.refs["main"]


@pytest.mark.parametrize("how", ["merge", "squash"])
async def test_after_the_merge_the_next_version_starts_from_the_base_on_a_new_branch(guest, ann, how):
    first = guest.change.shipped
    assert guest.refs == {"main": guest.refs["main"], BRANCH: first, f"issue-1/{FIRST}": first}
    ann.merge(BRANCH, how, delete=True)
    await guest.publish()
    assert (guest.offers, guest.branch.proposed) == ([], None)

    await guest.ship(edited(1))  # it was under way before the merge

    tips, base = await guest.tips(), guest.refs["main"]
    assert (guest.offers, tips.own, tips.pushed, f"{BRANCH}-2" in guest.refs) == ([base], base, first, False)
    assert await guest.ship(edited(1), on=base) == guest.refs[f"{BRANCH}-2"]


async def test_a_base_from_which_the_software_was_removed_is_not_taken_in(guest, ann):
    ann.merge(BRANCH, "merge")
    ann.commit({"app.py": None})

    await guest.publish()

    assert (guest.offers, (await guest.tips()).own) == ([], None)


async def test_commits_that_were_taken_off_the_base_come_back_only_on_a_persons_word(owner, ann):
    shipped = await owner.ship(edited(1))
    ann.on("main")
    ann("push", "--force", "origin", "HEAD^:main")

    assert await refusal(owner.publish()) == "rewritten"
    await owner.publish(insist=True)
    assert owner.refs["main"] == shipped

    ann("switch", "--orphan", "other")
    theirs = people.commit(ann.clone, {"other": "x"})
    ann("push", "--force", "origin", "other:main")
    assert (await refusal(owner.publish(insist=True)), owner.refs["main"]) == ("unrelated", theirs)


async def test_an_ended_project_gets_its_tags_and_leaves_peoples_commits_alone(owner, ann):
    theirs = ann.commit({"NOTES": "Mine"})
    held = await owner.ship(edited(1))

    assert await refusal(owner.end("final-v2")) == "ended"
    assert (owner.refs["main"], owner.refs["final-v2"]) == (theirs, held)


async def test_commits_after_the_sign_off_are_nobodys_trouble(owner, ann):
    theirs = ann.commit({"NOTES": "Mine"})

    await owner.end("final-v1")

    assert (owner.refs["main"], owner.refs["final-v1"], owner.offers) == (theirs, owner.refs[FIRST], [])


@pytest.mark.parametrize(
    ("files", "root", "is_tagged"),
    [
        ({CONFIG: "tags: false"}, ".", False),
        ({"go.mod": ""}, FOLDER, False),
        ({"go.mod": "", CONFIG: "Tags: Yes"}, FOLDER, True),
        ({"README.md": ""}, FOLDER, True),
    ],
)
async def test_beside_other_code_there_are_no_tags_unless_the_repository_chooses(second, ann, files, root, is_tagged):
    ann.commit(files)
    second.change = second.change.but(root=root)

    await second.ship(CODE)

    assert set(second.refs) == {"main", "devloop/issue-2", *[f"issue-2/{FIRST}"] * is_tagged}


async def test_a_folders_own_files_are_never_overwritten_even_those_that_git_ignores(tmp_path):
    folder = people.init(tmp_path / "ours")
    project = Bench(tmp_path, Remote.in_folder(folder, check_out=True), is_new=True)
    await project.build(".env", path=".gitignore")
    await project.ship()
    (folder / ".env").write_text("Mine")
    await project.build("Generated", path=".env")

    assert await refusal(project.ship()) == "checked_out"
    assert ((folder / ".env").read_text(), people.git(folder, "show", "shipped-v2-1:.env")) == ("Mine", "Generated")
