"""The Integrator has a release started and the cases played on it. It asks a model only for a repository's recipe."""

from devloop.api import (
    AgentTimeout,
    Context,
    IntegrationTask,
    Playback,
    PlayJob,
    RecipeTask,
    Record,
    RoleName,
)


class Integrator:
    name: RoleName = "integrator"

    async def run(self, task: IntegrationTask, context: Context) -> Playback:
        upgrade = ", then on the last version's" if task.previous else ""
        await context.plan(f"Play each case on empty data{upgrade}")
        job = PlayJob(base=task.base, release=task.build.release, cases=task.cases, timeout_s=task.timeout_s)
        if task.previous:
            job = job.but(previous=task.previous.release, previous_cases=task.previous.design.cases)
        playback = await context.run_job(job)
        if playback.timed_out:
            raise AgentTimeout(f"The integration cases were not all played within {task.timeout_s:g} s.")
        return playback

    async def run_change(self, task: RecipeTask, context: Context) -> Record:
        """Asks a model for a recipe, which is the only thing that the Integrator ever asks one for."""
        await context.plan("Find out how the repository is installed and tested")
        prompt = context.prompt("change/integrator/recipe", task=task)
        return await context.ask(context.prompt("change/integrator/system"), prompt, context.answers)
