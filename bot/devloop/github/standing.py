"""Where a project stands for someone who sees only GitHub: a tag that has not arrived there is not shipped."""

from enum import Enum

from devloop.github.pushed import Pushed
from devloop.records.snapshot import Snapshot


class Standing(Enum):
    """Each has a label, with its colour and description. An issue that DevLoop is not listening to shows none."""

    QUEUED = ("queued", "ededed", "DevLoop starts when another project makes room")
    PLANNING = ("planning", "c5def5", "DevLoop is writing the requirements and the design")
    BUILDING = ("building", "1d76db", "DevLoop is writing and testing the code")
    BLOCKED = ("blocked", "d93f0b", "DevLoop has stopped; its last comment says what to type")
    PAUSED = ("paused", "fbca04", "DevLoop waits for /resume")
    PUSHING = ("pushing", "bfd4f2", "DevLoop is pushing its work")
    REFUSED = ("push refused", "d93f0b", "DevLoop's work is ready, but could not be pushed")
    SHIPPED = ("shipped", "0e8a16", "A tested version has been pushed")
    SIGNED_OFF = ("signed off", "5319e7", "Accepted as final")
    ABANDONED = ("abandoned", "cccccc", "DevLoop has stopped for good")
    WITHDRAWN = ("nothing to build", "cccccc", "DevLoop has answered or declined")

    def __init__(self, word: str, color: str, description: str) -> None:
        self.label = f"devloop: {word}"
        self.color = color
        self.description = description

    @property
    def passes(self) -> bool:
        """By itself, so that nobody needs to hear of it at once."""
        return self in (Standing.PLANNING, Standing.BUILDING, Standing.PUSHING)


def standing(snapshot: Snapshot, pushed: Pushed) -> Standing:
    project = snapshot.project
    match project.status:
        case "prd_drafting" | "running":
            return Standing.BUILDING if snapshot.sdd and project.status == "running" else Standing.PLANNING
        case "blocked":
            waits = {"paused": Standing.PAUSED, "queued": Standing.QUEUED}
            return waits.get(project.blocked_reason or "", Standing.BLOCKED)
        case "abandoned":
            return Standing.ABANDONED
        case "answered" | "declined":
            return Standing.WITHDRAWN
    is_sealed = project.status == "shipped" or snapshot.progress.tags[-1] != project.shipped_tag
    if not (is_sealed and set(snapshot.progress.tags) <= set(pushed.tags)):
        return Standing.REFUSED if pushed.refusal else Standing.PUSHING
    return Standing.SIGNED_OFF if project.status == "shipped-final" else Standing.SHIPPED
