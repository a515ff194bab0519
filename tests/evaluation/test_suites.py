"""The tasks in evals/ can be solved, and their tests notice what is wrong."""

from pathlib import Path

import pytest

from devloop.evaluation.tasks import load_tasks
from tests.evaluation.support import candidate

TASKS = {task.name: task for task in load_tasks(Path(__file__).parents[2] / "evals")}
SOLUTIONS = Path(__file__).with_name("solutions")

FORGETFUL = ('Path(os.environ["DATA_DIR"], "state.json")', 'Path("/tmp/state.json")')
# By task: slips that a hurried engineer might make, and words from the names of the only tests that may notice them.
SLIPS = {
    "counter": ([FORGETFUL], ["survive_a_crash"]),
    "bookings": (
        [
            FORGETFUL,
            ('other["end"] <= booking["start"]', 'other["end"] < booking["start"]'),
            ("other is booking or ", ""),
            ("type(value) is int", "isinstance(value, int)"),
            ('each["end"] > f', 'each["end"] >= f'),
        ],
        ["survives_a_crash", "may_touch", "overlap_itself", "a_rooms_fields", "a_day_has"],
    ),
    "stock": (
        [FORGETFUL, ('each["stock"] < each', 'each["stock"] <= each'), ("商品编号已存在", "SKU already exists")],
        ["power_fails", "low_means", "taken_once"],
    ),
    "hours": (
        [("utf-8-sig", "utf-8"), ("entries[words.id - 1] = None", "del entries[words.id - 1]"), ("-pair[1], ", "")],
        ["spreadsheet", "not_used_again", "by_sum"],
    ),
    "polls": (
        [('    poll["votes"][voter', '    need(is_first, 409)\n    poll["votes"][voter'), ("count and count", "count")],
        ["moves_the_vote", "still_one_vote", "survive_a_crash", "a_tie"],
    ),
}


def solution(name, slips=()):
    sources = {"run": f"#!/usr/bin/env python\n{(SOLUTIONS / f'{name}.py').read_text()}"}
    sources["served.py"] = (SOLUTIONS / "served.py").read_text()
    for right, wrong in slips:
        assert "".join(sources.values()).count(right) == 1, right
        sources = {path: text.replace(right, wrong) for path, text in sources.items()}
    return candidate(sources)


@pytest.mark.extended
@pytest.mark.parametrize("name", TASKS)
async def test_a_suite_passes_on_its_solution_and_fails_on_nothing_and_on_slips(scorer, name):
    task, (slips, noticing) = TASKS[name], SLIPS[name]

    hidden = await scorer.prepare(task)
    right, log = await scorer.score(task, hidden, solution(name))
    wrong, _ = await scorer.score(task, hidden, solution(name, slips))

    assert hidden.pass_on_nothing == []
    assert (right.started, right.failed, len(right.passed)) == (True, {}, task.manifest.count), log
    assert set(wrong.failed) == {next(test for test in hidden.tests if words in test) for words in noticing}


def test_the_tasks_are_of_the_five_kinds():
    assert "\n" not in TASKS["counter"].words.requirement
    assert "库存" in TASKS["stock"].words.requirement
    assert TASKS["hours"].manifest.kind == "command"
    assert {name: task.words.rounds for name, task in TASKS.items() if task.words.feedback} == {"polls": 4}
