"""The Architect turns the PRD into units, contracts and integration cases."""

import json

from devloop.api import Context, DesignTask, Record, Rejected, RoleName, SplitTask, Tool
from devloop_plugins.roles.design_guide import guide_tools, system_prompt

_STEPS = {
    "generate": "Design the units, their contracts and the cases",
    "revise": "Bring the design up to the new PRD",
    "patch": "Patch the design after triage",
    "reproduce": "Write a case for the reported bug",
    "vary": "Give the repaired cases other inputs",
}


class Architect:
    name: RoleName = "architect"

    async def run(self, task: DesignTask, context: Context) -> Record:
        await context.plan(_STEPS[task.mode])
        units_read: set[str] = set()
        answer = await _ask(task, context, units_read)
        if task.overwrites_unseen(answer, units_read):  # what it never saw would be lost
            return await _ask(task.but(is_shown_whole=True), context, units_read)
        return answer

    async def run_change(self, task: SplitTask, context: Context) -> Record:
        await context.plan("Split the change into units")
        prompt = context.prompt("change/architect/split", task=task)
        return await context.ask(context.prompt("change/architect/system"), prompt, context.answers)


class _Units(Record):
    ids: list[str]


async def _ask(task: DesignTask, context: Context, units_read: set[str]) -> Record:
    prompt = context.prompt(f"architect/{task.mode}", task=task)
    tools = [*guide_tools(task, context), *_unit_tools(task, units_read)]
    return await context.ask(system_prompt(task, context), prompt, context.answers, tools)


def _unit_tools(task: DesignTask, units_read: set[str]) -> list[Tool]:
    async def read(asked: _Units) -> str:
        if not (shown := task.shown_units(asked.ids))["units"]:
            raise Rejected(f"Name some of these units: {', '.join(task.outlined)}.")
        units_read.update(asked.ids)
        return json.dumps(shown, ensure_ascii=False)

    return [Tool("read_units", "Units whole, with their cases.", _Units, read)] if task.outlined else []
