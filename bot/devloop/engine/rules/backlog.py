"""Decides how many of the waiting comments the PM takes up in one call."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from devloop.records.prd.model import Feedback
from devloop.records.references import Reference
from devloop.records.state.progress import Progress

MOST_TAKEN_SINGLY = 5
FIRST_BATCH = 50
MOST_OF_A_KIND = 5  # of images, and of files, that one comment brings
MOST_IMAGES = 15  # of a batch: they take about as many tokens as its characters may
BATCH_CHARACTERS = 100_000

Material = Mapping[str, Sequence[Reference]]  # what each comment points to, by its id


def next_batch(progress: Progress, already_taken: int, material: Material, *, is_new: bool) -> list[Feedback]:
    """Returns the oldest waiting comments, which make one revision.

    A few comments each get a revision and a reply of their own. A backlog is taken in batches, since each call is sent
    all that was said before. A batch may be as long as that history, so all calls together cost in proportion to it.
    """
    if len(progress.feedback) <= MOST_TAKEN_SINGLY:
        return progress.feedback[:1]
    alike = list(_alike(progress, material, is_new=is_new))
    return list(_fitting(alike, max(FIRST_BATCH, already_taken), progress, material)) or progress.feedback[:1]


def _alike(progress: Progress, material: Material, *, is_new: bool) -> Iterator[Feedback]:
    """Yields the first comments, for as long as the phase that takes up the very first can take them up too."""
    reviews = progress.pull.reviews
    is_review = progress.feedback[0].id in reviews
    for said in progress.feedback:
        if said.id in reviews:
            can_join = is_review
        else:  # a change's threads are shown with nothing but their words
            can_join = is_new or not is_review or not (said.edit or material.get(said.id))
        if said.by_role or not can_join:
            return
        yield said


def _fitting(waiting: Sequence[Feedback], most: int, progress: Progress, material: Material) -> Iterator[Feedback]:
    """Yields the first comments, for as long as one call can be shown all of them. Each line comment counts."""
    most_images = MOST_OF_A_KIND if progress.few_images else MOST_IMAGES
    shown: dict[str, Reference] = {}
    comments = characters = 0
    for said in waiting:
        threads = review.comments if (review := progress.pull.reviews.get(said.id)) else []
        shown |= {each.name: each for each in material.get(said.id, ())}
        comments += len(threads) or 1
        characters += len(said.text) + sum(len(text) for each in threads for text in (each.code, *each.earlier))
        kinds = Counter(each.kind for each in shown.values() if each.digest or each.kind == "file")
        is_too_long = characters + sum(len(each.text) for each in shown.values()) > BATCH_CHARACTERS
        if comments > most or is_too_long or kinds["image"] > most_images or kinds["file"] > MOST_OF_A_KIND:
            return
        yield said


def is_batch(feedback: Sequence[Feedback]) -> bool:
    """Tells whether some of these were taken together. Otherwise each but the first answers a question."""
    return not all(said.asked for said in feedback[1:])
