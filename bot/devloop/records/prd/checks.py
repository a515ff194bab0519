"""Finds what is wrong with a well-formed answer of the PM's. Each message names the place and the fix."""

from collections import Counter

from devloop.records.prd.model import Prd, PrdDraft, PrdRevision
from devloop.records.text import one_line, quotes


def draft_problems(draft: PrdDraft) -> list[str]:
    ids = Counter(requirement.id for requirement in draft.requirements)
    views = Counter(prototype.view for prototype in draft.prototypes)
    return [
        *(f"features: {name} is used {n} times; give each requirement its own id" for name, n in ids.items() if n > 1),
        *(f"prototypes: view {name} is used {n} times; give each its own name" for name, n in views.items() if n > 1),
    ]


def revision_problems(prd: Prd, revision: PrdRevision) -> list[str]:
    """Lists what is wrong with a revision. Raises Rejected if it can't be applied."""
    draft = revision.applied_to(prd.content)
    problems = draft_problems(draft) + _removal_problems(prd.content, revision)
    if draft == prd.content:
        problems.append("no chapter changes; give the chapters that the feedback changes, or answer that none does")
    return problems + [
        f'supersedes: "{one_line(words, 120)}" is not in the requirement or earlier feedback; '
        "copy the person's own words exactly, or leave it out"
        for words in revision.supersedes
        if not quotes(prd.peoples_words, words)
    ]


def _removal_problems(old: PrdDraft, revision: PrdRevision) -> list[str]:
    known = {*(each.id for each in old.requirements), *(line for _, lines in old.scope for line in lines)}
    given = {each.id for feature in revision.amended_features for each in feature.requirements}
    unknown = [one_line(name, 120) for name in revision.removed if name not in known]
    return [
        *(f'removed: the PRD has no "{name}"; copy the id or the line exactly' for name in unknown),
        *(
            f"removed: {name} is also amended; to reword it, don't remove it"
            for name in revision.removed
            if name in given
        ),
    ]
