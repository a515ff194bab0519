from dataclasses import replace

import pytest

from devloop.api import Question
from devloop.cli.wiring import assemble
from devloop.github.api.link import Link
from devloop.github.mirror.plan import thread_writes
from devloop.github.state.mirror_state import MirrorState
from devloop.github.state.writes import Urgency
from devloop.testing.scripted import ModelReply
from tests.agents.outage import Outage
from tests.github.site import until


@pytest.fixture
def plugins():
    """The real roles, because this folder's stand-ins call no model."""
    return []


@pytest.fixture
def outage():
    return Outage()


@pytest.fixture
def services(model, cache_dir, options, outage):
    return assemble(outage.backend(model.choice()), cache_dir, options)


async def test_the_status_comment_says_why_the_model_is_waited_for(github, repo, site, script, model, outage):
    script["pm/init"] = [ModelReply("No `upstream` <b>", status=502), Question(question="Which word?")]
    issue = await github.open_issue(repo, "A counter")
    cause = f"{model.url} is unavailable (HTTP 502): No `upstream` <b> ``"
    await until(lambda: issue.app_comments and cause in issue.app_comments[0].body)

    snapshot = site.engine.snapshot(await site.project_id(issue))
    mirror = MirrorState.read(snapshot, Link.current(snapshot.project), site.engine.folder(snapshot.project.id))
    mirror = replace(mirror, posted=mirror.posted.but(status="an earlier text", heading=mirror.label.text))
    for cause, urgency in [("It is down", Urgency.RESULT), (None, Urgency.PROGRESS)]:  # only progress waits its turn
        agents = {key: agent.but(status="running", outage=cause) for key, agent in snapshot.agents.items()}
        assert thread_writes(replace(mirror, snapshot=snapshot.but(agents=agents)))[0].urgency is urgency

    outage.over.set()
    await site.settle(issue)
    assert "unavailable" not in issue.app_comments[0].body
