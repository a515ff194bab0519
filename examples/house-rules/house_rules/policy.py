"""A triage policy: code may be repaired unattended, but only a person changes the design."""

from devloop.api import Remedy, Snapshot, Triage, TriagePolicy, hookimpl

_UNATTENDED: dict[str, Remedy] = {"impl_bug": "repair", "infra_flake": "rerun"}


class NoRedesign:
    name = "default"  # the engine uses the policy of this name

    async def decide(self, triage: Triage, snapshot: Snapshot) -> Remedy:
        return _UNATTENDED.get(triage.category, "ask")


@hookimpl
def devloop_triage_policies() -> list[TriagePolicy]:
    return [NoRedesign()]
