"""A project that is deleted while the bot runs leaves no work behind, and its issue steers nothing."""

import pytest
from structlog.testing import capture_logs

from devloop.testing.driver import Driver
from tests.github.site import until

pytestmark = pytest.mark.usefixtures("held_build")


async def test_the_bot_lets_go_of_a_deleted_project(github, repo, site, engine):
    issue = await github.open_issue(repo, "A greeter")
    await github.webhooks.flush()
    project = Driver(engine, await site.project_id(issue))
    await until(lambda: issue.comments)
    await project.say("/pause")  # the mirror has not shown this yet

    with capture_logs() as logs:
        await engine.delete(project.id)
        await github.comment(issue, "/resume")
        await github.webhooks.flush()
        await site.bot.caught_up()

    assert [entry for entry in logs if entry["log_level"] == "error"] == []
    assert (site.projects(), project.root.exists()) == ([], False)
    assert list(engine.data_path.glob("github/threads/*")) == []
