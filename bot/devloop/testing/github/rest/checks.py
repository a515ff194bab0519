"""Serves check runs, commit statuses, and the way to a job's log."""

from aiohttp import web

from devloop.testing.github import bare, code_shapes
from devloop.testing.github.errors import Denied, invalid, only
from devloop.testing.github.rest.base import REPO, Endpoints, given, number
from devloop.testing.github.shapes import Json
from devloop.testing.github.world import CheckRun, Repo


class Checks(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(REPO + "/check-runs", self._create),
            web.patch(REPO + r"/check-runs/{id:\d+}", self._edit),
            web.get(REPO + "/commits/{ref:.+}/check-runs", self._list),
            web.get(REPO + r"/check-runs/{id:\d+}/annotations", self._list_annotations),
            web.get(REPO + "/commits/{ref:.+}/status", self._combined_status),
            web.get(REPO + r"/actions/jobs/{id:\d+}/logs", self._log),
        ]

    async def _commit(self, repo: Repo, ref: str) -> str:
        if sha := await bare.resolve(self.forge.git_dir(repo), ref):
            return sha
        raise Denied(422, f"No commit found for SHA: {ref}")

    def _run_of(self, fields: Json) -> CheckRun:
        run = CheckRun.model_validate(fields)
        if run.conclusion:
            run.status, run.completed_at = "completed", run.completed_at or self.forge.clock.stamp()
        elif run.status == "completed" or run.completed_at:
            raise invalid("CheckRun", "missing_field", field="conclusion")
        return run

    async def _create(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "checks=write")
        run = self._run_of(
            {"started_at": self.forge.clock.stamp()} | await given(request) | {"id": self.world.new_id()}
        )
        if await self._commit(repo, run.head_sha) != run.head_sha:  # such as a name, or an annotated tag's own id
            raise Denied(422, f"No commit found for SHA: {run.head_sha}")
        repo.check_runs.append(run)
        self.forge.save()
        return web.json_response(code_shapes.check_run(self.shapes, repo, run), status=201)

    async def _edit(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "checks=write")
        run = only(run for run in repo.check_runs if run.id == number(request, "id"))
        vars(run).update(self._run_of(run.model_dump() | await given(request)))
        self.forge.save()
        return web.json_response(code_shapes.check_run(self.shapes, repo, run))

    async def _list(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "checks=read")
        sha, name = await self._commit(repo, request.match_info["ref"]), request.query.get("check_name")
        runs = [run for run in (*repo.check_runs, *repo.jobs) if run.head_sha == sha and name in (None, run.name)]
        if request.query.get("filter") != "all":
            runs = list({run.name: run for run in runs}.values())
        return self.page(request, [code_shapes.check_run(self.shapes, repo, run) for run in runs[::-1]], "check_runs")

    async def _list_annotations(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "checks=read")
        run = only(run for run in (*repo.check_runs, *repo.jobs) if run.id == number(request, "id"))
        return self.page(request, [code_shapes.annotation(self.shapes, repo, run, *each) for each in run.annotations])

    async def _combined_status(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "statuses=read")
        sha = await self._commit(repo, request.match_info["ref"])
        latest = list({each.context: each for each in repo.statuses if each.sha == sha}.values())
        states, url = {each.state for each in latest}, f"{self.shapes.repo_url(repo.id)}/commits/{sha}"
        state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
        about = {"state": state, "sha": sha, "repository": self.shapes.repo(repo), "commit_url": url}
        shapes = [code_shapes.status(self.shapes, repo, each) for each in latest]
        return self.page(request, shapes, "statuses", **about, url=f"{url}/status")

    async def _log(self, request: web.Request) -> web.Response:
        job = only(job for job in self.repo(request, "actions=read").jobs if job.job_id == number(request, "id"))
        return web.Response(status=302, headers={"Location": f"{self.shapes.site}/-/logs/{job.job_id}"})
