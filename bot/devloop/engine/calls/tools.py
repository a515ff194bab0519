"""Gives every agent its tools for memory, a to-do list, and reading the linked repository.

Their text is sent with each request, so it is short.
"""

import asyncio
from pathlib import Path

from pydantic import Field

from devloop.api import Tool
from devloop.concurrency import finish_in_thread
from devloop.engine.calls.todos import Todos
from devloop.records import events
from devloop.records.agent_state import CallKey, RoleName, TodoStatus, agent_key
from devloop.records.base import Record
from devloop.records.errors import Rejected
from devloop.records.logs import Source
from devloop.records.text import text_page
from devloop.store.memory import Memory
from devloop.store.project_store import ProjectStore

_PAGE_CHARACTERS = 16_000


class Lesson(Record):
    topic: str
    content: str
    relevance: float = Field(ge=0, le=1)


class Plan(Record):
    items: list[str] = Field(min_length=1, max_length=50)


class ItemUpdate(Record):
    id: str
    status: TodoStatus
    output_ref: str = ""


class Position(Record):
    current_step: int = Field(ge=0)


class Note(Record):
    kind: str
    summary: str
    ref: str = ""


class FilePage(Record):
    path: str = ""
    page: int = 1


def source_of(role: RoleName) -> Source:
    return "pm-agent" if role == "pm" else role


def agent_tools(store: ProjectStore, memory: Memory, call: CallKey, todos: Todos) -> list[Tool]:
    async def record_memory(lesson: Lesson) -> str:
        project = store.state.project
        await finish_in_thread(
            memory.record,
            call.role,
            lesson.topic,
            lesson.content,
            lesson.relevance,
            project_id=project.id,
            private=project.origin.private,
            now=store.clock(),
        )
        return "ok"

    async def write_todolist(plan: Plan) -> str:
        async with store.step() as step:
            todos.write(step, plan.items)
        return ", ".join(item.id for item in todos.items)

    async def update_todo_item(update: ItemUpdate) -> str:
        async with store.step() as step:
            todos.update(step, update.id, update.status, update.output_ref)
        return "ok"

    async def update_runtime_state(position: Position) -> str:
        if position.current_step >= len(todos.items):
            raise Rejected(f"The to-do list has {len(todos.items)} steps, counted from 0.")
        async with store.step() as step:
            agent = step.state.agents[agent_key(call.role, call.unit_id)].but(current_step=position.current_step)
            step.put_agent(agent)
            step.emit(events.AgentStep(agent.agent, agent.unit_id, agent.current_step, agent.total_steps))
        return "ok"

    async def timeline_append(note: Note) -> str:
        async with store.step() as step:
            step.log(source_of(call.role), note.kind, note.summary, note.ref or None, said_by_agent=True)
        return "ok"

    return [
        Tool("record_memory", "Keep a lesson for later projects.", Lesson, record_memory),
        Tool("write_todolist", "Show your plan, for long work.", Plan, write_todolist),
        Tool("update_todo_item", "Mark an item of it.", ItemUpdate, update_todo_item),
        Tool("update_runtime_state", "Say which item you are on.", Position, update_runtime_state),
        Tool("timeline_append", "Note a decision for people.", Note, timeline_append),
    ]


def repository_tools(copy: Path) -> list[Tool]:
    async def read(place: FilePage) -> str:
        text = await asyncio.to_thread(_text_at, copy, place.path)
        return text_page(text, place.page, _PAGE_CHARACTERS)

    about = "List a folder or read a file of the repository that this project is added to. Its code can't be imported."
    return [Tool("read_repository", about, FilePage, read)] if copy.is_dir() else []


def _text_at(copy: Path, relative: str) -> str:
    try:
        path = (copy / relative.lstrip("/")).resolve()
        if not path.is_relative_to(copy.resolve()):
            raise FileNotFoundError
        if path.is_dir():
            return "\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in path.iterdir()))
        return path.read_text(encoding="utf-8", errors="replace")
    except (OSError, ValueError):
        raise Rejected(f"There is no {relative!r} in the repository. An empty path lists its top.") from None
