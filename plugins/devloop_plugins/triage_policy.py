"""The default triage policy chooses a remedy by the category of the diagnosis."""

from devloop.api import Remedy, Snapshot, Triage, TriagePolicy, hookimpl

_LEAST_CONFIDENCE = 0.5
_REMEDIES: dict[str, Remedy] = {
    "contract_mismatch": "redesign",
    "impl_bug": "repair",
    "spec_ambiguous": "ask",
    "infra_flake": "rerun",
}


class DefaultPolicy:
    name = "default"

    async def decide(self, triage: Triage, snapshot: Snapshot) -> Remedy:
        return "ask" if triage.confidence < _LEAST_CONFIDENCE else _REMEDIES[triage.category]


@hookimpl
def devloop_triage_policies() -> list[TriagePolicy]:
    return [DefaultPolicy()]
