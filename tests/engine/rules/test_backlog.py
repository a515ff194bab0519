"""Which waiting comments make one revision."""

import pytest

from devloop.engine.rules.backlog import is_batch, next_batch
from devloop.records.change.pull import PullState
from devloop.records.prd.model import Feedback
from devloop.records.references import Reference
from devloop.records.state.progress import Progress
from tests.support import floods

REVIEW = floods.review(1, "More.").review


def waiting(count):
    return [Feedback(id=str(number), author="ann", text="More.") for number in range(count)]


def batch(feedback, already_taken=0, material=(), reviews=(), is_new=False, **more):
    progress = Progress(feedback=feedback, pull=PullState(reviews=dict(reviews)), **more)
    taken = next_batch(progress, already_taken, dict(material), is_new=is_new)
    assert taken == feedback[: len(taken)]
    return len(taken)


@pytest.mark.parametrize(("count", "already_taken", "taken"), [(5, 0, 1), (6, 0, 6), (200, 0, 50), (200, 120, 120)])
def test_a_backlog_is_taken_in_order_and_in_batches_that_grow_with_the_history(count, already_taken, taken):
    assert batch(waiting(count), already_taken) == taken


@pytest.mark.parametrize(
    ("story", "of_a_change", "of_new_software"),
    [
        ("issue pull issue pull issue pull", 6, 6),
        ("review review review review review", 1, 1),
        ("review review review review review review", 6, 6),
        ("review issue review pull review issue", 6, 6),
        ("issue pull review issue issue issue", 2, 2),
        ("review review link review review review", 2, 6),
        ("review review edit review review review", 2, 6),
        ("issue link edit issue issue issue", 6, 6),
        ("issue role issue issue issue issue", 1, 1),
        ("role issue issue issue issue issue", 1, 1),
        ("review review role review review review", 2, 2),
    ],
)
def test_a_batch_holds_what_one_phase_can_take_up(story, of_a_change, of_new_software):
    kinds = {f"{n}@1-2" if kind in ("pull", "review") else str(n): kind for n, kind in enumerate(story.split())}
    said = [Feedback(id=key, author="a", text="-", edit=k == "edit", by_role=k == "role") for key, k in kinds.items()]
    material = {key: [Reference(kind="issue", name="#1")] for key, kind in kinds.items() if kind == "link"}
    reviews = {key: REVIEW for key, kind in kinds.items() if kind == "review"}

    taken = [batch(said, 0, material, reviews, is_new) for is_new in (False, True)]

    assert taken == [of_a_change, of_new_software]


@pytest.mark.parametrize(("threads", "code", "taken"), [(1, 1, 50), (10, 1, 5), (60, 1, 1), (2, 10_000, 4)])
def test_a_review_counts_as_its_line_comments_and_their_code(threads, code, taken):
    review = REVIEW.but(comments=[REVIEW.comments[0].but(code="x" * code)] * threads)
    assert batch(waiting(60), reviews={each.id: review for each in waiting(60)}) == taken


@pytest.mark.parametrize(("characters", "taken"), [(30_000, 3), (200_000, 1)])
def test_long_comments_make_a_batch_no_longer_than_a_model_can_read(characters, taken):
    assert batch([each.but(text="x" * characters) for each in waiting(50)]) == taken


@pytest.mark.parametrize(
    ("reference", "few_images", "taken"),
    [
        ({"kind": "image", "name": "{}.png", "digest": "d"}, False, 15),
        ({"kind": "image", "name": "{}.png", "digest": "d"}, True, 5),
        ({"kind": "image", "name": "same.png", "digest": "d"}, False, 20),
        ({"kind": "image", "name": "{}.png", "unread": "it is elsewhere"}, False, 20),
        ({"kind": "file", "name": "{}.md"}, False, 5),
        ({"kind": "issue", "name": "#{}", "text": "Short."}, False, 20),
        ({"kind": "issue", "name": "#{}", "text": "x" * 16_000}, False, 6),
    ],
)
def test_a_batch_points_to_no_more_than_one_call_is_shown(reference, few_images, taken):
    material = {each.id: [Reference(**reference | {"name": reference["name"].format(each.id)})] for each in waiting(20)}
    assert batch(waiting(20), material=material, few_images=few_images) == taken


@pytest.mark.parametrize(("asked", "expected"), [("-", False), ("-??", False), ("--", True), ("--?", True)])
def test_answers_to_questions_make_no_batch(asked, expected):
    said = [Feedback(id="1", author="ann", text="-", asked="Why?" if each == "?" else None) for each in asked]
    assert is_batch(said) == expected
