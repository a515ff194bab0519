"""Defines one entry of each log: the timeline, the changelog and the event stream."""

from typing import Literal

from pydantic import AwareDatetime, Field, JsonValue

from devloop.records.base import Maybe, Record

Source = str  # `system`, `human`, or a role's name, the PM's being `pm-agent`

TIMELINE_LINE_BYTES = 1024


class TimelineEntry(Record):
    ts: int
    source: Source
    kind: str = Field(max_length=60)
    ref: Maybe[str] = Field(default=None, max_length=120)
    summary: str = Field(max_length=280)
    payload: Maybe[dict[str, JsonValue]] = None

    def to_line(self) -> bytes:
        """Shortens the entry to fit a line, which 280 characters can overflow when they take several bytes each."""
        line = super().to_line()
        if len(line) <= TIMELINE_LINE_BYTES:
            return line
        if len(self.summary) > 40:
            return self.but(summary=self.summary[:-20] + "…").to_line()
        return self.but(ref=None, payload=None).to_line()


class Diff(Record):
    sections_added: list[str] = Field(default_factory=list)
    sections_changed: list[str] = Field(default_factory=list)
    sections_removed: list[str] = Field(default_factory=list)
    units_added: list[str] = Field(default_factory=list)
    units_changed: list[str] = Field(default_factory=list)
    units_removed: list[str] = Field(default_factory=list)


class ChangelogEntry(Record):
    ts: AwareDatetime
    kind: Literal["prd_rev", "sdd_rev", "units_rev", "integration_spec_rev"]
    rev: int
    by: str
    trigger: str
    summary: str = Field(max_length=280)
    diff: Diff
    archive_ref: str  # where the revision before it went; empty for the first


class Event(Record):
    """An entry of `stream.log`. Ids rise within a project."""

    project_id: str
    id: int
    name: str
    data: dict[str, JsonValue]
