"""Renders the design as `sdd.html` and `DESIGN.md`."""

from collections import Counter
from collections.abc import Iterator

from markupsafe import Markup

from devloop.documents import html
from devloop.documents.changes import changes
from devloop.documents.contract_hashes import contract_hashes
from devloop.documents.sdd.markdown import sdd_markdown
from devloop.documents.sdd.text import contract_text, convention_rows, step_details
from devloop.records.base import Tree
from devloop.records.design.graph import graph_problems
from devloop.records.design.model import Design, Sdd
from devloop.records.logs import Diff


def render_sdd(sdd: Sdd, title: str) -> Tree:
    page = html.render(
        "sdd.html",
        sdd=sdd,
        design=sdd.design,
        title=title,
        conventions=convention_rows(sdd.design.conventions),
        contract_text=contract_text,
        step_details=step_details,
        style=Markup(html.asset("base.css") + "\n" + html.asset("sdd.css")),
    )
    if problems := sdd_problems(page):
        raise ValueError("sdd.html breaks its own rules: " + "; ".join(problems))
    return {"sdd.html": page, "DESIGN.md": sdd_markdown(sdd.design, title, sdd.design.cases)}


def sdd_problems(page: bytes) -> list[str]:
    sections = _unit_sections(page)
    if not sections:
        return ["sdd.html has no unit section"]
    counts = Counter(_unit(section) for section in sections)
    return [
        *(f"{unit} has {count} sections" for unit, count in counts.items() if count > 1),
        *(f"{_unit(section)} lacks {part}" for section in sections for part in _missing_parts(section)),
        *graph_problems({_unit(section): section.get("data-depends", "").split() for section in sections}),
    ]


def sdd_diff(old: Design | None, new: Design, old_page: bytes | None, new_page: bytes) -> Diff:
    """Names the units whose contracts differ between two designs, and the sections that differ between their pages."""
    old_page = old_page or b""
    sections_added, sections_changed, sections_removed = changes(_sections(old_page), _sections(new_page))
    units_added, units_changed, units_removed = changes(contract_hashes(old) if old else {}, contract_hashes(new))
    return Diff(
        sections_added=sections_added,
        sections_changed=sections_changed,
        sections_removed=sections_removed,
        units_added=units_added,
        units_changed=units_changed,
        units_removed=units_removed,
    )


def _unit_sections(page: bytes) -> list[html.Element]:
    return html.parse(page).findall(".//section[@data-unit]")


def _unit(section: html.Element) -> str:
    return section.get("data-unit", "")


def _sections(page: bytes) -> dict[str, list[str]]:
    return {f"#{section.get('id')}": html.texts(section) for section in html.parse(page).iterfind(".//section[@id]")}


def _missing_parts(section: html.Element) -> Iterator[str]:
    parts = {
        "a heading": "h3",
        "a contract": ".//pre[@class='contract'][normalize-space()]",
        "acceptance criteria": ".//ul[@class='acceptance']/li",
        "data-depends": "@data-depends",
        "data-derived-from, such as prd@rev1": "@data-derived-from[substring-after(., 'prd@rev') >= 1]",
    }
    return (part for part, query in parts.items() if not section.xpath(query))
