"""What stops a change before the PM is paid, and how it gets going again."""

import pytest

from devloop.api import Answer, NoRecipe, RecipeProposal, hookimpl
from devloop.engine.phases import prepare
from devloop.environments import environments
from devloop.environments.install import install
from devloop.environments.policy import InstallPolicy
from devloop.product import fetching
from devloop.product.origins import SourceDown
from devloop.proof import prover
from devloop.testing import library as slugs
from tests.engine.parts import in_the_sandbox

RECIPE = ".github/devloop.yml"
ANSWER = Answer(reply="It is in slugs.py.")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({RECIPE: "environment:\n  test: echo broken; exit 4 > $JUNIT_XML\n"}, "broken"),
        ({RECIPE: "environment:\n  tset: pytest\n"}, "Did you mean test?"),
        pytest.param(
            {RECIPE: "environment:\n  test: sleep 60 > $JUNIT_XML\n"}, "ran out of time", marks=pytest.mark.extended
        ),
    ],
)
async def test_with_no_baseline_nothing_is_spent_and_resume_fetches_again(
    change, library, script, model, monkeypatch, said
):
    monkeypatch.setattr(prover, "_BASELINE_LIMIT_S", 1 if "time" in said else 60)
    project = await change()

    assert (project.outcome, model.requests) == ("repository", [])
    assert said in project.told

    monkeypatch.setattr(prover, "_BASELINE_LIMIT_S", 60)
    script["pm/plan"] = ANSWER
    tip = library.commit({RECIPE: slugs.FILES[RECIPE]}, "Mend the recipe")
    await project.say("/resume")
    assert (project.outcome, project.state.change.base.commit) == ("answered", tip)


@pytest.mark.extended
@pytest.mark.parametrize("files", [{RECIPE: slugs.FILES[RECIPE] + "  install: sleep 60\n"}])
@in_the_sandbox
async def test_an_install_past_a_limit_stops(change, model, monkeypatch):
    monkeypatch.setattr(environments, "install", lambda *args: install(*args[:-1], InstallPolicy(max_minutes=0.002)))

    project = await change()

    assert (project.outcome, model.requests) == ("repository", [])
    assert "which DEVLOOP_INSTALL_MAX_MINUTES sets" in project.told


async def test_a_repository_past_a_limit_stops(change, model, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_FILES", 2)

    project = await change()

    assert (project.outcome, model.requests) == ("repository", [])
    assert "more than 2 files" in project.told


@pytest.mark.parametrize("files", [dict.fromkeys(slugs.FILES) | {"check": "echo 1..1; echo ok 1 - it works"}])
async def test_the_integrators_recipe_counts_only_after_a_replay_and_is_remembered(change, script, model):
    good = RecipeProposal(environments=[{"test": "sh check > $JUNIT_XML"}])
    script["integrator/recipe"] = [
        NoRecipe(reason="I see no tests."),
        RecipeProposal(environments=[{"test": "sh nothing > $JUNIT_XML"}]),
        good,
    ]
    script["pm/plan"] = ANSWER

    project = await change()
    assert (project.outcome, project.calls("pm")) == ("repository", [])
    assert "I see no tests." in project.told
    assert "environment:" in project.told

    await project.say("/resume")
    assert "nothing: No such file" in model.requests[2].latest
    assert project.state.change.base.recipe.source == "model"
    assert (await change()).calls("integrator") == []


@pytest.mark.parametrize("files", [{".gitattributes": "*.bin filter=lfs\n", "a.bin": f"{fetching.LFS_POINTER}\n"}])
async def test_an_outage_and_lfs_are_shown_before_any_spend(begin, engine, library, script, model, monkeypatch):
    class Unsteady:
        is_down = True

        async def fetch(self, project, store):
            if self.is_down:
                raise SourceDown("GitHub answers 502.")
            return await library.fetch(project, store)

    monkeypatch.setattr(prepare, "FIRST_WAIT_S", 0.01)
    engine.add_source(library.ORIGIN, source := Unsteady())
    script["pm/plan"] = ANSWER
    project = await begin()
    await project.until(lambda: project.state.outages)

    source.is_down = False
    await project.rest()

    waiting, lfs, _ = project.folder.notices()
    assert "502" in waiting.lines[0]
    assert "Git LFS" in lfs.lines[0]
    assert (project.outcome, project.state.outages) == ("answered", [])


class OldPm:
    name = "pm"

    async def run(self, task, context):
        raise AssertionError("it knows only new software")

    @hookimpl
    def devloop_roles(self):
        return [self]


@pytest.mark.parametrize("plugins", [[OldPm()]])
async def test_a_plugins_role_that_knows_no_changes_is_passed_over(change, script):
    script["pm/plan"] = ANSWER

    assert (await change()).outcome == "answered"
