"""The story of a change: a recipe by the Integrator, a red attempt, a pull request, feedback, and a sign-off.

The library is the simulation's, whose tests run in this process.
"""

from devloop import api
from devloop.records.change.tasks import RecipeProposal
from devloop.testing.demo.story import Commit, Plot
from devloop.testing.script import Script
from devloop.testing.scripted import reply, submit, write
from tests.crashes.scripted_run import Scenario, edits
from tests.engine.simulation.library import COMMAND, FILES, code_path, id_of_test, label, path_of_test

PLOT = Plot(
    repository="labels",
    requirement="Greet\nSay hi.",
    comments=["Say yo as well.", "/sign-off"],
    tags=["shipped-v1-1", "shipped-v2-2", "final-v2"],
    history=[Commit("Begin", FILES | {code_path("R1"): label("psst"), code_path("R2"): label("psst")})],
)
_WORDS = {"R1": "hi", "R2": "yo"}


def script():
    script = Script()
    first, second = ([{"id": name, "text": f"It says {word}."}] for name, word in _WORDS.items())
    script["integrator"] = RecipeProposal(environments=[api.Environment(test=COMMAND)])
    script["pm/plan"] = api.Plan(title="Greet", summary="It greets.", requirements=first)
    script["pm/replan"] = api.PlanRevision(change="Say yo", requirements=second)
    script["tester/write"] = _tests
    attempts = [_says("R1", "ho"), _says("R2", "yo")]
    script["coder/implement"] = lambda request: attempts[request.call.ordinal - 1](request)
    script["coder"] = _says("R1", "hi", old="ho")
    return script


def _says(name, word, old="psst"):
    """Keeps the old word in the file, so that an edit which is made twice shows."""
    return edits(f"{old}\n", f"{word}\nnot {old}\n", code_path(name), submit(api.Done(summary=f"Say {word}")))


def _tests(request):
    name = f"R{request.call.ordinal}"
    coverage = api.Coverage(tests={name: [id_of_test(path_of_test(name))]})
    return reply(write(path_of_test(name), label(_WORDS[name])) if request.turn == 1 else submit(coverage))


CHANGE = Scenario(PLOT, script)
