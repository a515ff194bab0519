"""Hashes a unit's contract, which says whether the unit must be built again."""

from devloop.documents.sdd.text import contract_text
from devloop.documents.text import visible
from devloop.records.base import digest
from devloop.records.design.model import Design, UnitDesign


def contract_hashes(design: Design) -> dict[str, str]:
    """Hashes each unit's own data, by its id. Projects store the values, so the method must never change."""
    return {unit.id: _contract_hash(unit) for unit in design.units}


def _contract_hash(unit: UnitDesign) -> str:
    criteria = [part for criterion in unit.acceptance for part in (criterion.id, criterion.text)]
    parts = [unit.id, unit.summary, *sorted(set(unit.depends_on)), contract_text(unit), *criteria, *unit.paths]
    return digest(*filter(None, (visible(part).strip() for part in parts)))
