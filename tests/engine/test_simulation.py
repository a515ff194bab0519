"""The real engine, store and git under arbitrary role results, comments, commands and restarts.

The promises are in `simulation/oracle.py`. The seed chooses among the kinds of run in turn.
For a longer search, or to start at a seed that failed:

    SIMULATION_RUNS=500 SIMULATION_SEED=1000 pytest tests/engine/test_simulation.py
"""

import os
import shutil

import pytest

from tests.engine.simulation.linked import ChangeRun, NewRepositoryRun, ReportedRun, UnconfiguredRun
from tests.engine.simulation.reach import reached
from tests.engine.simulation.run import MisdesignedRun, Run

RUNS = int(os.environ.get("SIMULATION_RUNS", "4"))
FIRST_SEED = int(os.environ.get("SIMULATION_SEED", "0"))
KINDS = [Run, NewRepositoryRun, ChangeRun]
# These states are rare by chance.
AIMED_AT = {"architect patch": MisdesignedRun, "integrator recipe": UnconfiguredRun, "tester reproduce": ReportedRun}
MOST_RUNS = 150  # a change to the engine sends each seed down another path, which may miss a state

WORTH_REACHING = {
    *("units in parallel", "meddling while a role is in flight", "a repeated message"),
    *("a second release", "a removed unit", "architect patch", "architect reproduce"),
    *("coder retry", "coder repair", "tester dispute", "tester strengthen", "tester regression"),
    *("impl_bug", "contract_mismatch", "infra_flake", "AgentTimeout", "fixed verified"),
    *("blocked unit_blocked", "blocked l2_blocked", "blocked token_budget", "blocked question"),
    *("blocked paused", "blocked recovery", "blocked provider", "blocked invalid_answer"),
    *("answered", "declined"),
    *("integrator recipe", "blocked repository", "a failed fetch", "a failed install", "a forbidden edit"),
    *("a commit to the base", "a commit to the branch", "architect split", "tester reproduce", "bug-triager blame"),
    *("architect vary", "software in a folder", "a confirmed objection"),
}


def run(seed, folder, kind=None):
    try:
        witness = (kind or KINDS[seed % len(KINDS)]).simulate(seed, folder)
    except Exception as error:
        error.add_note(f"SIMULATION_SEED={seed} repeats this run, in this test. Its project is under {folder}.")
        raise
    shutil.rmtree(folder)
    return witness


@pytest.mark.parametrize("seed", range(FIRST_SEED + 1, FIRST_SEED + RUNS))
def test_the_engine_keeps_its_promises_whatever_roles_and_people_do(tmp_path, seed):
    run(seed, tmp_path / "run")


@pytest.mark.extended
def test_the_first_seed_keeps_them_too_and_gives_the_same_run_again(tmp_path):
    first, second = (run(FIRST_SEED, tmp_path / name) for name in ("first", "second"))

    assert [event.name for event in first.events] == [event.name for event in second.events]
    assert (first.comments, first.product_runs, first.tokens) == (second.comments, second.product_runs, second.tokens)


@pytest.mark.extended
@pytest.mark.timeout(15 * MOST_RUNS)
def test_the_promises_are_kept_in_every_state_that_is_worth_reaching(tmp_path):
    unreached = set(WORTH_REACHING)
    for seed in range(FIRST_SEED, FIRST_SEED + MOST_RUNS):
        aimed = [kind for state, kind in AIMED_AT.items() if state in unreached]
        for kind in [*aimed, None] if unreached else []:
            unreached -= reached(run(seed, tmp_path / f"seed-{seed}", kind))

    assert not unreached
