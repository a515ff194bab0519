"""Keeping a pull request current on the local GitHub, from one version to the next."""

import aiohttp
import pytest

from devloop.github.api.client import Client
from devloop.github.api.errors import Unavailable
from devloop.github.api.link import Link
from devloop.github.api.transport import Transport
from devloop.github.push.pull_requests import Proposal, PullRequests
from devloop.github.settings import Pace
from devloop.github.state.pushed import Pushed
from tests.github.conftest import github, repo  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
async def propose(github, repo):
    await github.commit(repo, {"a": "1"})
    await github.commit(repo, {"a": "2"}, branch="fix")
    settings, known = github.app_settings(), [Pushed(base="main", page_url=f"{github.web_url}/{repo.full_name}")]
    home = {"installation_id": github.installation().id, "repo_id": repo.id}
    link = Link(**home, repo_owner=repo.owner, repo_name=repo.name, issue_id=1, issue_number=1)
    async with aiohttp.ClientSession() as session:
        pulls = PullRequests(Client(Transport(session, settings.api_url), settings, Pace.quick(), github.clock), link)

        async def propose(tag, *, draft=False, red=False):
            proposal = Proposal(tag, f"Title {tag}", lambda is_draft: f"Text {tag}, {is_draft=}", draft, red)
            pushed = known[-1].but(pull_request=await pulls.refreshed(known[-1].pull_request, is_red=red))
            known.append(pushed.but(pull_request=await pulls.propose(proposal, "fix", pushed)))
            return [(pull.title, pull.body.rpartition("\n")[2], pull.draft) for pull in repo.pulls]

        yield propose


@pytest.mark.parametrize("takes_drafts", [True, False])
async def test_it_is_a_draft_while_unproven_or_its_text_knows_that_it_is_none(repo, propose, takes_drafts):
    repo.takes_drafts = takes_drafts

    for tag, draft in (("1", True), ("2", False), ("3", True)):
        is_draft = draft and takes_drafts
        assert await propose(tag, draft=draft) == [(f"Title {tag}", f"Text {tag}, {is_draft=}", is_draft)]


@pytest.mark.parametrize("is_theirs", [False, True])
async def test_it_is_a_draft_while_ci_is_red_and_stays_one_if_a_person_made_it_so(repo, propose, is_theirs):
    await propose("1")
    repo.pulls[0].draft = is_theirs

    drafts = [(await propose("1", red=red))[0][2] for red in (False, True, False)]

    assert drafts == [is_theirs, True, is_theirs]


async def test_a_persons_title_text_and_draft_stay(github, repo, propose):
    await propose("1")
    await github.edit_issue(repo.pulls[0], title="Mine")
    repo.pulls[0].draft = True
    assert await propose("2") == [("Mine", "Text 2, is_draft=True", True)]

    await github.edit_issue(repo.pulls[0], body="My own")
    assert await propose("3") == [("Mine", "My own", True)]


async def test_a_lost_answer_opens_no_second_one_and_a_closed_one_gives_way_only_to_a_new_version(
    github, repo, propose
):
    github.fail("POST .*/pulls", times=1, after_effect=True)
    with pytest.raises(Unavailable):
        await propose("1")
    assert len(await propose("1")) == 1

    await github.close(repo.pulls[0])
    assert [len(await propose(tag)) for tag in "12"] == [1, 2]
