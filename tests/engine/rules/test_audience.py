"""Where each part of the PM's reply to a batch goes."""

import pytest

from devloop.engine.rules.audience import Audience
from devloop.records.prd.model import Feedback

IDS = ["a", "b@1-2", "c", "thread@1-2"]
SCATTERED = Audience([Feedback(id=each, author="ann", text="Why?") for each in IDS], threads=IDS[-1:])


@pytest.mark.parametrize(
    ("reply", "issue", "pull", "thread"),
    [
        ("", "", "", ""),
        ("[comment 2] Yes.", "", "Yes.", ""),
        ("[comment 1] A.\n[comment 4] D.\n[comment 3] C.", "A.\n\nC.", "", "D."),
        ("[comment 1], [comment 3] [comment 2]: All.", "All.", "All.", ""),
        ("- **[Comment 4]** Use `a[1]`.\nOr not.", "", "", "Use `a[1]`.\nOr not."),
        ("[comment 2] **No**, never.", "", "**No**, never.", ""),
        ("[comment 2]\nYes.\n[comment 4]", "", "Yes.", ""),
    ],
)
def test_each_answer_goes_once_to_the_last_comment_of_its_place(reply, issue, pull, thread):
    shares = [(said.id, share) for said, share in SCATTERED.shares(reply)]
    assert (SCATTERED.problems(reply), shares) == ([], [("c", issue), ("b@1-2", pull), ("thread@1-2", thread)])


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("Yes.", "begin each answer"),
        ("Hello.\n[comment 1] Yes.", "begin each answer"),
        ("[comment 1] Yes. [comment 2] No.", "begin each answer"),
        ("[comment 0] Yes.", "there is no [comment 0]"),
        ("[comment 5] Yes.", "there is no [comment 5]"),
    ],
)
def test_an_answer_that_has_no_place_is_refused(reply, problem):
    [found] = SCATTERED.problems(reply)
    assert problem in found


def test_a_reply_to_one_place_is_left_as_it_is():
    together, reply = Audience(SCATTERED.comments[::2]), "Yes, as [comment 9] says."
    assert (together.problems(reply), together.shares(reply)) == ([], [(together.comments[-1], reply)])
