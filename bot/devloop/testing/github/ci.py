"""Plays a repository's own CI: jobs of GitHub Actions, and commit statuses."""

from collections.abc import Sequence
from pathlib import Path

from aiohttp import web

from devloop.testing.github import bare, code_shapes
from devloop.testing.github.forge import Forge
from devloop.testing.github.world import ACTIONS, BOT, CheckRun, Conclusion, Repo, Status, StatusState


def log_file(forge: Forge, job_id: int) -> Path:
    return forge.folder / f"job-{job_id}.log"


def log_route(forge: Forge) -> web.RouteDef:
    """Serves logs as GitHub's storage does: to whoever has the address, and never to a request with a token."""

    async def serve(request: web.Request) -> web.StreamResponse:
        if "Authorization" in request.headers:
            return web.Response(status=401)
        return web.FileResponse(log_file(forge, int(request.match_info["id"])))

    return web.get(r"/-/logs/{id:\d+}", serve)


def _branches_at(forge: Forge, repo: Repo, sha: str) -> list[str]:
    return [name for name, tip in bare.refs(forge.git_dir(repo), "heads").items() if tip == sha]


async def run_job(
    forge: Forge,
    repo: Repo,
    sha: str,
    name: str,
    conclusion: Conclusion | None,
    log: bytes,
    annotations: Sequence[tuple[str, int, str]],
) -> CheckRun:
    """Adds a run of a job, which takes the place of any earlier one of its name. With no conclusion it is running."""
    now, job_id = forge.clock.stamp(), forge.world.new_id()
    run = CheckRun(
        id=forge.world.new_id(),
        name=name,
        head_sha=sha,
        status="completed" if conclusion else "in_progress",
        conclusion=conclusion,
        details_url=f"{forge.shapes.repo_page(repo)}/actions/runs/1/job/{job_id}",
        started_at=now,
        completed_at=now if conclusion else None,
        app=ACTIONS,
        job_id=job_id,
        annotations=list(annotations),
    )
    log_file(forge, job_id).write_bytes(log)
    branch, shape = (
        next(iter(_branches_at(forge, repo, sha)), None),
        code_shapes.check_run(forge.shapes, repo, run),
    )
    shape["check_suite"] |= {"head_branch": branch, "head_sha": sha}
    repo.jobs.append(run)
    # The sender is whoever pushed.
    forge.announce("check_run", repo, BOT, action="completed" if conclusion else "created", check_run=shape)
    return run


async def set_status(forge: Forge, repo: Repo, sha: str, context: str, state: StatusState, description: str) -> None:
    status = Status(
        id=forge.world.new_id(), sha=sha, context=context, state=state, description=description, at=forge.clock.stamp()
    )
    commit = code_shapes.status_commit(forge.shapes, repo, sha)
    tip = {"sha": sha, "url": commit["url"]}
    branches = [{"name": name, "commit": tip, "protected": False} for name in _branches_at(forge, repo, sha)]
    shape = code_shapes.status(forge.shapes, repo, status)
    del shape["node_id"], shape["url"]
    repo.statuses.append(status)
    forge.announce("status", repo, repo.owner, **shape, sha=sha, name=repo.full_name, commit=commit, branches=branches)
