"""Renders the design as `DESIGN.md`, for a forge, which shows no HTML but draws Mermaid."""

import re
from collections.abc import Mapping, Sequence

from devloop.documents import markdown as md
from devloop.documents.sdd.text import contract_text, convention_rows, step_details
from devloop.records.design.model import Design, UnitDesign
from devloop.records.integration.cases import Case


def sdd_markdown(design: Design, title: str, cases: Sequence[Case] = ()) -> bytes:
    """Renders a design for those who keep the software, so it has no revision, and names no unit by its id.

    Only the record's copy is given the cases: a Coder reads the product's, and must not know their inputs.
    """
    names = {unit.id: _name(design, unit) for unit in design.units}
    conventions = [[md.inline(name), md.inline(text)] for name, text in convention_rows(design.conventions)]
    return md.document(
        [
            f"# {md.inline(title)}: design",
            f"The requirements are in [PRD.md](PRD.md). `./run` starts {md.code(names[design.entry])}.",
            md.block(_graph(design, names), "mermaid"),
            "## Conventions",
            md.table(["Topic", "Convention"], conventions),
            "## Parts",
            *(part for unit in design.units for part in _unit(unit, names)),
            "## Integration cases" if cases else "",
            *(part for case in cases for part in _case(case)),
        ]
    )


def _name(design: Design, unit: UnitDesign) -> str:
    """Names a unit as its keepers find it: by the product's name, its module or its first page."""
    if unit.id == design.entry:
        return design.product
    pages = [each.path for each in unit.exports.http if unit.runtime.kind == "pages"]
    return next(iter([*unit.paths, *pages]), unit.id.rpartition("-")[0])


def _label(name: str) -> str:
    """Keeps a name text in Mermaid, whose entities are written `#34;`."""
    return re.sub(r"[^\w./-]", lambda match: f"#{ord(match[0])};", name)


def _graph(design: Design, names: Mapping[str, str]) -> str:
    """Draws the units in Mermaid. Nodes are numbered, since a name such as `end` is one of Mermaid's keywords."""
    node = {unit.id: f"u{number}" for number, unit in enumerate(design.units, 1)}
    nodes = [f'{node[unit.id]}["{_label(names[unit.id])}<br>{unit.runtime.kind}"]' for unit in design.units]
    edges = [f"{node[unit.id]} --> {node[need]}" for unit in design.units for need in unit.depends_on if need in node]
    return "\n  ".join(["flowchart TD", *nodes, *edges])


def _unit(unit: UnitDesign, names: Mapping[str, str]) -> list[str]:
    criteria = [[each.id, md.inline(each.text), md.inline(", ".join(each.requirements))] for each in unit.acceptance]
    needs = ", ".join(md.code(names.get(need, need)) for need in unit.depends_on)
    routes = [
        [md.code(f"{each.method} {each.path}"), md.inline(", ".join(each.responses)), md.inline(each.description)]
        for each in unit.exports.http
    ]
    return [
        f"### {md.code(names[unit.id])}",
        md.inline(unit.summary),
        f"Its code is in {', '.join(map(md.code, unit.paths))}." if unit.paths else "",
        f"Depends on {needs}." if needs else "",
        md.table(["Route", "Statuses", "Rules"], routes) if routes else "",
        md.table(["Criterion", "Behaviour", "Requirements"], criteria),
        "<details><summary>Contract</summary>",
        md.block(contract_text(unit), "json"),
        "</details>",
    ]


def _case(case: Case) -> list[str]:
    rows = [
        [str(number), *(" ".join(map(md.code, lines)) for lines in step_details(step))]
        for number, step in enumerate(case.steps, 1)
    ]
    return [
        f"### {md.inline(case.id)}",
        f"Proves {md.inline(', '.join(case.requirements))}." if case.requirements else "",
        md.table(["Step", "Call", "Expects"], rows),
    ]
