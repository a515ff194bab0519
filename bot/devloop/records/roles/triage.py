"""Records why a run failed, and what to do about it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from devloop.records.base import Record

Category = Literal["contract_mismatch", "impl_bug", "spec_ambiguous", "infra_flake"]


class ProposedPatch(Record):
    target_section: str = Field(description="A unit's id, or a case's")
    op: str = Field(description="add, replace or remove")
    text: str


class Diagnosis(Record):
    """The cause of the failure."""

    root_cause: str = Field(min_length=20)
    category: Category
    affected_units: list[str] = Field(description="Only the units whose code must change")
    proposed_sdd_patch: ProposedPatch | None
    confidence: float = Field(ge=0, le=1)
    evidence: list[str] = Field(min_length=1, description="Each is 'PATH: words copied exactly from that file'")

    @model_validator(mode="after")
    def _patch_fits_category(self) -> Self:
        if self.category == "contract_mismatch" and self.proposed_sdd_patch is None:
            raise ValueError("a contract_mismatch needs a proposed_sdd_patch")
        if self.category == "impl_bug" and self.proposed_sdd_patch is not None:
            raise ValueError("an impl_bug leaves the design alone, so proposed_sdd_patch must be null")
        return self


class Triage(Diagnosis):
    run_id: str


# What a triage policy chooses from: run L2 again; reset the affected units; patch the design, then reset; stop.
Remedy = Literal["rerun", "repair", "redesign", "ask"]
