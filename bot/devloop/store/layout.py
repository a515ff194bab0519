"""Says where things are, relative to a project's root."""

from datetime import datetime

PROJECT = "project.json"
UNITS = "units.json"
PROGRESS = "progress.json"
CHANGE = "change.json"
STEP = "step.json"
INBOX = "inbox.ndjson"
NOTICES = "notices.ndjson"
BUGS = "bugs.ndjson"
TIMELINE = "timeline.ndjson"
STREAM = "stream.log"
STREAM_MARKS = "history/stream-marks.json"
ARCHIVED = ".archived"
AGENTS = "agent-state"
SNAPSHOTS = f"{AGENTS}/snapshots"
OBJECTS = "objects"  # holds the object store of a project that has no linked repository
PRODUCT = "product"  # of such a project, a clone of the last shipped version

PRD_SITE = "prd"
PRD = "prd/prd.json"
SDD = "sdd.json"
SDD_PAGE = "sdd.html"
SPEC = "integration/spec.json"
CHANGELOG = "changelog.ndjson"

GITIGNORE = f"""\
# DevLoop's working state
/{PROJECT}
/{UNITS}
/{PROGRESS}
/{CHANGE}
/{STEP}
/{INBOX}*
/{NOTICES}
/{BUGS}
/{TIMELINE}
/{STREAM}
/{ARCHIVED}
/{AGENTS}/
/{OBJECTS}/
/{PRODUCT}/
/history/
/mirror/
/units/*/draft/
/units/*/runs/
/integration/runs/*/stdout.txt*
/*.torn
.*.tmp
""".encode()


def unit(unit_id: str) -> str:
    return f"units/{unit_id}"


def contract(unit_id: str) -> str:
    return f"units/{unit_id}/contract.json"


def draft(unit_id: str) -> str:
    return f"units/{unit_id}/draft"


def run(run_id: str, unit_id: str | None = None) -> str:
    return f"units/{unit_id}/runs/{run_id}" if unit_id else f"integration/runs/{run_id}"


def result(run_id: str, unit_id: str | None = None) -> str:
    return f"{run(run_id, unit_id)}/result.json"


def triage(run_id: str, unit_id: str | None = None) -> str:
    return f"{run(run_id, unit_id)}/triage.json"


def screenshot(run_id: str, name: str) -> str:
    return f"history/screenshots/{run_id}/{name}"


def agent_state(key: str) -> str:
    return f"{AGENTS}/{key}.json"


def todolist(key: str) -> str:
    return f"{AGENTS}/{key}-todo.json"


def call_journal(key: str) -> str:
    return f"{AGENTS}/journals/{key}.ndjson"


def call_snapshot(call_id: str, side: str) -> str:
    return f"{SNAPSHOTS}/{call_id}-{side}.json"


def image(digest: str) -> str:
    return f"{AGENTS}/images/{digest.removeprefix('sha256:')}"


def transcript(call_id: str) -> str:
    return f"{SNAPSHOTS}/{call_id}-transcript.ndjson"


def prd_archive(rev: int) -> str:
    return f"history/prd-rev-{rev}"


def sdd_archive(rev: int) -> str:
    return f"history/sdd-rev-{rev}"


def removed(unit_id: str, at: datetime) -> str:
    return f"history/removed/{unit_id}-{at:%Y%m%dT%H%M%S%f}"


def shipment(tag: str) -> str:
    return f"history/releases/{tag}.json"


def product_commit(unit_id: str) -> str:
    """Returns the file that names the product's commit for a unit."""
    return f"units/{unit_id}/commit.json"


def whole_verdict(run_id: str) -> str:
    """Returns the file that holds an integration run's verdict on a whole change."""
    return f"history/verdicts/{run_id}.json"


def green_verdict(key: str) -> str:
    """Returns the file that spares a second run of a tree. The key is a digest of all that the verdict saw."""
    return f"history/verdicts/{key.removeprefix('sha256:')}.json"
