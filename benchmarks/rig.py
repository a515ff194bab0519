"""Gives the benchmarks a real engine behind a scripted model, projects of any size, and a row of results."""

import logging
import random
import re
import resource
import string
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from itertools import pairwise, product
from unittest.mock import patch

import structlog

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.settings import load_settings
from devloop.cli.wiring import assemble, running_engine
from devloop.engine.services import Options
from devloop.records.roles.agent_state import ROLES
from devloop.sandbox.process import Process
from devloop.testing import library
from devloop.testing.in_process import with_in_process_runs
from devloop.testing.model_server import ModelServer
from devloop.testing.script import Script
from devloop.testing.stand_ins import Plugin, StandInRole
from tests.engine import in_process
from tests.support import words

UNIT_IDS = [f"{a}{b}-be" for a, b in product(string.ascii_lowercase[20:], string.ascii_lowercase)]


@dataclass(frozen=True)
class Row:
    measure: str
    value: float
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @classmethod
    def ratio(cls, measure, large, small, unit, *, at_most):
        return cls(measure, large / small, at_most, detail=f"{large:,.2f} {unit} over {small:,.2f}")

    @property
    def met(self):
        return self.value >= self.at_least if self.at_most is None else self.value <= self.at_most

    def __str__(self):
        target = f"≥ {self.at_least:g}" if self.at_most is None else f"≤ {self.at_most:g}"
        value = f"{self.value:,.0f}" if self.value >= 20 else f"{self.value:.2f}"
        return f"| {self.measure} | {value} | {target} | {'met' if self.met else 'MISSED'} | {self.detail} |"


def quieten():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))


def layered(count):
    """Lays out layers of about √count units, each needing one or two of the layer before, and an entry."""
    dice, width, (*ids, entry) = random.Random(0), round(count**0.5), UNIT_IDS[:count]
    layers = [ids[start : start + width] for start in range(0, len(ids), width)]
    needs = {
        unit_id: dice.sample(before, min(len(before), dice.randint(1, 2)))
        for before, layer in pairwise([[], *layers])
        for unit_id in layer
    }
    needs[entry] = [unit_id for unit_id in ids if not any(unit_id in others for others in needs.values())]
    return [words.unit(unit_id, needs=others) for unit_id, others in needs.items()]


def script_for(units):
    script = Script()
    script["architect/generate"] = words.design(*units)
    script["coder"], script["tester"] = words.codes(), words.checks()
    return script


def script_for_changes():
    """Fixes the library with other code and tests for each `Report N`, so that no verdict serves another."""

    def signed(source, request):
        return f"{source}\n# {re.search(r'Report [0-9]+', request.prompt)[0]}\n"

    script = Script()
    library.script_the_fix(script)
    script["coder/implement"] = lambda request: library.codes(signed(library.FIXED, request), library.RUN_TESTS)
    script["tester/write"] = lambda request: library.writes_tests(signed(library.NEW_TESTS, request))
    return script


@asynccontextmanager
async def engine_with(answer, folder, cache_dir=None, **options):
    async with ModelServer(answer) as model:
        backend = BuiltinBackend(dict.fromkeys(ROLES, model.choice()))
        services = assemble(backend, cache_dir or load_settings().cache_dir, Options(**options))
        async with running_engine(folder, services) as engine:
            yield engine, model


@asynccontextmanager
async def in_process_engine(answer, folder):
    """Runs the tests and cases of `words` in this process, so that a large project is built in seconds."""
    plugin = Plugin(stacks=[in_process.WordsStack()], roles=[StandInRole("integrator", in_process.play)])
    async with ModelServer(answer) as model:
        backend = BuiltinBackend(dict.fromkeys(ROLES, model.choice()))
        services = assemble(backend, load_settings().cache_dir, Options(), plugins=[plugin])
        async with running_engine(folder, with_in_process_runs(services, folder.with_name("reports"))) as engine:
            yield engine


@contextmanager
def commands_timed():
    """Times each sandboxed program from when it gets control until it exits.

    Setting up its sandbox is DevLoop's time.
    """
    spans, began = [], {}
    received, exited = Process.pipe_data_received, Process.process_exited

    def on_data(process, fd, data):
        received(process, fd, data)
        if process._began:
            began.setdefault(process, time.monotonic())

    def on_exit(process):
        holds_a_network = "read -r never" in process.transport.get_extra_info("subprocess").args[-1]
        if process in began and not holds_a_network:
            spans.append((began.pop(process), time.monotonic()))
        exited(process)

    with patch.multiple(Process, pipe_data_received=on_data, process_exited=on_exit):
        yield spans
    assert spans, "no program was seen to run"


def covered(spans, start, end):
    """Counts the seconds between `start` and `end` that lie in at least one span."""
    total, reached = 0, start
    for since, until in sorted(spans):
        total += max(min(until, end) - max(since, reached), 0)
        reached = max(reached, min(until, end))
    return total


def cpu_s():
    """Gives the CPU time of this process, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
