"""Shows the Architect the rules for what it is to make, and lets it read the others.

A rule's topic is a kind of software, `several units` or `openapi`. In a stack's guide, a heading such as `## Pages`
begins the rules of a topic.
"""

import re
from collections.abc import Collection

from devloop.api import Context, DesignTask, Record, Rejected, Tool

_TOPICS = ("service", "command", "library", "pages", "several units", "openapi")
_MOST_REQUIREMENTS_OF_ONE_UNIT = 6  # with more, a split is at least worth weighing


class _Stack(Record):
    stack: str


def system_prompt(task: DesignTask, context: Context) -> str:
    stacks, topics = stacks_for(task, context.stacks), topics_for(task)
    return _rendered(task, context, stacks, topics, _left_out(task, context))


def guide_tools(task: DesignTask, context: Context) -> list[Tool]:
    """Returns the tool that gives all the rules, if a call that may design something new is shown only some."""

    async def read(asked: _Stack) -> str:
        if asked.stack not in context.stacks:
            raise Rejected(f"The stacks are {', '.join(context.stacks)}.")
        return _rendered(task, context, [asked.stack], _TOPICS, [])

    return [Tool("read_guide", "All the rules.", _Stack, read)] if _left_out(task, context) else []


def stacks_for(task: DesignTask, known: Collection[str]) -> list[str]:
    if task.sdd:
        return [task.sdd.design.unit(task.sdd.design.entry).stack]
    chosen = (task.prd.content.stack or "python").lower()
    return [chosen] if task.prd.content.kinds and chosen in known else list(known)


def topics_for(task: DesignTask) -> set[str]:
    if design := task.sdd and task.sdd.design:
        entry = design.unit(design.entry)
        topics = {entry.runtime.kind, *(unit.runtime.kind for unit in design.units if unit.runtime.kind == "pages")}
        found, is_large = set[str](topics), len(design.units) > 1
    else:
        found, is_large = set(task.prd.content.kinds or _TOPICS), False
    if "pages" in found:
        found |= {"service", "several units"}
    if is_large or len(task.prd.content.requirements) > _MOST_REQUIREMENTS_OF_ONE_UNIT:
        found.add("several units")
    return found | ({"openapi"} if re.search(r"(?i)openapi|swagger", task.prd.latest_requirement) else set())


def sections_on(topics: Collection[str], guide: str) -> str:
    """Leaves out of a guide the sections that are headed by another topic."""
    others = {f"## {topic}" for topic in _TOPICS if topic not in topics}
    sections = re.split(r"(?m)^(?=## )", guide)
    return "".join(each for each in sections if each.partition("\n")[0].strip().lower() not in others).strip()


def _left_out(task: DesignTask, context: Context) -> list[str]:
    if task.mode not in ("generate", "revise"):
        return []
    shown = {*topics_for(task), *stacks_for(task, context.stacks), "openapi"}  # a request says if it holds a document
    return [name for name in (*_TOPICS, *([] if task.sdd else context.stacks)) if name not in shown]


def _rendered(
    task: DesignTask, context: Context, stacks: list[str], topics: Collection[str], left_out: list[str]
) -> str:
    design = task.sdd.design if task.sdd else None
    guides = {name: sections_on(topics, context.stacks[name].guide("architect", design)) for name in stacks}
    return context.prompt("architect/system", guides=guides, topics=topics, design=design, left_out=left_out)
