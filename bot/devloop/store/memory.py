"""Stores an account's memory in `{agent}/{topic}.md`, as Markdown with front matter."""

import threading
from datetime import datetime
from pathlib import Path

import frontmatter
import structlog
import yaml
from pydantic import ValidationError

from devloop.records.errors import Rejected
from devloop.records.roles.agent_state import RoleName
from devloop.records.roles.memory import Lesson, chosen, section, slug
from devloop.store.files import replace

log = structlog.get_logger()

MAX_FILE_BYTES = 8192
_BYTES_FOR_HITS = 8  # the count grows in place
_LOCK = threading.Lock()  # not per instance: each project of an account makes its own, on the same folder


class Memory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def record(
        self,
        agent: RoleName,
        topic: str,
        content: str,
        relevance: float,
        *,
        project_id: str,
        private: bool,
        now: datetime,
    ) -> None:
        """Add a lesson, or replace the one on the same topic. Raises Rejected."""
        lesson = _validated(
            agent=agent,
            topic=" ".join(topic.split()),
            content=content.strip(),
            relevance_score=relevance,
            project_refs=[project_id],
            private=private,
            last_updated=now,
        )
        path = self._folder / agent / f"{slug(lesson.topic)}.md"
        with _LOCK:
            file = _to_file(lesson.replacing(_read(path) if path.exists() else None))
            if (excess := len(file) + _BYTES_FOR_HITS - MAX_FILE_BYTES) > 0:
                raise Rejected(f"A memory holds 8 KB at most. Shorten this one by {excess} bytes.")
            replace(path, file)

    def recall(self, agent: RoleName, *, private: bool, now: datetime) -> str:
        """Returns the section for a system prompt, or nothing. `private` describes the project that asks."""
        with _LOCK:
            found = {path: lesson for path in sorted((self._folder / agent).glob("*.md")) if (lesson := _read(path))}
            lessons = chosen(found.values(), private=private, now=now)
            for path, lesson in found.items():
                if lesson in lessons:
                    replace(path, _to_file(lesson.model_copy(update={"hits": lesson.hits + 1})))
        return section(lessons)


def _validated(**fields: object) -> Lesson:
    try:
        return Lesson.model_validate(fields)
    except ValidationError as error:
        raise Rejected("; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())) from error


def _read(path: Path) -> Lesson | None:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_BYTES} bytes")
        fields, content = frontmatter.parse(path.read_text(encoding="utf-8-sig"))
        return Lesson.model_validate({**fields, "content": content})
    except (OSError, ValueError, yaml.YAMLError) as error:
        log.warning("skipped a damaged memory", path=str(path), error=str(error))
        return None


def _to_file(lesson: Lesson) -> bytes:
    post = frontmatter.Post(lesson.content)
    post.metadata = lesson.model_dump(mode="json", exclude={"content"})
    return frontmatter.dumps(post, sort_keys=False).encode() + b"\n"
