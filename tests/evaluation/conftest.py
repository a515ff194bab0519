from dataclasses import replace

import pytest

from devloop.cli.wiring import running_engine
from devloop.engine.services import Options
from devloop.evaluation.evaluation import Evaluation
from devloop.evaluation.results import Conditions
from devloop.evaluation.scorer import Scorer
from devloop.evaluation.tasks import load_tasks
from devloop.records.state.project import Budgets
from tests.evaluation.support import works_alone, write_task


@pytest.fixture
def scorer(services):
    return Scorer(services.environments)


@pytest.fixture
def script(script):
    script["coder/baseline"] = works_alone()
    return script


@pytest.fixture
def task(tmp_path):
    return write_task(tmp_path / "tasks" / "greeter")


@pytest.fixture
def evaluate(tmp_path, task, services, scorer, remembered_jobs):
    """Runs the tasks as they now are on disk, and gives the report."""

    async def run(*builders, fresh=False, daily_token_cap=10**9, **budgets):
        options = Options(Budgets(**budgets), daily_token_cap, require_approval=True)
        conditions = Conditions(
            version="0",
            models={"coder": "openai:stand-in"},
            backends={},
            budgets=options.budgets,
            isolated=True,
            digests=dict.fromkeys(builders, ""),
        )
        evaluation = Evaluation(
            tmp_path / "evals",
            load_tasks(task.parent),
            conditions,
            replace(services, options=options),
            scorer,
            running_engine,
            print,
        )
        await evaluation.run(fresh=fresh)
        return evaluation.report()

    return run
