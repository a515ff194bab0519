"""Decides how many of the waiting comments the PM takes up in one call."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from devloop.records.prd.model import Feedback
from devloop.records.references import Reference

MOST_TAKEN_SINGLY = 5
FIRST_BATCH = 50
MOST_OF_A_KIND = 5  # of images, and of files, that a call is shown
BATCH_CHARACTERS = 100_000


def next_batch(
    waiting: Sequence[Feedback], already_taken: int, apart: Collection[str], material: Mapping[str, Sequence[Reference]]
) -> list[Feedback]:
    """Returns the oldest comments, which make one revision. Those whose ids are in `apart` are never joined to others.

    A few comments each get a revision and a reply of their own. A backlog is taken in batches, since each call is sent
    all that was said before. A batch may be as long as that history, so all calls together cost in proportion to it.
    `material` holds what each comment points to, by its id.
    """
    oldest = waiting[: max(FIRST_BATCH, already_taken)] if len(waiting) > MOST_TAKEN_SINGLY else []
    return list(_joinable(oldest, apart, material)) or list(waiting[:1])


def _joinable(
    waiting: Sequence[Feedback], apart: Collection[str], material: Mapping[str, Sequence[Reference]]
) -> Iterator[Feedback]:
    """Yields the first comments, for as long as one call can be shown all of them and one reply reaches all."""
    shown: dict[str, Reference] = {}
    characters = 0
    for said in waiting:
        shown |= {each.name: each for each in material.get(said.id, ())}
        characters += len(said.text)
        kinds = Counter(each.kind for each in shown.values() if each.digest or each.kind == "file")
        is_too_long = characters + sum(len(each.text) for each in shown.values()) > BATCH_CHARACTERS
        if is_too_long or max(kinds.values(), default=0) > MOST_OF_A_KIND:
            return
        if said.id in apart or said.by_role or said.place != waiting[0].place:
            return
        yield said
