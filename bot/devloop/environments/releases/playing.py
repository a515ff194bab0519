"""Carries out a `PlayJob`: each case on empty data, and then the upgrade from the last version."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress

from devloop.environments.releases.stage import DidNotStart, Installation, Stage
from devloop.environments.releases.steps import Made, Player
from devloop.records.integration.cases import Case, CaseStep, Observed, Playback, PlayedCase, Reread, Screenshot
from devloop.records.integration.job import PlayJob, Release
from devloop.records.integration.matching import step_mismatch
from devloop.records.proof.checks import InstallFailed
from devloop.records.text import trimmed

MAX_SCREENSHOTS = 24
_MAX_LOG = 20_000

SetStage = Callable[[Sequence[Release]], AbstractAsyncContextManager[Stage]]
Reads = dict[tuple[str, int], Made]  # by case and step


class _OutOfTime(Exception):
    """Stands for TimeoutError, which is an OSError and so would pass for a fault of the machine's."""


async def play(job: PlayJob, set_stage: SetStage) -> Playback:
    """Plays a job. Raises EnvironmentFault, but never for what a release does."""
    try:
        playback = await _on_empty_data(job, set_stage)
        has_passed = all(case.steps and not any(map(step_mismatch, case.steps)) for case in playback.cases)
        if job.previous and has_passed:
            with suppress(InstallFailed, DidNotStart):  # a version that can no longer be run has no data to offer
                return await _upgraded(job, set_stage, playback)
    except _OutOfTime:
        return Playback(cases=[], timed_out=True)
    return playback


@asynccontextmanager
async def _limited(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise _OutOfTime from None


async def _on_empty_data(job: PlayJob, set_stage: SetStage) -> Playback:
    screenshots: list[Screenshot] = []
    try:
        async with set_stage([job.release]) as stage:
            await stage.installations[0].build()
            async with _limited(job.timeout_s):
                cases = await _each(stage, stage.installations[0], job.cases, stage.data.empty, screenshots)
    except (InstallFailed, DidNotStart) as failure:
        cases = _unplayed(job.cases, failure)
    logs = {case.log: case.id for case in reversed(cases) if case.log}
    log = "\n".join(f"== {case}\n{log}" for log, case in reversed(logs.items()))
    return Playback(cases=cases, screenshots=screenshots[:MAX_SCREENSHOTS], process_log=trimmed(log.strip(), _MAX_LOG))


async def _each(
    stage: Stage,
    release: Installation,
    cases: Sequence[Case],
    reset: Callable[[], Awaitable[None]],
    screenshots: list[Screenshot],
) -> list[PlayedCase]:
    """Plays each case on a new start, after `reset` has put the data as it should be."""
    played: list[PlayedCase] = []
    for case in cases:
        await reset()
        try:
            await release.start()
            played.append(await (player := Player(release, stage.client)).play(case))
        except DidNotStart as failure:  # the others would start in the same way
            return [*played, *_unplayed(cases[len(played) :], failure)]
        finally:
            await release.stop()
        screenshots += player.screenshots
    return played


async def _upgraded(job: PlayJob, set_stage: SetStage, playback: Playback) -> Playback:
    """Adds what the release does with the last version's data, if that stored any."""
    async with set_stage(job.releases) as stage:
        (new, old), data = stage.installations, stage.data
        await old.build()
        await new.build()
        async with _limited(job.timeout_s):
            reads = await _store_data(stage, old, job.previous_cases)
            if not data.may_hold_anything:
                return playback
            await data.save()
            on_empty, first, second = [
                await _read(stage, old, reads, reset) for reset in (data.empty, *[data.restore] * 2)
            ]
            try:
                after = await _read(stage, new, reads, data.restore)
            except DidNotStart as failure:
                return playback.but(on_old_data=_unplayed(job.cases, failure))
            on_old_data = await _each(stage, new, job.cases, data.restore, [])
    rereads = [
        Reread(case=case, step=step, on_empty_data=empty, before=(one, other), after=now, log=log)
        for (case, step), (empty, _), (one, _), (other, _), (now, log) in zip(
            reads, on_empty, first, second, after, strict=True
        )
    ]
    return playback.but(on_old_data=on_old_data, rereads=rereads)


async def _store_data(stage: Stage, release: Installation, cases: Sequence[Case]) -> Reads:
    """Plays all cases on the same data, and returns the steps that may read it, as they were made."""
    reads: Reads = {}
    await release.start()
    for case in cases:
        await (player := Player(release, stage.client)).play(case)
        for number, made in enumerate(player.made, 1):
            if read := _as_read(made.step):
                reads[case.id, number] = Made(read, made.cookies)
    await release.stop()
    return reads


def _as_read(step: CaseStep) -> CaseStep | None:
    """Returns a step as a read that waits for nothing. Nothing says whether a command only reads, so each counts."""
    action, _, target = step.call.partition(" ")
    if action not in ("$", "GET", "OPEN"):
        return None
    return step.but(call=f"GET {target}" if action == "OPEN" else step.call, within_s=None)


async def _read(
    stage: Stage, release: Installation, reads: Reads, reset: Callable[[], Awaitable[None]]
) -> list[tuple[Observed, str]]:
    """Makes the reads, and returns each answer with the release's log. What a command writes, no later read meets."""
    answers, is_spoilt = [], True
    try:
        for read in reads.values():
            if is_spoilt:
                await release.stop()
                await reset()
                await release.start()
            player = Player(release, stage.client, read.cookies)
            answers.append((await player.make(read.step), player.log))
            is_spoilt = read.step.is_command
    finally:
        await release.stop()
    return answers


def _unplayed(cases: Sequence[Case], failure: Exception) -> list[PlayedCase]:
    return [PlayedCase(id=case.id, steps=[], log=trimmed(str(failure), 8000)) for case in cases]
