"""Gives agents their tools for memory and for a to-do list.

Their text is sent with each request, so it is short.
"""

from pydantic import Field

from devloop.api import Tool
from devloop.concurrency import finish_in_thread
from devloop.engine.calls.todos import Todos
from devloop.records import events
from devloop.records.base import Record
from devloop.records.errors import Rejected
from devloop.records.logs import Source
from devloop.records.roles.agent_state import CallKey, RoleName, TodoStatus, agent_key
from devloop.store.memory import Memory
from devloop.store.project_store import ProjectStore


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


def source_of(role: RoleName) -> Source:
    return "pm-agent" if role == "pm" else role


def memory_tool(store: ProjectStore, memory: Memory, call: CallKey) -> Tool:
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

    return Tool("record_memory", "Keep a lesson for later projects.", Lesson, record_memory)


def progress_tools(store: ProjectStore, call: CallKey, todos: Todos) -> list[Tool]:
    """Returns the tools that show how a long call is going. One that ends with its first reply has no use for them."""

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
        Tool("write_todolist", "Show your plan, for long work.", Plan, write_todolist),
        Tool("update_todo_item", "Mark an item of it.", ItemUpdate, update_todo_item),
        Tool("update_runtime_state", "Say which item you are on.", Position, update_runtime_state),
        Tool("timeline_append", "Note a decision for people.", Note, timeline_append),
    ]
