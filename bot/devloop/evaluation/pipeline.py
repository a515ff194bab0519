"""Builds a task with DevLoop's roles. Nobody answers a question or lifts a block: what last shipped is scored."""

import uuid
from datetime import UTC, datetime
from pathlib import Path

from devloop.engine.engine import Engine
from devloop.evaluation.bases import EVAL, project_for
from devloop.evaluation.results import Built, Candidate, Stop
from devloop.evaluation.tasks import Words
from devloop.product.objects import ObjectStore
from devloop.records.base import Tree
from devloop.records.messages import Message
from devloop.records.state.project import Project, Usage
from devloop.records.state.shipment import Shipment
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import one_line
from devloop.store import layout
from devloop.store.data_dir import DataDir
from devloop.store.folder import ProjectFolder

_OUTSIDE = ("provider", "environment", "storage", "recovery")


async def build_with_roles(engine: Engine, words: Words, base: Tree | None = None) -> Built:
    """Builds a task as a project.

    The engine's data folder is this attempt's alone, so it holds no lessons of other tasks.
    """
    is_new = engine.data.find(EVAL) is None
    project = await project_for(engine, words.requirement, base or {})
    folder = engine.data.folder(project.id)

    async def say(text: str, message_id: str) -> None:
        message = Message(id=message_id, kind="comment", author=EVAL, text=text, at=datetime.now(UTC))
        await engine.send(project.id, message)
        await engine.at_rest(project.id)

    def rounds_sent() -> int:
        return sum(message.id.startswith("feedback-") for message in folder.messages())

    if not is_new and (project.at_work or _is_held_up(project)):
        await say("/resume", f"resume-{uuid.uuid4()}")
    await engine.at_rest(project.id)
    # The last round that was sent may not have been read. Sending it again only wakes the project.
    for number in range(max(rounds_sent(), 1), words.rounds):
        if engine.snapshot(project.id).project.status != "shipped":
            break
        await say(words.feedback[number - 1], f"feedback-{number}")

    state = engine.snapshot(project.id)
    tag = state.project.shipped_tag
    return Built(
        folder=str(folder.root),
        usage=state.project.total_usage,
        stop=_stop(state, 1 + rounds_sent()),
        candidate=await _release(engine.object_store(state.project), folder, tag) if tag else None,
    )


def spent_by_roles(data_dir: Path) -> Usage:
    return sum((folder.project().total_usage for folder in DataDir(data_dir).folders()), Usage())


def _is_held_up(project: Project) -> bool:
    by_the_daily_cap = project.blocked_reason == "token_budget" and project.token_used < project.token_budget
    return by_the_daily_cap or project.blocked_reason in _OUTSIDE


def _stop(state: Snapshot, round_: int) -> Stop | None:
    project, notice = state.project, state.stop
    if project.status == "shipped":
        return None
    said = [notice.headline.removeprefix("Stopped: "), *notice.lines, notice.log] if notice else []
    reason = project.blocked_reason or project.status
    return Stop(round=round_, reason=reason, detail=one_line(" ".join(said), 1000), outside=_is_held_up(project))


async def _release(objects: ObjectStore, folder: ProjectFolder, tag: str) -> Candidate:
    """Exports a version with its own recipe, since a later round may have changed the project's and then stopped."""
    shipped = folder.read(layout.shipment(tag), Shipment).change
    assert shipped
    return Candidate(files=await objects.contents(shipped.commit), recipe=shipped.base.recipe)
