"""Briefs a Coder or a Tester against the revision of the design that it last worked to."""

import asyncio
from contextlib import suppress

from devloop.engine.drafts import Draft
from devloop.engine.moves import change_unit
from devloop.records.agent_state import RoleName
from devloop.records.briefs import Brief, brief
from devloop.records.design import Sdd
from devloop.store import layout
from devloop.store.step import Step


async def brief_for(draft: Draft, role: RoleName) -> Brief:
    shop, earlier = draft.shop, None
    if (rev := draft.unit.written_for.get(role)) and rev != shop.sdd.rev:
        with suppress(FileNotFoundError):  # the contract itself is enough to work from
            earlier = await shop.read(f"{layout.sdd_archive(rev)}/{layout.SDD}", Sdd)
    return await asyncio.to_thread(brief, shop.prd, shop.sdd, draft.unit_id, earlier)


def note_hand_in(step: Step, draft: Draft, role: RoleName) -> None:
    written_for = step.state.units[draft.unit_id].written_for
    change_unit(step, draft.unit_id, written_for=written_for | {role: draft.shop.sdd.rev})
