"""Reads what a tag holds and what was proven of it from the tag itself, since the project may have moved on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from devloop.records.change.shipped import ShippedChange
from devloop.records.design.model import Sdd
from devloop.records.logs import ChangelogEntry
from devloop.records.prd.model import Prd
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.store.git import Repository


@dataclass(frozen=True)
class Evidence:
    shipment: Shipment
    prd: Prd
    sdd: Sdd
    changes: list[ChangelogEntry]  # since the tag before it

    @classmethod
    async def read(cls, root: Path, shipment: Shipment) -> Self:
        names = [f"refs/tags/{shipment.tag}:{path}" for path in (layout.PRD, layout.SDD, layout.CHANGELOG)]
        if shipment.previous_tag:
            names.append(f"refs/tags/{shipment.previous_tag}:{layout.CHANGELOG}")
        prd, sdd, changelog, *known = await Repository(root).read(*names)
        new = changelog.splitlines()[len(b"".join(known).splitlines()) :]
        changes = [ChangelogEntry.model_validate_json(line) for line in new]
        return cls(shipment, Prd.model_validate_json(prd), Sdd.model_validate_json(sdd), changes)

    @property
    def shipped(self) -> ShippedChange:
        assert self.shipment.change
        return self.shipment.change

    def tests_of(self, requirement_id: str) -> dict[str, list[str]]:
        """List a requirement's tests, by unit, that passed and were seen to be able to fail."""
        found = {}
        for unit in self.shipment.units:
            criteria = [c for c in self.sdd.design.unit(unit.id).acceptance if requirement_id in c.requirements]
            if tests := [test for criterion in criteria for test in unit.by_criterion.get(criterion.id, [])]:
                found[unit.id] = list(dict.fromkeys(tests))
        return found

    def cases_of(self, requirement_id: str) -> list[str]:
        """List a requirement's integration cases that passed."""
        cases = [case.id for case in self.sdd.design.cases if requirement_id in case.requirements]
        return [case for case in cases if case in self.shipment.cases_passed]

    @property
    def tests_passed(self) -> int:
        return sum(len(unit.passed) for unit in self.shipment.units)
