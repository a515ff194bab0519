"""Has the Integrator play cases on the product's head, and judges what it saw."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment
from devloop.engine.product.product import Product
from devloop.engine.rules.cases import case_failures, upgrade_failures
from devloop.engine.rules.verdicts import WHOLE_INTEGRATION
from devloop.records.design.model import Sdd
from devloop.records.errors import AgentTimeout
from devloop.records.integration.cases import Case, IntegrationFailure, IntegrationResult, Playback
from devloop.records.integration.placeholders import with_fresh_values
from devloop.records.roles.tasks import Build, IntegrationTask
from devloop.records.state.shipment import Shipment
from devloop.records.text import trimmed
from devloop.store import layout

UNNUMBERED = "run-int-00000000-0000"  # a result has this id until it is stored


@dataclass(frozen=True)
class Played:
    """Holds a judged result, and the report that it was judged from."""

    result: IntegrationResult
    playback: Playback


async def play(product: Product, cases: Sequence[Case], previous: str | None = None) -> Played:
    """Plays cases on the head. With `previous`, the tag of the last version, it is tried on that one's data too."""
    ctx, began = product.ctx, time.monotonic()
    build = Build(design=ctx.sdd.design, commit=product.head, recipe=product.base.recipe, root=product.change.root)
    old, old_sdd = await _shipped(product, previous) if previous else (None, None)
    # No code can know the values beforehand, since it is part of their seed; and a rerun gets no luckier ones.
    seed = await product.tree(product.head)
    cases = [with_fresh_values(case, seed) for case in cases]
    if old:
        old = old.but(
            design=old.design.but(cases=[with_fresh_values(case, f"old {seed}") for case in old.design.cases])
        )
    timeout_s = ctx.state.project.integrator_wallclock_ms / 1000
    task = IntegrationTask(base=product.base.commit, build=build, cases=cases, previous=old, timeout_s=timeout_s)
    try:
        async with call_role(ctx, Assignment("integrator", task, [Playback], _as_played)) as (playback, _):
            failures = case_failures(cases, playback.cases)
    except AgentTimeout as timeout:
        playback = Playback(cases=[], timed_out=True, process_log=str(timeout))
        failures = [_out_of_time(build, timeout)]
    if old_sdd and not failures:
        allowed = [each for each in ctx.sdd.loosened if each not in old_sdd.loosened]
        failures = upgrade_failures(cases, playback, old_sdd.design, build.design, allowed)
    result = IntegrationResult(
        run_id=UNNUMBERED,
        ok=not failures,
        passed=0 if playback.timed_out else len({case.id for case in cases} - {failure.case for failure in failures}),
        total=len(cases),
        commit=build.commit,
        timed_out=playback.timed_out,
        tried_on_old_data=playback.on_old_data is not None,
        failures=failures,
        process_log=trimmed(playback.process_log, 4000) if failures else "",
        duration_ms=round((time.monotonic() - began) * 1000),
    )
    return Played(result, playback)


async def _shipped(product: Product, tag: str) -> tuple[Build, Sdd]:
    ctx = product.ctx
    shipped = (await ctx.read(layout.shipment(tag), Shipment)).change
    assert shipped
    sdd = Sdd.model_validate_json(await ctx.git.run("cat-file", "blob", f"refs/tags/{tag}:{layout.SDD}"))
    return Build(design=sdd.design, commit=shipped.commit, recipe=shipped.base.recipe, root=product.change.root), sdd


async def _as_played(playback: Playback) -> Playback:
    """Accepts any playback: a case that failed is a result, and no reason to ask again."""
    return playback


def _out_of_time(build: Build, timeout: AgentTimeout) -> IntegrationFailure:
    return IntegrationFailure(
        case=WHOLE_INTEGRATION,
        failed_step=0,
        got=None,
        mismatch=str(timeout),
        involves=[build.design.entry],
        stderr_excerpt="",
    )
