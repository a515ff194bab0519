from dataclasses import replace

import pytest

from devloop.engine.phases import prepare
from devloop.github.settings import Pace
from devloop.testing import library as slugs
from tests.github.pulls.stage import Stage

LINT = 'import sys\n\nsys.exit("slugs.py:1:1: error: a TODO is left" if "TODO" in open("slugs.py").read() else 0)\n'
WORKFLOW = "on: pull_request\njobs:\n  lint:\n    steps:\n      - run: python lint.py\n"
PACE = replace(Pace.quick(), gather_s=0.002, progress_gap_s=0, first_retry_s=0.002, longest_retry_s=0.01)


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def pace():
    return PACE


@pytest.fixture
async def repo(github, script, monkeypatch):
    monkeypatch.setattr(prepare, "FIRST_WAIT_S", 0.001)
    slugs.script_the_fix(script)
    repo = await github.create_repo("slugs", collaborators={"bob": "write"})
    await github.commit(repo, slugs.FILES | {"lint.py": LINT, ".github/workflows/ci.yml": WORKFLOW})
    return repo


@pytest.fixture
async def stage(github, services, tmp_path, pace, remembered_jobs):
    async with Stage(github, services, tmp_path / "data", pace) as stage:
        yield stage


async def open_issue(stage, repo):
    title, _, body = slugs.ISSUE.partition("\n\n")
    issue = await stage.github.open_issue(repo, title, body, labels=["devloop"])
    await stage.rest()
    return issue


@pytest.fixture
async def pull(stage, repo):
    await open_issue(stage, repo)
    return repo.pulls[0]


def said(comments):
    """What DevLoop wrote, without the hidden markers."""
    return [each.body.partition("\n\n")[2] for each in comments if each.by_app]


def job_log(command, output):
    lines = [f"##[group]Run {command}", "env:", "  HOME: /home/runner", "##[endgroup]", *output.split("\n")]
    lines += ["##[error]Process completed with exit code 1.", "Post job cleanup."]
    return "".join(f"2027-01-04T10:00:00.1234567Z {line}\n" for line in lines)
