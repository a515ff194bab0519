"""Makes the jobs that play cases, and reads their results."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Literal

from devloop.api import (
    AgentTimeout,
    Build,
    Case,
    Context,
    IntegrationTask,
    Job,
    JobResult,
    NoRecipe,
    Packages,
    Playback,
    PlayedCase,
    Program,
    RecipeProposal,
    RecipeTask,
    Record,
    RoleName,
    Service,
    Tree,
    trimmed,
)

_MAX_LOG = 20_000


class Integrator:
    name: RoleName = "integrator"

    async def run(self, task: IntegrationTask, context: Context) -> Playback:
        upgrade = ["Let the last release store data", "Play the cases on that data"] if task.previous else []
        await context.plan("Play each case on empty data", *upgrade)
        result = await _play(_job(task, task.build, task.cases, context, "each", {}), context)
        cases = _played(result, task.cases)
        log = "\n".join([*(f"== {case.id}\n{case.log}" for case in cases if case.log), result.driver.output])
        on_old_data = await _on_old_data(task, task.previous, context) if task.previous else None
        return Playback(cases=cases, on_old_data=on_old_data, process_log=trimmed(log.strip(), _MAX_LOG))

    async def run_change(self, task: RecipeTask, context: Context) -> Record:
        """Asks a model for a recipe, which is the only thing that the Integrator ever asks one for."""
        await context.plan("Find out how the repository is installed and tested")
        answers: list[type[Record]] = [RecipeProposal, NoRecipe]
        prompt = context.prompt("change/integrator/recipe", task=task)
        return await context.ask(context.prompt("change/integrator/system"), prompt, answers)


async def _on_old_data(task: IntegrationTask, previous: Build, context: Context) -> list[PlayedCase] | None:
    await context.next_step()
    old = await _play(_job(task, previous, previous.design.cases, context, "once", {}), context)
    await context.next_step()
    if not old.data:
        return None
    return _played(await _play(_job(task, task.build, task.cases, context, "each", old.data), context), task.cases)


async def _play(job: Job, context: Context) -> JobResult:
    result = await context.run_job(job)
    if result.driver.timed_out:
        raise AgentTimeout(f"The integration cases were not all played within {job.timeout_s:g} s.")
    return result


def _job(
    task: IntegrationTask,
    build: Build,
    cases: Sequence[Case],
    context: Context,
    start: Literal["each", "once"],
    data: Tree,
) -> Job:
    """Makes the job that plays cases on a build.

    With `each`, every case starts on a copy of `data`. With `once`, they share it, and it is returned.
    """
    code = [f"units/{unit.id}/code" for unit in build.design.units]
    # The driver is Python whatever the release is. Test tools stay out, as they do for ./run.
    packages = {"python": Packages(stack="python", pins=[]), **build.packages}
    return Job(
        packages=[each.but(test_pins=[]) for each in packages.values()],
        services=_services(build, context),
        command=Program(argv=["sh", "-c"], files=build.files, code=code),
        driver=Program(argv=["python", "-m", "player.driver", start], files=_driver_files(cases)),
        data=dict(data),
        return_data=start == "once",
        timeout_s=task.timeout_s,
    )


def _services(build: Build, context: Context) -> list[Service]:
    entry = build.design.unit(build.design.entry)
    if entry.runtime.kind != "service" and not entry.exports.http:
        return []
    start = context.stacks[entry.stack].release(build.design, build.packages[entry.stack], {}).start
    argv = ["sh", "-c", f"exec {start}"]
    return [Service(name=entry.id, health=entry.runtime.health or "/health", argv=argv, files=build.files)]


def _driver_files(cases: Sequence[Case]) -> dict[str, bytes]:
    folder = files("devloop_plugins.roles.integrator")
    sources = {f"player/{name}": folder.joinpath(name).read_bytes() for name in ("driver.py", "placeholders.py")}
    return {**sources, "cases.json": json.dumps([case.model_dump(mode="json") for case in cases]).encode()}


def _played(result: JobResult, cases: Sequence[Case]) -> list[PlayedCase]:
    played = [PlayedCase.model_validate_json(line) for line in result.files.get("played", b"").splitlines()]
    log = f"This case could not be played.\n{trimmed(result.driver.output, _MAX_LOG)}"
    return played + [PlayedCase(id=case.id, steps=[], log=log) for case in cases[len(played) :]]
