"""From an issue to one commit, through real git, a real sandbox and the repository's own test command."""

from devloop.environments.environments import Environments
from devloop.testing import library as slugs


async def test_an_issue_becomes_one_proven_commit_in_three_requests(change, library, model, monkeypatch):
    whole_runs, run = [], Environments.run
    monkeypatch.setattr(Environments, "run", lambda *args: whole_runs.append(not args[2].only) or run(*args))

    project = await change()

    assert project.statuses == {"R1": "proven"}
    assert project.shipped.is_proven
    assert project.history == [slugs.PLAN.title]
    assert project.shipped.base.commit == library.git("rev-parse", "HEAD")
    assert (project.file(slugs.CODE_PATH), project.file(slugs.TEST_PATH)) == (slugs.FIXED, slugs.NEW_TESTS)
    assert sum(whole_runs) == 2  # the baseline, and the change
    asked = {request.call.role: request for request in model.requests}
    assert len(model.requests) == len(asked) == 3
    assert "slugs.py:6: def slugify" in asked["pm"].prompt
    assert slugs.CODE.strip() in asked["coder"].prompt
    assert slugs.TESTS.strip() in asked["tester"].prompt
    assert f"code(change-be): {project.shipped.commit[:12]} · attempt 1" in project.subjects
    assert (project.tags, project.git("status", "--porcelain")) == (["shipped-v1-1"], "")
    assert not (project.root / "units/change-be/draft").exists()
    assert "A change to main" in (await project.say("/status")).told
