"""Describes a chapter of the PRD, before it is HTML or Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Prose:
    kind: ClassVar[str] = "prose"
    markdown: str


@dataclass(frozen=True)
class Note:
    kind: ClassVar[str] = "note"
    text: str


@dataclass(frozen=True)
class Items:
    kind: ClassVar[str] = "items"
    items: Sequence[str]


@dataclass(frozen=True)
class Steps:
    kind: ClassVar[str] = "steps"
    steps: Sequence[str]


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Example:
    kind: ClassVar[str] = "example"
    text: str


@dataclass(frozen=True)
class Words:
    """Holds a person's text in pieces, each with whether it has been superseded."""

    kind: ClassVar[str] = "words"
    pieces: Sequence[tuple[str, bool]]


@dataclass(frozen=True)
class Link:
    path: str  # from the site's root
    title: str
    detail: str


@dataclass(frozen=True)
class Contents:
    kind: ClassVar[str] = "contents"
    links: Sequence[Link]


@dataclass(frozen=True)
class Branches:
    """Draws a tree: each link with its leaves."""

    kind: ClassVar[str] = "branches"
    branches: Sequence[tuple[Link, Sequence[str]]]


Block = Prose | Note | Items | Steps | Table | Example | Words | Contents | Branches


@dataclass(frozen=True)
class Section:
    id: str
    heading: str
    rev: int
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    chapter: str
    path: str
    title: str
    sections: Sequence[Section]

    @property
    def rev(self) -> int:
        return max(section.rev for section in self.sections)


@dataclass(frozen=True)
class Chapter:
    path: str
    group: str
    related: Sequence[str]


# Prototypes have a page each, so no fixed path leads to them.
CHAPTERS = {
    "index": Chapter("index.html", "start", ["guide", "features"]),
    "guide": Chapter("reading-guide.html", "start", ["original", "scope", "features"]),
    "background": Chapter("product/background.html", "product", ["personas", "features"]),
    "personas": Chapter("product/personas.html", "product", ["background", "flows"]),
    "original": Chapter("product/original-req.html", "product", ["scope", "features"]),
    "scope": Chapter("product/scope.html", "product", ["original", "features"]),
    "metrics": Chapter("product/success-metrics.html", "product", ["background", "features"]),
    "glossary": Chapter("product/glossary.html", "product", ["features", "flows"]),
    "features": Chapter("feature/feature-tree.html", "behaviour", ["scope", "flows", "glossary"]),
    "flows": Chapter("flow/user-flows.html", "behaviour", ["personas", "features"]),
    "prototype": Chapter("prototype/proto-{view}.html", "prototypes", ["flows", "features"]),
}
FIXED_CHAPTERS = {name: chapter for name, chapter in CHAPTERS.items() if name != "prototype"}
