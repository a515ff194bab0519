"""Decides what each chapter of the PRD says.

A page reads only its own fields, so a revision leaves the others as they were.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from devloop.documents.prd.outline import (
    CHAPTERS,
    FIXED_CHAPTERS,
    Block,
    Branches,
    Contents,
    Example,
    Items,
    Link,
    Note,
    Page,
    Prose,
    Section,
    Steps,
    Table,
)
from devloop.documents.prd.words import original_sections
from devloop.records.prd.model import Feature, Prd

Labels = Mapping[str, str]


def pages(prd: Prd, labels: Labels) -> list[Page]:
    content = prd.content

    def page(chapter: str, sections: Sequence[Section]) -> Page:
        return Page(chapter, CHAPTERS[chapter].path, labels[chapter], sections)

    def single(chapter: str, field: str, *blocks: Block) -> Page:
        return page(chapter, [Section(chapter, labels[f"{chapter}_heading"], _rev(prd, field), blocks)])

    def optional(chapter: str, field: str, *blocks: Block) -> Page:
        return single(chapter, field, *(blocks if getattr(content, field) else [Note(labels["not_needed"])]))

    def not_needed(chapter: str) -> Page:
        section = Section(chapter, labels[chapter], 1, [Note(labels["not_needed"])])
        return Page(chapter, CHAPTERS[chapter].path.format(view="none"), labels[chapter], [section])

    personas = Table([labels["who"], labels["need"]], [[each.name, each.need] for each in content.personas])
    terms = Table([labels["term"], labels["meaning"]], [[each.term, each.meaning] for each in content.glossary])
    return [
        Page("index", CHAPTERS["index"].path, content.title, _index(prd, labels)),
        page("guide", _guide(labels)),
        optional("background", "background", Prose(content.background), Note(labels["background_note"])),
        optional("personas", "personas", personas),
        page("original", original_sections(prd, labels)),
        page("scope", _scope(prd, labels)),
        optional("metrics", "success_metrics", Items(content.success_metrics)),
        single("glossary", "glossary", terms if terms.rows else Note(labels["no_terms"])),
        page("features", _features(prd, labels)),
        page("flows", _flows(prd)) if content.flows else not_needed("flows"),
        *(_prototypes(prd, labels) or [not_needed("prototype")]),
    ]


def chapter_link(chapter: str, labels: Labels) -> Link:
    return Link(CHAPTERS[chapter].path, labels[chapter], labels[f"{chapter}_lead"])


def _rev(prd: Prd, *fields: str) -> int:
    return max(prd.changed_at.get(field, 1) for field in fields)


def _index(prd: Prd, labels: Labels) -> list[Section]:
    rev = _rev(prd, "title", "summary")
    contents = Contents([chapter_link(chapter, labels) for chapter in FIXED_CHAPTERS if chapter != "index"])
    return [
        Section("summary", labels["summary"], rev, [Prose(prd.content.summary)]),
        Section("chapters", labels["chapters"], rev, [contents]),
    ]


def _guide(labels: Labels) -> list[Section]:
    return [
        Section("review", labels["review"], 1, [Steps(labels["review_steps"].splitlines())]),
        Section("revisions", labels["revisions"], 1, [Prose(labels["revisions_text"]), Note(labels["binding"])]),
    ]


def _scope(prd: Prd, labels: Labels) -> list[Section]:
    rev = _rev(prd, "scope")
    return [
        Section(name.replace("_", "-"), labels[name], rev, [Items(items)]) for name, items in prd.content.scope if items
    ]


def _features(prd: Prd, labels: Labels) -> list[Section]:
    def table(feature: Feature) -> Table:
        return Table([labels["id"], labels["requirement"]], [[each.id, each.text] for each in feature.requirements])

    rev, features = _rev(prd, "features"), prd.content.features
    named = list(zip(_anchors("feature", (feature.name for feature in features)), features, strict=True))
    branches = [
        (Link(f"{CHAPTERS['features'].path}#{anchor}", feature.name, ""), [each.id for each in feature.requirements])
        for anchor, feature in named
    ]
    return [
        Section("tree", labels["tree"], rev, [Branches(branches)]),
        *(Section(anchor, feature.name, rev, [table(feature)]) for anchor, feature in named),
    ]


def _flows(prd: Prd) -> list[Section]:
    flows = prd.content.flows
    named = zip(_anchors("flow", (flow.name for flow in flows)), flows, strict=True)
    return [Section(anchor, flow.name, _rev(prd, "flows"), [Steps(flow.steps)]) for anchor, flow in named]


def _prototypes(prd: Prd, labels: Labels) -> list[Page]:
    path, rev = CHAPTERS["prototype"].path, _rev(prd, "prototypes")
    return [
        Page(
            "prototype",
            path.format(view=prototype.view),
            prototype.title,
            [Section("example", labels["example"], rev, [Example(prototype.example)])],
        )
        for prototype in prd.content.prototypes
    ]


def _anchors(prefix: str, names: Iterable[str]) -> Iterable[str]:
    """Makes anchors of names and not of positions, so that links and diffs survive an insertion."""
    seen = Counter[str]()
    for name in names:
        anchor = "-".join([prefix, *re.findall(r"\w+", name[:60].lower())])
        seen[anchor] += 1
        yield anchor if seen[anchor] == 1 else f"{anchor}--{seen[anchor]}"
