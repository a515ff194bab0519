"""Writes the chapter that keeps people's own words, and marks those that no longer hold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from devloop.documents.prd.outline import Block, Note, Section, Table, Words
from devloop.records.prd.model import Prd, Superseded


def original_sections(prd: Prd, labels: Mapping[str, str]) -> list[Section]:
    rev = max([prd.changed_at.get("feedback", 1), *(each.rev for each in prd.superseded)])
    struck_at = [each.rev for each in prd.superseded if any(_places(prd.requirement, each.words))]
    requirement = _marked(prd.requirement, prd.superseded)
    sections = [Section("requirement", labels["first_words"], max(struck_at, default=1), [requirement])]
    for number, feedback in enumerate(prd.feedback, 1):
        blocks: list[Block] = [_marked(feedback.text, _superseded_after(prd, number))]
        if feedback.asked:
            blocks.insert(0, Note(f"{labels['asked']} {feedback.asked}"))
        sections.append(
            Section(f"feedback-{number}", f"{labels['feedback']} {number} · {feedback.author}", rev, blocks)
        )
    if prd.superseded:
        table = Table([labels["words"], labels["since"]], [[each.words, str(each.rev)] for each in prd.superseded])
        sections.append(Section("superseded", labels["superseded"], rev, [table]))
    return sections


def _superseded_after(prd: Prd, number: int) -> list[Superseded]:
    """Returns the words that were superseded after this feedback was given.

    Each revision brings feedback of its own, and that, or what came later, may say the old words again and stand.
    """
    later_feedback = len(prd.feedback) - number
    return [each for each in prd.superseded if prd.rev - each.rev < later_feedback]


def _marked(text: str, superseded: Sequence[Superseded]) -> Words:
    struck = {index for each in superseded for place in _places(text, each.words) for index in place}
    runs = groupby(range(len(text)), key=struck.__contains__)
    return Words([("".join(text[index] for index in run), is_struck) for is_struck, run in runs])


def _places(text: str, words: str) -> Iterator[range]:
    """Finds where the words stand, white space aside; "port 80" doesn't stand in "port 8080"."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    inside_a_word = "(?<=[A-Za-z0-9])[A-Za-z0-9]"
    for match in re.finditer(f"(?!{inside_a_word}){pattern}(?!{inside_a_word})", text):
        yield range(*match.span())
