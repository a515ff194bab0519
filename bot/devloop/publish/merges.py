"""Hands people's commits to the engine, which merges and tests them."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from devloop.projects import Projects
from devloop.publish.survey import Survey
from devloop.records.messages import Message
from devloop.records.text import inert, one_line
from devloop.store.git import Repository


async def offer(engine: Projects, project_id: str, survey: Survey) -> None:
    """One line of commits at a time, because the engine merges only the newest that it is told of."""
    folder = await asyncio.to_thread(engine.folder, project_id)
    offered = [message.commit for message in await asyncio.to_thread(folder.messages) if message.kind == "merge"]
    commit = _to_offer(survey, offered[-1] if offered else None)
    if commit is None:
        return
    git = survey.twins.git
    await _hand_over(git.path, folder.root, commit)
    name = (await git.run("log", "-1", "--format=%an", commit)).decode(errors="replace")
    author = inert(one_line(name, 100)) or "someone"
    text = f"Commits by {author}" if survey.incoming else "The commits that could not be merged were taken back"
    message_id = f"merge-{len(offered) + 1}"
    await engine.send(
        project_id, Message(id=message_id, kind="merge", author=author, text=text, at=datetime.now(UTC), commit=commit)
    )


def _to_offer(survey: Survey, last: str | None) -> str | None:
    if survey.incoming:
        return survey.incoming[0] if survey.incoming[0] != last else None
    local, head = survey.twins.local, survey.work.head
    withdrawn = last is not None and not (last in local and local.contains(head, last))
    return head if withdrawn else None  # with nothing left to merge, a conflict is over


async def _hand_over(source: Path, root: Path, commit: str) -> None:
    await Repository(root).run("fetch", "--quiet", "--no-tags", str(source), f"{commit}:refs/incoming/{commit}")
