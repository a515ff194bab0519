"""Which waiting comments make one revision."""

import pytest

from devloop.engine.rules.backlog import next_batch
from devloop.records.prd.model import Feedback


def waiting(count):
    return [Feedback(id=str(number), author="ann", text="More.") for number in range(count)]


@pytest.mark.parametrize(
    ("count", "already_taken", "apart", "taken"),
    [(5, 0, [], 1), (6, 0, [], 6), (200, 0, [], 50), (200, 120, [], 120), (9, 0, ["3"], 3), (9, 0, ["0"], 1)],
)
def test_a_backlog_is_taken_in_order_and_in_batches_that_grow_with_the_history(count, already_taken, apart, taken):
    assert next_batch(waiting(count), already_taken, apart) == waiting(taken)


def test_a_roles_objection_is_never_mixed_with_peoples_words():
    first, second, *rest = waiting(9)
    assert next_batch([first, second.but(by_role=True), *rest], 0, []) == [first]
    assert next_batch([second.but(by_role=True), *rest], 0, []) == [second.but(by_role=True)]
