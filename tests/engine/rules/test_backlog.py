"""Which waiting comments make one revision."""

import pytest

from devloop.engine.rules.backlog import next_batch
from devloop.github.state import message_ids
from devloop.records.prd.model import Feedback
from devloop.records.references import Reference


def waiting(count):
    return [Feedback(id=str(number), author="ann", text="More.") for number in range(count)]


@pytest.mark.parametrize(
    ("count", "already_taken", "apart", "taken"),
    [(5, 0, [], 1), (6, 0, [], 6), (200, 0, [], 50), (200, 120, [], 120), (9, 0, ["3"], 3), (9, 0, ["0"], 1)],
)
def test_a_backlog_is_taken_in_order_and_in_batches_that_grow_with_the_history(count, already_taken, apart, taken):
    assert next_batch(waiting(count), already_taken, apart, {}) == waiting(taken)


def test_a_roles_objection_is_never_mixed_with_peoples_words():
    first, second, *rest = waiting(9)
    assert next_batch([first, second.but(by_role=True), *rest], 0, [], {}) == [first]
    assert next_batch([second.but(by_role=True), *rest], 0, [], {}) == [second.but(by_role=True)]


def test_comments_in_different_places_get_a_reply_in_each():
    places = [None, None, (1, 7), (1, 7), (1, 7), (1, 8), *[None] * 6]
    said = [each.but(id=message_ids.of_comment(n, places[n])) for n, each in enumerate(waiting(len(places)))]
    assert [len(next_batch(said[first:], 0, [], {})) for first in (0, 2, 5, 6)] == [2, 3, 1, 6]


@pytest.mark.parametrize(("characters", "taken"), [(30_000, 3), (200_000, 1)])
def test_long_comments_make_a_batch_no_longer_than_a_model_can_read(characters, taken):
    assert len(next_batch([each.but(text="x" * characters) for each in waiting(50)], 0, [], {})) == taken


@pytest.mark.parametrize(
    ("reference", "taken"),
    [
        ({"kind": "image", "name": "{}.png", "digest": "d"}, 5),
        ({"kind": "image", "name": "same.png", "digest": "d"}, 20),
        ({"kind": "image", "name": "{}.png", "unread": "it is elsewhere"}, 20),
        ({"kind": "file", "name": "{}.md"}, 5),
        ({"kind": "issue", "name": "#{}", "text": "Short."}, 20),
        ({"kind": "issue", "name": "#{}", "text": "x" * 16_000}, 6),
    ],
)
def test_a_batch_points_to_no_more_than_one_call_is_shown(reference, taken):
    material = {each.id: [Reference(**reference | {"name": reference["name"].format(each.id)})] for each in waiting(20)}
    assert next_batch(waiting(20), 0, [], material) == waiting(taken)
