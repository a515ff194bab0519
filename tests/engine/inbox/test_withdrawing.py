"""`/withdraw` takes back a comment that is in no PRD yet."""

from tests.engine.parts import Held


async def test_the_pm_is_stopped_and_the_project_goes_back_to_where_it_waited(build, script):
    script["pm/incremental"] = pm = Held()
    project = await build(require_approval=True)

    for asked, outcome in enumerate(["approval", "shipped"], 1):
        await project.send("Make it purple.")
        await project.until(lambda asked=asked: pm.asked == asked)
        await project.say("/withdraw")

        assert (project.outcome, project.state.prd.rev, project.state.progress.feedback) == (outcome, 1, [])
        assert "No comment of yours is waiting" in (await project.say("/withdraw")).told
        await project.say("/approve")
    assert project.tags == ["shipped-v1-1"]
