"""The rule for software that DevLoop shipped."""

import pytest

from devloop_plugins.recipes.roots import is_aside
from devloop_plugins.recipes.shipped import propose

PYTHON, NODE = (
    ["test", "runtime/units.json", "runtime/test.py"],
    ["test", "runtime/units.json", "runtime/node/test.mjs"],
)
NODE_TESTS = ". runtime/node/setup.sh && node-units $JUNIT_XML"
FOLDER = "devloop-issue-7-shop"


@pytest.mark.parametrize(
    ("paths", "recipes"),
    [
        (PYTHON, [(".", "python-units $JUNIT_XML", [])]),
        (PYTHON + NODE, [(".", f"python-units $JUNIT_XML; failed=$?; {NODE_TESTS} && exit $failed", [])]),
        ([f"{FOLDER}/{path}" for path in NODE], [(FOLDER, NODE_TESTS, [])]),
        ([f"tests/fixture/{path}" for path in PYTHON], []),
        (["runtime/units.json"], []),
    ],
)
def test_it_is_tested_through_its_own_runtime(paths, recipes):
    assert [(each.root, each.test, each.checks) for each in propose(set(paths))] == recipes


def test_other_rules_leave_a_projects_folder_alone():
    assert (is_aside(f"{FOLDER}/runtime/node"), is_aside("devloop-tools")) == (True, False)
