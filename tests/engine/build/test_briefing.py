"""Which parts of a stack's guide a unit is given."""

import pytest

from devloop.engine.build.briefing import as_it_concerns
from devloop_plugins.stacks.go import GoStack
from devloop_plugins.stacks.node import NodeStack
from devloop_plugins.stacks.python import PythonStack
from tests.stacks.shapes import APP, PAGES, STORE, design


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
