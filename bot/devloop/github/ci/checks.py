"""Decides from a commit's checks whether to wait or to report, and which failures to read. It does no I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from devloop.github.settings import Pace
from devloop.records.change.pull import CiReport

# One that is `stalled` was cancelled, or waits for a person.
State = Literal["passed", "failed", "running", "stalled"]
MOST_READ = 3
_MATRIX = re.compile(r"\s*[(\[].*|\b(linux|ubuntu|windows|macos|latest)\b|[\d.]+", re.IGNORECASE)


@dataclass(frozen=True)
class Check:
    """Stands for a check run, or for a commit status."""

    id: int
    name: str
    state: State
    ended_at: float = 0
    summary: str = ""
    annotations: int = 0
    job_id: int | None = None  # of GitHub Actions, which alone has logs to give


def having(state: State, checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.state == state]


def seconds_to_wait(
    checks: Sequence[Check], failed_before: Collection[str], since: float, now: float, pace: Pace
) -> float:
    """Returns how much longer the checks of a commit that was first seen at `since` are waited for, if at all."""
    running, failed, names = having("running", checks), having("failed", checks), {check.name for check in checks}
    if failed:
        until = min(check.ended_at for check in failed) + pace.ci_gather_s if running else now
    elif running:
        until = since + pace.ci_patience_s
    else:  # a quick check can end before a slow one has appeared
        until = now if checks and names.issuperset(failed_before) else since + pace.ci_gather_s
    return max(until - now, 0)


def is_news(checks: Sequence[Check], last: CiReport | None) -> bool:
    """Says whether the project must hear of these checks. While its failures pass one by one, it need not."""
    failed, told = {check.id for check in having("failed", checks)}, last.failed if last else []
    own = {each for check in told if not check.is_inherited for each in check.ids}
    known = {each for check in told for each in check.ids}
    return bool(failed - known) if failed & own else failed != known


def undecided(checks: Sequence[Check], last: CiReport | None) -> list[Check]:
    """Returns the checks that made the pull request a draft, and have since neither passed nor failed."""
    red = {name for each in last.own_failures for name in (each.name, *each.siblings)} if last else set()
    return [check for check in checks if check.name in red and check.state in ("running", "stalled")]


def groups(failed: Sequence[Check], failed_on_base: Collection[str]) -> list[list[Check]]:
    """Groups failed jobs by matrix, those that also fail on the base apart and last. The first of each is read."""
    found: dict[tuple[bool, str], list[Check]] = defaultdict(list)
    for check in sorted(failed, key=lambda check: (check.name in failed_on_base, check.name)):
        found[check.name in failed_on_base, _MATRIX.sub("", check.name).strip(" -_/")].append(check)
    return list(found.values())
