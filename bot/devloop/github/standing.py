"""Where a project stands for someone who sees only GitHub: a tag that has not arrived there is not shipped."""

from dataclasses import dataclass
from enum import Enum
from urllib.parse import quote

from devloop.github.state import Pushed
from devloop.records.snapshot import Snapshot


class Standing(Enum):
    """Each is a label, with its colour and description."""

    PLANNING = ("planning", "c5def5", "DevLoop is writing the requirements and the design")
    BUILDING = ("building", "1d76db", "DevLoop is writing and testing the code")
    BLOCKED = ("blocked", "d93f0b", "DevLoop has stopped; its last comment says what to type")
    PAUSED = ("paused", "fbca04", "DevLoop waits for /resume")
    PUSHING = ("pushing", "bfd4f2", "DevLoop is pushing its work")
    REFUSED = ("push refused", "d93f0b", "DevLoop's work is ready, but could not be pushed")
    BUILT = ("built", "c2e0c6", "Built and tested on the DevLoop server; nothing was pushed")
    SHIPPED = ("shipped", "0e8a16", "A tested tag is in this repository")
    SIGNED_OFF = ("signed off", "5319e7", "Accepted as final")
    ABANDONED = ("abandoned", "cccccc", "DevLoop has stopped for good")

    def __init__(self, word: str, color: str, description: str) -> None:
        self.label = f"devloop: {word}"
        self.color = color
        self.description = description


@dataclass(frozen=True)
class Situation:
    snapshot: Snapshot
    pushed: Pushed

    @property
    def publishes(self) -> bool:
        return self.snapshot.project.mode != "sandbox"

    def arrived(self, tag: str | None) -> bool:
        return tag in self.pushed.tags

    def url(self, view: str, ref: str, path: str = "") -> str:
        return f"{self.pushed.page_url}/{view}/{quote(ref)}/{path}".rstrip("/")

    @property
    def standing(self) -> Standing:
        project = self.snapshot.project
        match project.status:
            case "prd_drafting" | "running":
                return Standing.BUILDING if self.snapshot.sdd and project.status == "running" else Standing.PLANNING
            case "blocked":
                return Standing.PAUSED if project.blocked_reason == "paused" else Standing.BLOCKED
            case "abandoned":
                return Standing.ABANDONED
        if self.publishes and not all(map(self.arrived, [project.shipped_tag, *self.snapshot.progress.tags])):
            return Standing.REFUSED if self.pushed.refusal else Standing.PUSHING
        if project.status == "shipped-final":
            return Standing.SIGNED_OFF
        return Standing.SHIPPED if self.publishes else Standing.BUILT
