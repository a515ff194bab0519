"""Keeps the to-do list of one call, which the agent writes or its role writes for it."""

from collections.abc import Sequence

from devloop.records.errors import Rejected
from devloop.records.events import TodolistWritten, TodoStep
from devloop.records.roles.agent_state import TodoItem, Todolist, TodoStatus
from devloop.records.text import one_line
from devloop.store import layout
from devloop.store.step import Step


class Todos:
    def __init__(self, key: str) -> None:
        self._key = key
        self.items: list[TodoItem] = []
        self._restored = False

    @property
    def current(self) -> int:
        unfinished = (index for index, item in enumerate(self.items) if item.status in ("todo", "doing"))
        return next(unfinished, max(len(self.items) - 1, 0))

    def restore(self, todolist: Todolist) -> None:
        self.items, self._restored = list(todolist.items), True

    def plan(self, step: Step, descriptions: Sequence[str]) -> None:
        """Writes the role's own plan, unless a list was restored, which is further on."""
        if self._restored:
            self._restored = False
            self._announce(step)
        else:
            self.write(step, descriptions)

    def write(self, step: Step, descriptions: Sequence[str]) -> None:
        self.items = [
            TodoItem(id=f"step-{number:03}", description=one_line(description, 200))
            for number, description in enumerate(descriptions, 1)
        ]
        self._mark(step, 0, "doing")
        self._announce(step)

    def _announce(self, step: Step) -> None:
        at, items = self._save(step), [item.description for item in self.items]
        step.emit(TodolistWritten(at.agent, at.unit_id, at.current_step, at.total_steps, at.description, items))

    def update(self, step: Step, item_id: str, status: TodoStatus, output_ref: str | None = None) -> None:
        ids = [item.id for item in self.items]
        if item_id not in ids:
            raise Rejected(f"There is no item {item_id}. The items are: {', '.join(ids) or 'none yet'}.")
        self._mark(step, ids.index(item_id), status, output_ref)
        if status == "done" and self.items[self.current].status == "todo":
            self._mark(step, self.current, "doing")
        step.emit(self._save(step))

    def advance(self, step: Step) -> None:
        if self.items and self.items[self.current].status == "doing":
            self.update(step, self.items[self.current].id, "done")

    def close(self, step: Step, status: TodoStatus) -> None:
        """Ends the current item as the call ends, and begins no other."""
        if self.items and self.items[self.current].status == "doing":
            self._mark(step, self.current, status)
            step.emit(self._save(step))

    def _mark(self, step: Step, index: int, status: TodoStatus, output_ref: str | None = None) -> None:
        item = self.items[index]
        self.items[index] = item.but(
            status=status,
            started_at=item.started_at or step.now,
            finished_at=step.now if status in ("done", "failed") else None,
            output_ref=output_ref or item.output_ref,
        )

    def _save(self, step: Step) -> TodoStep:
        agent = step.state.agents[self._key]
        current = self.items[self.current]
        todolist = Todolist(
            agent=agent.agent,
            call_id=agent.call_id,
            created_at=agent.started_at,
            items=self.items,
            current=current.id,
            progress_pct=100 * sum(item.status == "done" for item in self.items) / len(self.items),
        )
        step.write(layout.todolist(self._key), todolist.to_file())
        step.put_agent(agent.but(current_step=self.current, total_steps=len(self.items)))
        return TodoStep(agent.agent, agent.unit_id, self.current, len(self.items), current.description)
