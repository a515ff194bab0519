"""Records what was proven when a tag was made. The project moves on; this stays as it was."""

from pydantic import AwareDatetime, Field

from devloop.records.base import Maybe, Record
from devloop.records.change.shipped import ShippedChange
from devloop.records.integration.cases import KeptScreenshot


class ProvenUnit(Record):
    id: str
    run_id: str
    passed: list[str]
    unproven: list[str] = Field(default_factory=list)  # of those, the ones never seen to fail
    waived: list[str] = Field(default_factory=list)
    by_criterion: dict[str, list[str]]  # the tests that passed and can fail


class Shipment(Record):
    """Records one tag's proof, in `history/releases/TAG.json`."""

    tag: str
    commit: str  # of the record, which has the tag
    at: AwareDatetime
    previous_tag: Maybe[str] = None
    units: list[ProvenUnit]
    integration_run: str
    cases_passed: list[str]
    cases_waived: list[str] = Field(default_factory=list)
    tried_on_old_data: bool  # false for a first release, and if the last one stored nothing or could not be run
    screenshots: list[KeptScreenshot] = Field(default_factory=list)  # of `integration_run`
    documents: list[str] = Field(default_factory=list)  # the generated ones that the product has, from its root
    change: Maybe[ShippedChange] = None  # names the product's commit. Only new software has units and cases above
