"""Decides how many of the waiting comments the PM takes up in one call."""

from collections.abc import Collection, Sequence

from devloop.records.prd.model import Feedback

MOST_TAKEN_SINGLY = 5
FIRST_BATCH = 50


def next_batch(waiting: Sequence[Feedback], already_taken: int, apart: Collection[str]) -> list[Feedback]:
    """Returns the oldest comments, which make one revision. Those whose ids are in `apart` are never joined to others.

    A few comments each get a revision and a reply of their own. A backlog is taken in batches, since each call is sent
    all that was said before. A batch may be as long as that history, so all calls together cost in proportion to it.
    """
    batch: list[Feedback] = []
    for said in waiting[: max(FIRST_BATCH, already_taken)]:
        if said.id in apart or said.by_role:
            break
        batch.append(said)
    return batch if batch and len(waiting) > MOST_TAKEN_SINGLY else list(waiting[:1])
