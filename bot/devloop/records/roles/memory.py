"""Records what a role has learnt, and chooses what to recall in the account's later projects."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from pydantic import AwareDatetime, ConfigDict, Field

from devloop.records.base import Record, Text, digest
from devloop.records.roles.agent_state import RoleName
from devloop.records.text import fenced, one_line

MAX_TOPIC_CHARACTERS = 120
_MAX_SLUG_CHARACTERS = 50  # at four bytes each, still a legal file name
_MAX_PROJECT_REFS = 20
_MIN_RELEVANCE = 0.5
_MAX_RECALLED = 5
_HALF_LIFE = timedelta(days=90)


class Lesson(Record):
    model_config = ConfigDict(extra="allow")  # people edit these files, and counting a hit must keep what they add

    agent: RoleName
    topic: str = Field(min_length=1, max_length=MAX_TOPIC_CHARACTERS)
    project_refs: list[str] = Field(default_factory=list)
    last_updated: AwareDatetime
    relevance_score: float = Field(default=_MIN_RELEVANCE, ge=0, le=1)
    hits: int = 0
    private: bool = True
    content: Text

    def replacing(self, old: "Lesson | None") -> "Lesson":
        """Returns this lesson as it takes the place of an old one.

        Only the count and the projects carry over, and not even those from private to public.
        """
        if old is None or (old.private and not self.private):
            return self
        refs = [*(ref for ref in old.project_refs if ref not in self.project_refs), *self.project_refs]
        return self.but(project_refs=refs[-_MAX_PROJECT_REFS:], hits=old.hits)

    def weight(self, now: datetime) -> float:
        age = max(now - self.last_updated, timedelta())
        return self.relevance_score * float(0.5 ** (age / _HALF_LIFE))


def slug(topic: str) -> str:
    """Makes a file name of a topic, in lower case, with hyphens for spaces.

    Where that is not safe, a digest keeps `C++` apart from `C#`.
    """
    plain = "-".join(unicodedata.normalize("NFKC", topic).lower().split())
    safe = re.sub(r"[^\w-]+", "-", plain)[:_MAX_SLUG_CHARACTERS].strip("-")
    return plain if safe == plain else f"{safe}-{digest(plain)[-8:]}".lstrip("-")


def chosen(lessons: Iterable[Lesson], *, private: bool, now: datetime) -> list[Lesson]:
    """Picks the weightiest lessons that a private or a public project may see."""
    fit = [lesson for lesson in lessons if lesson.relevance_score >= _MIN_RELEVANCE and (private or not lesson.private)]
    return sorted(fit, key=lambda lesson: -lesson.weight(now))[:_MAX_RECALLED]


def section(lessons: Sequence[Lesson]) -> str:
    entries = [f"### {one_line(lesson.topic, MAX_TOPIC_CHARACTERS)}\n{fenced(lesson.content)}" for lesson in lessons]
    return "## Memory (from prior projects)\n" + "\n\n".join(entries) if entries else ""
