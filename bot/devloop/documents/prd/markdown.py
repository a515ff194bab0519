"""Renders the PRD's chapters as one file, `PRD.md`, because a forge shows no HTML."""

from collections.abc import Iterator, Mapping, Sequence

from devloop.documents import markdown as md
from devloop.documents.prd.outline import Block, Example, Items, Note, Page, Prose, Steps, Table, Words
from devloop.records.prd.model import Prd

# What is to be built comes first; the site's own signposts are left out.
_ORDER = ["background", "personas", "scope", "features", "flows", "prototype", "metrics", "glossary", "original"]
# The chapters that are left out when their field is empty.
_FIELDS = {name: name for name in ("background", "personas", "flows", "glossary")}
_FIELDS |= {"prototype": "prototypes", "metrics": "success_metrics"}


def prd_markdown(prd: Prd, pages: Sequence[Page], labels: Mapping[str, str]) -> bytes:
    conflict = f"> **{labels['conflict']}** {md.inline(prd.conflict)}" if prd.conflict is not None else ""
    head = [f"# {md.inline(prd.content.title)}", f"{labels['site']} · {labels['revision']} {prd.rev}", conflict]
    needed = [name for name in _ORDER if name not in _FIELDS or getattr(prd.content, _FIELDS[name])]
    chapters = [part for name in needed for part in _chapter(labels[name], [p for p in pages if p.chapter == name])]
    return md.document([*head, md.contained(prd.content.summary), *chapters])


def _chapter(title: str, pages: Sequence[Page]) -> Iterator[str]:
    yield f"## {title}"
    for page in pages:
        if page.chapter == "prototype":
            yield f"### {md.inline(page.title)}"
        for section in page.sections:
            parts = [part for block in section.blocks if (part := _block(block))]
            if parts and (len(page.sections) > 1 or page.chapter in ("scope", "flows")):
                yield f"### {md.inline(section.heading)}"
            yield from parts


def _block(block: Block) -> str:
    match block:
        case Prose(markdown):
            return md.contained(markdown)
        case Note(text):
            return f"> {md.inline(text)}"
        case Items(items):
            return md.bullets(items)
        case Steps(steps):
            return "\n".join(f"{number}. {md.inline(step)}" for number, step in enumerate(steps, 1))
        case Table(head, rows):
            return md.table(head, ([md.inline(cell) for cell in row] for row in rows))
        case Example(text):
            return md.block(text.rstrip("\n"), "text")
        case Words(pieces):
            return md.block("".join(text for text, _ in pieces), "text")
    return ""
