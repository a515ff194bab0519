"""Words the parts of the design that read the same in HTML and in Markdown."""

import json

from pydantic import JsonValue

from devloop.records.design.model import Conventions, UnitDesign
from devloop.records.integration.cases import CaseStep


def contract_text(unit: UnitDesign) -> str:
    """Writes a unit's contract as the JSON that is shown and hashed.

    Defaults are left out and shapes sorted, so that a new field or another order changes nothing.
    """
    exports = unit.exports.model_dump(exclude_defaults=True)
    for endpoint in exports.get("http", []):
        endpoint.update({name: _sorted(endpoint[name]) for name in ("request", "responses") if name in endpoint})
    contract = {"stack": unit.stack, "runtime": unit.runtime.model_dump(exclude_defaults=True), "exports": exports}
    return json.dumps(contract, indent=2, ensure_ascii=False)


def convention_rows(conventions: Conventions) -> list[tuple[str, str]]:
    rows = [
        ("Framework", conventions.framework),
        ("Errors", conventions.errors),
        ("Authentication", conventions.auth),
        ("Storage", conventions.storage),
        ("Services", ", ".join(conventions.services)),
        *((f"Packages ({stack})", ", ".join(names)) for stack, names in conventions.packages.items()),
        *(("Note", note) for note in conventions.notes),
    ]
    return [(name, text) for name, text in rows if text]


def step_details(step: CaseStep) -> tuple[list[str], list[str]]:
    """Returns what a step sends, and what it expects."""
    sent = [step.call, *(f"{name}: {value}" for name, value in (step.headers or {}).items()), *_shown(step.body)]
    expect, wait = step.expect, [f"within {step.within_s} s"] if step.within_s else []
    return sent, [str(expect.status), *_shown(expect.json_), *_shown(expect.stdout), *_shown(expect.text), *wait]


def _shown(value: JsonValue) -> list[str]:
    return [] if value is None else [json.dumps(value, ensure_ascii=False)]


def _sorted(value: JsonValue) -> object:
    return json.loads(json.dumps(value, sort_keys=True))
