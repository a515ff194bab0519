import pytest

from devloop.proof.new_roots import awaiting_a_root, grow, new_manifests
from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.verdict import Claims, Criterion

OLD = ["pyproject.toml", "src/lib.py", "tests/test_lib.py"]


def recipe(*roots, source="rules"):
    return Recipe(environments=[Environment(root=root, test="true") for root in roots], source=source)


@pytest.mark.parametrize(
    ("source", "written", "roots"),
    [
        ("rules", ["web/package.json", "web/a.test.js"], [".", "web"]),
        ("model", ["web/package.json"], [".", "web"]),
        ("written", ["web/package.json"], ["."]),
        ("rules", ["pyproject.toml", "uv.lock", "web/a.test.js"], ["."]),
    ],
)
def test_a_recipe_grows_by_a_root_with_a_new_manifest(source, written, roots):
    old = recipe(".", source=source)

    grown = grow(old, recipe(".", "other", "web"), new_manifests(old, written, OLD))

    assert [each.root for each in grown.recipe.environments] == roots


@pytest.mark.parametrize(("path", "roots"), [("web/a.test.js", ["."]), ("web/package.json", [".", "web"])])
def test_a_new_root_runs_only_on_commits_that_have_its_manifest(path, roots):
    grown = grow(recipe("."), recipe(".", "web"), ["web/package.json"])

    job = grown.on(CheckJob(base="a" * 40, commit="b" * 40, recipe=grown.recipe, timeout_s=1), [*OLD, path])

    assert [each.root for each in job.recipe.environments] == roots


@pytest.mark.parametrize(
    ("test", "waits"),
    [("web/tests/a.test.js::adds", True), ("tests/new/test_a.py::test_a", False), ("test_misspelt", False)],
)
def test_only_a_test_in_a_new_folder_may_wait_for_its_root(test, waits):
    claims = Claims(criteria=[Criterion(id="R1", tests=[test])])

    assert bool(awaiting_a_root(claims, recipe("."), OLD)) == waits
    assert not awaiting_a_root(claims, recipe(".", source="written"), OLD)
