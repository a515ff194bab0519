"""Renders the design as `DESIGN.md`, for a forge, which shows no HTML but draws Mermaid."""

from collections.abc import Sequence

from devloop.documents import markdown as md
from devloop.documents.sdd_text import contract_text, convention_rows, step_details
from devloop.records.design.model import Design, UnitDesign
from devloop.records.integration.cases import Case

_LAYERS = {"be": "back end", "fe": "front end", "mw": "middleware", "db": "storage"}


def sdd_markdown(design: Design, title: str, cases: Sequence[Case] = ()) -> bytes:
    """Renders a design for those who keep the software, so it has no revision, and names no unit by its id.

    Only the record's copy is given the cases: a Coder reads the product's, and must not know their inputs.
    """
    conventions = [[md.inline(name), md.inline(text)] for name, text in convention_rows(design.conventions)]
    return md.document(
        [
            f"# {md.inline(title)}: design",
            f"The requirements are in [PRD.md](PRD.md). `./run` starts {_name(design.entry)}.",
            md.block(_graph(design), "mermaid"),
            "## Conventions",
            md.table(["Topic", "Convention"], conventions),
            "## Parts",
            *(part for unit in design.units for part in _unit(unit)),
            "## Integration cases" if cases else "",
            *(part for case in cases for part in _case(case)),
        ]
    )


def _name(unit_id: str) -> str:
    *words, layer = unit_id.split("-")
    return f"{' '.join(words).capitalize()} ({_LAYERS[layer]})"


def _graph(design: Design) -> str:
    """Draws the units in Mermaid. Nodes are numbered, since a name such as `end` is one of Mermaid's keywords."""
    node = {unit.id: f"u{number}" for number, unit in enumerate(design.units, 1)}
    nodes = [f'{node[unit.id]}["{_name(unit.id)}<br>{unit.runtime.kind}"]' for unit in design.units]
    edges = [f"{node[unit.id]} --> {node[need]}" for unit in design.units for need in unit.depends_on if need in node]
    return "\n  ".join(["flowchart TD", *nodes, *edges])


def _unit(unit: UnitDesign) -> list[str]:
    criteria = [[each.id, md.inline(each.text), md.inline(", ".join(each.requirements))] for each in unit.acceptance]
    routes = [
        [md.code(f"{each.method} {each.path}"), md.inline(", ".join(each.responses)), md.inline(each.description)]
        for each in unit.exports.http
    ]
    return [
        f"### {_name(unit.id)}",
        md.inline(unit.summary),
        f"Its code is in {', '.join(map(md.code, unit.paths))}." if unit.paths else "",
        f"Depends on {', '.join(map(_name, unit.depends_on))}." if unit.depends_on else "",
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
