"""What the simulated roles, stack and person saw, for the oracle to hold the project's files against."""

import asyncio
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class IntegrationRun:
    commit: str
    played: dict  # whether each case passed, by its id and its call
    after_event: int


@dataclass(frozen=True)
class ProductRun:
    """A run of the product's tests that came to its end."""

    files: dict
    is_whole: bool
    after_event: int


@dataclass
class Witness:
    events: list = field(default_factory=list)
    sent: list = field(default_factory=list)  # ids of messages, without repeats
    comments: dict = field(default_factory=dict)  # the words meant for the PM, by message id
    pm_calls: list = field(default_factory=list)  # of those that were accepted: the feedback given, and the answer
    suites_for: list = field(default_factory=list)  # each contract that the Tester answered for
    integration_runs: list = field(default_factory=list)
    product_runs: list = field(default_factory=list)
    tips: list = field(default_factory=list)  # of the branch that versions go to, in order
    objects: Path | None = None  # the store of the product's commits
    tokens: int = 0
    edited_by_hand: bool = False
    at_work: list = field(default_factory=list)
    faults: list = field(default_factory=list)  # raised inside a plugin, they would only be taken for its own
    reached: set = field(default_factory=set)
    pm_call: tuple | None = None
    _awaited: list = field(default_factory=list)

    def on_event(self, event):
        self.events.append(event)
        if event.name == "agent.done" and event.data["agent"] == "pm":
            self.pm_calls.append(self.pm_call)
        for name, future in self._awaited:
            if name == event.name and not future.done():
                future.set_result(None)

    def next_event(self, name):
        self._awaited = [(name, asyncio.get_running_loop().create_future())]
        return self._awaited[0][1]

    @contextmanager
    def working(self, who, unit_id=None):
        """Only work on units may overlap, and never the same work on one unit. A review goes on beside L2."""
        for other in self.at_work:
            if {who, other[0]} in ({"reviewer", "integrator"}, {"reviewer", "architect"}):
                continue
            if other == (who, unit_id) or not (unit_id and other[1]):
                self.faults.append(f"{who, unit_id} began while {other} was at work")
            elif other[1] != unit_id:
                self.reached.add("units in parallel")
        self.at_work.append((who, unit_id))
        try:
            yield
        finally:
            self.at_work.remove((who, unit_id))
