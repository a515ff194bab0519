"""Tasks on existing code: changes with hidden tests, and changes to review."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from devloop.api import Coverage, Done, Objection, Plan, Review
from devloop.cli.evaluate.text import reviews_text
from devloop.cli.wiring import running_engine
from devloop.evaluation.evaluation import Evaluation
from devloop.evaluation.results import Conditions
from devloop.evaluation.reviews import ReviewEvaluation
from devloop.evaluation.tasks import load_tasks
from devloop.records.errors import UsageError
from devloop.records.state.project import Budgets
from devloop.testing.scripted import reply, submit, write

EVALS = Path(__file__).parents[2] / "evals"
CONDITIONS = Conditions(
    version="0", models={"reviewer": "a"}, backends={}, budgets=Budgets(), isolated=True, digests={"devloop": ""}
)


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "cache"


def test_eight_of_the_twelve_reviews_have_a_defect_each_of_another_kind():
    tasks = load_tasks(EVALS / "reviews")

    assert len(tasks) == 12
    assert len({task.manifest.defect.partition(":")[0] for task in tasks if task.fixed}) == 8


def test_a_defect_needs_the_files_that_cure_it(tmp_path):
    task = shutil.copytree(EVALS / "reviews/change-04", tmp_path / "reviews/task")
    (tmp_path / "bases").symlink_to(EVALS / "bases")
    shutil.rmtree(task / "fixed")

    with pytest.raises(UsageError, match="fixed is missing or has no files"):
        load_tasks(task)


@pytest.mark.extended
async def test_a_defect_is_caught_only_by_a_command_that_its_cure_silences(tmp_path, services, script, model):
    def review(request):
        path, code, shows = ("ranges.py", "import ranges; ranges.parse_ranges('20000')", "at most")
        if "decimal" in request.prompt:  # true, but not the planted defect
            path, code, shows = ("sizes.py", "import sizes; print(sizes.format_size(1024))", "1.0 KiB")
        return Review(objections=[Objection(problem="Wrong.", path=path, command=f'python -c "{code}"', shows=shows)])

    script["reviewer"] = review
    tasks = load_tasks(EVALS / "reviews", ["change-11", "change-04", "change-07"])
    evaluation = ReviewEvaluation(tmp_path / "evals", tasks, CONDITIONS, services, running_engine, print)

    await evaluation.run()
    asked = list(model.requests)
    await evaluation.run()

    text = reviews_text(evaluation.report())
    assert "Caught with a reproduction: 1 of 2.\nClean changes that would cost a round: 0 of 1." in text
    assert [each.caught for each in evaluation.report().reviews] == [False, True, False]
    assert model.requests == asked
    assert {request.call.role for request in asked} == {"reviewer"}
    assert not any(
        secret in str(request.body) for request in asked for secret in ("change-0", tasks[1].manifest.defect)
    )


@pytest.mark.extended
async def test_a_change_is_scored_by_hidden_tests_that_its_own_do_not_replace(tmp_path, services, scorer, script):
    [task], [flawed] = load_tasks(EVALS / "changes"), load_tasks(EVALS / "reviews", ["change-03"])
    test = "tests/negative.test.js"
    name = f"{test}::a large coupon makes the cart free"
    script["pm"] = Plan(title="Fix it", summary="Fixes it.", requirements=[{"id": "R1", "text": "Never below 0."}])
    script["coder"] = reply(write("cart.js", flawed.change["cart.js"].decode()), submit(Done(summary="Fix it")))
    script["tester"] = reply(write(test, flawed.change[test].decode()), submit(Coverage(tests={"R1": [name]})))
    services = replace(services, options=replace(services.options, review=False))
    evaluation = Evaluation(tmp_path / "evals", [task], CONDITIONS, services, scorer, running_engine, print)

    await evaluation.run()

    [report] = evaluation.report().tasks
    result = report.results["devloop"]
    assert (result.stop, report.pass_on_nothing) == (None, [])
    assert (len(result.score.passed), len(result.score.failed)) == (1, 2)
