"""Says where things are, relative to a project's root."""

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
REPOSITORY_COPY = "mirror/repository"  # a copy of the repository that the project is added to

PRD_SITE = "prd"
PRD = "prd/prd.json"
SDD = "sdd.json"
SDD_PAGE = "sdd.html"
SPEC = "integration/spec.json"
CHANGELOG = "changelog.ndjson"

GITIGNORE = f"""\
# Made by ./run and ./test
/.venv/
/data/
__pycache__/
.pytest_cache/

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


def code(unit_id: str) -> str:
    return f"units/{unit_id}/code"


def tests(unit_id: str) -> str:
    return f"units/{unit_id}/tests"


def draft(unit_id: str) -> str:
    return f"units/{unit_id}/draft"


def draft_code(unit_id: str) -> str:
    return f"units/{unit_id}/draft/code"


def draft_tests(unit_id: str) -> str:
    """Names the folder of the suite as last accepted. No agent can write there."""
    return f"units/{unit_id}/draft/tests"


def tester_draft(unit_id: str) -> str:
    """Names the folder where the Tester works, so that a suite half written never counts."""
    return f"units/{unit_id}/draft/tester"


def run(run_id: str, unit_id: str | None = None) -> str:
    return f"units/{unit_id}/runs/{run_id}" if unit_id else f"integration/runs/{run_id}"


def result(run_id: str, unit_id: str | None = None) -> str:
    return f"{run(run_id, unit_id)}/result.json"


def triage(run_id: str, unit_id: str | None = None) -> str:
    return f"{run(run_id, unit_id)}/triage.json"


def agent_state(key: str) -> str:
    return f"{AGENTS}/{key}.json"


def todolist(key: str) -> str:
    return f"{AGENTS}/{key}-todo.json"


def call_journal(key: str) -> str:
    return f"{AGENTS}/journals/{key}.ndjson"


def call_snapshot(call_id: str, side: str) -> str:
    return f"{SNAPSHOTS}/{call_id}-{side}.json"


def transcript(call_id: str) -> str:
    return f"{SNAPSHOTS}/{call_id}-transcript.ndjson"


def prd_archive(rev: int) -> str:
    return f"history/prd-rev-{rev}"


def sdd_archive(rev: int) -> str:
    return f"history/sdd-rev-{rev}"


def shipment(tag: str) -> str:
    return f"history/releases/{tag}.json"


def product_commit(unit_id: str) -> str:
    """Returns the file that names the product's commit for a unit of a change."""
    return f"units/{unit_id}/commit.json"


def whole_verdict(run_id: str) -> str:
    """Returns the file that holds an integration run's verdict on a whole change."""
    return f"history/verdicts/{run_id}.json"


def green_verdict(key: str) -> str:
    """Returns the file that spares a second run of a tree. The key is a digest of all that the verdict saw."""
    return f"history/verdicts/{key.removeprefix('sha256:')}.json"
