"""What a unit of new software is told."""

import pytest

from devloop.engine.build.briefing import as_it_concerns
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write
from devloop_plugins.stacks.go import GoStack
from devloop_plugins.stacks.node import NodeStack
from devloop_plugins.stacks.python import PythonStack
from tests.engine.parts import prompts
from tests.stacks.shapes import APP, PAGES, STORE, design
from tests.support import words


@pytest.mark.parametrize("stack", [PythonStack(), NodeStack(), GoStack()])
def test_only_pages_and_the_code_that_serves_them_are_told_of_pages(stack):
    plan = design(stack.name, STORE, PAGES, APP)
    guides = {
        (role, unit.id): stack.guide(role, as_it_concerns(plan, role, unit.id))
        for role in ("coder", "tester")
        for unit in plan.units
    }

    told = {who for who, guide in guides.items() if "In `web/`" in guide}
    assert told == {("coder", APP.id), ("coder", PAGES.id), ("tester", PAGES.id)}
    assert ".db`. Each migration is applied once" in guides["tester", STORE.id]


async def test_the_migrations_so_far_include_the_units_own(build, script, model):
    script["coder/implement"] = reply(write("migrations/0001_words.sql", "CREATE TABLE words (word TEXT);"), DONE)
    script["coder/retry"] = words.codes()

    await build()

    assert "Migrations so far: 0001_words.sql" in prompts(model, "coder", "retry")[0]
