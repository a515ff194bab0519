"""Shares the PM's one reply out among comments that were made in several places. It does no I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from devloop.records.prd.model import Feedback
from devloop.records.roles.tasks import PrdTask

_MARK = re.compile(r"(?i)\[comment (\d{1,9})\]")
_MARKS_THAT_BEGIN_A_LINE = re.compile(r"(?im)^[-* ]*((?:\[comment \d{1,9}\][*,:]* *)+)")


@dataclass(frozen=True)
class Audience:
    """Holds the comments that a reply is for. Each review thread is a place of its own."""

    comments: Sequence[Feedback]
    threads: Collection[str] = ()  # the ids of those that are in one

    def _place(self, said: Feedback) -> str:
        return said.id if said.id in self.threads else said.place

    @property
    def last_in_each_place(self) -> list[Feedback]:
        return list({self._place(said): said for said in self.comments}.values())

    @property
    def is_scattered(self) -> bool:
        return len(self.last_in_each_place) > 1

    def marked(self, task: PrdTask) -> PrdTask:
        """Returns the task for these comments as the PM is shown it."""
        if not self.is_scattered:
            return task
        feedback = [said.but(author=f"[comment {n}] {said.author}") for n, said in enumerate(self.comments, 1)]
        return task.but(feedback=feedback, is_scattered=True)

    def problems(self, reply: str) -> list[str]:
        """Checks that every part of a reply has a place to go to."""
        if not self.is_scattered:
            return []
        unmarked, *parts = _MARKS_THAT_BEGIN_A_LINE.split(reply)
        if unmarked.strip() or any(map(_MARK.search, parts[1::2])):
            return ["reply: begin each answer on a new line with its comment's mark, and use marks nowhere else."]
        unknown = [n for n in map(int, _MARK.findall(reply)) if not 1 <= n <= len(self.comments)]
        return [f"reply: there is no [comment {n}]." for n in unknown]

    def shares(self, reply: str) -> list[tuple[Feedback, str]]:
        """Returns the last comment in each place, with what a reply that has no problems says there."""
        if not self.is_scattered:
            return [(said, reply) for said in self.last_in_each_place]
        answers = defaultdict(list)
        _, *parts = _MARKS_THAT_BEGIN_A_LINE.split(reply)
        for marks, answer in zip(parts[::2], parts[1::2], strict=True):
            for place in {self._place(self.comments[int(n) - 1]) for n in _MARK.findall(marks)}:
                answers[place].append(answer.strip())
        return [(said, "\n\n".join(filter(None, answers[self._place(said)]))) for said in self.last_in_each_place]
