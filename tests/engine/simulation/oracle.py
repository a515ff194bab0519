"""The engine's promises. Only plain JSON, git and the witness are consulted: nothing of DevLoop's is imported."""

import io
import json
import subprocess
import tarfile

_ENDS = ("shipped-final", "abandoned")
_WITHDRAWN = ("answered", "declined")
_BUG_MOVES = {
    None: {"open"},
    "open": {"fixing", "wontfix", "duplicate"},
    "fixing": {"fixed", "open", "wontfix"},
    "fixed": {"verified", "open"},
    "verified": {"open"},
}


def check_rest(root, witness):
    project, progress = _json(root / "project.json"), _json(root / "progress.json")
    kinds = [message["kind"] for message in _lines(root / "inbox.ndjson")]
    is_closed = [kind for kind in kinds if kind in ("closed", "reopened")][-1:] == ["closed"]
    assert not witness.faults, witness.faults
    _check_no_undue_stop(witness)
    assert project["status"] in ("blocked", "shipped", *_ENDS, *_WITHDRAWN), f"it rests while {project['status']}"
    assert not witness.at_work, f"it rests while {witness.at_work} are at work"
    assert project["token_used"] == witness.tokens, "tokens were miscounted"
    received = [data["id"] for data in events_named(witness.events, "message.received")]
    assert [each for each in received if not each.startswith("merge-")] == witness.sent, "messages were misread"
    _check_comments(root, witness, all_applied=project["status"] == "shipped" and not is_closed)
    assert not is_closed or project.get("blocked_reason") in (None, "paused"), "a closed issue waits for a person"
    if project["status"] in _WITHDRAWN:
        assert not _git(root, "tag"), "it made a tag, though nothing was built"
        assert not (root / "prd").exists(), "it left with a PRD written"
    if project["status"] == "blocked":
        stop = progress["shelved"]["notice"] if "shelved" in progress else progress["stop"]
        assert any(_tells(n, stop) for n in _lines(root / "notices.ndjson")), "nobody was told of the stop"
        assert progress["stop"]["suggestions"], "the stop gives nothing to type"
    if project["status"] == "shipped":
        units = _json(root / "units.json")
        assert project["shipped_tag"] == f"shipped-v{_json(root / 'prd/prd.json')['rev']}-{units['sdd_rev']}"
        assert {unit["status"] for unit in units["units"]} == {"passed"}, "it rests as shipped with a red unit"


def check_record(root, witness):
    """Checks what new software and a change share. Gives every state that a bug has been in."""
    bugs = _lines(root / "bugs.ndjson")
    _check_bug_moves(bugs)
    _check_events(witness)
    _check_tags(root, witness)
    return bugs


def check_history(root, witness):
    bugs = check_record(root, witness)
    waived = {(bug.get("unit_id"), bug.get("test_name")) for bug in bugs if bug["status"] == "wontfix"}
    green = [run for run in witness.unit_runs if all((run.unit_id, test) in waived for test in run.not_passed)]
    for commit in _git(root, "rev-list", "--all", "--", "units/*/code/*", "units/*/tests/*").decode().split():
        _check_no_red_code(_tree(root, commit), green)
    for shipped in (event for event in witness.events if event.name == "project.shipped"):
        tree = _tree(root, shipped.data["tag"])
        last_run = [run for run in witness.integration_runs if run.after_event < shipped.id][-1]
        _check_verdicts(tree, green, witness)
        _check_integration(tree, last_run, {case for unit_id, case in waived if unit_id is None})


def _tells(notice, stop):
    """A stop no longer suggests waiving a bug that has been closed since."""
    still_suggested = [each for each in notice["suggestions"] if each in stop["suggestions"]]
    return stop == notice | {"suggestions": still_suggested}


def _check_no_undue_stop(witness):
    assert not events_named(witness.events, "fatal"), events_named(witness.events, "fatal")
    reasons = {data["blocked_reason"] for data in events_named(witness.events, "project.state")}
    assert "storage" not in reasons, [data for data in events_named(witness.events, "notice") if data["log"]]
    assert witness.edited_by_hand or "dirty_tree" not in reasons, events_named(witness.events, "recovery_dirty_tree")


def _check_comments(root, witness, all_applied):
    """A comment goes to the PM again only if the PM asked, answered or declined in place of using it."""
    read, questioned, in_prd = [], [], []
    for feedback, answer in witness.pm_calls:
        assert feedback[: len(questioned)] == questioned, "a comment that raised a question was lost"
        read += feedback[len(questioned) :]
        questioned = feedback if answer in ("Question", "Answer", "Decline") else []
        in_prd += feedback if answer in ("PrdDraft", "PrdRevision", "Plan", "PlanRevision") else []
    written = list(witness.comments.items())
    assert read == (written if all_applied else written[: len(read)]), "comments were not applied once, in order"
    assert not (all_applied and questioned), "it shipped with a question open"
    if (root / "prd/prd.json").exists():
        comments = [said for said in _json(root / "prd/prd.json")["feedback"] if not said["id"].startswith("bug-")]
        assert [(said["id"], said["text"]) for said in comments] == in_prd


def _check_bug_moves(lines):
    statuses = {}
    for bug in lines:
        before, after = statuses.get(bug["id"]), bug["status"]
        assert after == before or after in _BUG_MOVES.get(before, ()), f"a bug went from {before} to {after}"
        assert after == ["open", *(move["to"] for move in bug["status_history"])][-1]
        statuses[bug["id"]] = after


def _check_events(witness):
    assert [event.id for event in witness.events] == list(range(1, len(witness.events) + 1)), "events were lost"
    status = "prd_drafting"
    for event in witness.events:
        if event.name == "project.state":
            assert status == event.data["from"]
            assert status not in _ENDS, f"it went on after it was {status}"
            status = event.data["to"]
        if event.name in ("agent.started", "project.shipped"):
            assert status in ("prd_drafting", "running"), f"{event.name} while the project was {status}"
        if event.name == "notice" and event.data["kind"] == "blocked":
            assert event.data["headline"]
            assert event.data["suggestions"], f"a stop gives nothing to type: {event.data}"


def _check_tags(root, witness):
    announced = [(data["tag"], data["sha"]) for data in events_named(witness.events, "git.tagged")]
    listing = _git(root, "for-each-ref", "--format=%(refname:strip=2) %(*objectname)", "refs/tags").decode()
    assert sorted(announced) == sorted(tuple(line.split()) for line in listing.splitlines()), "a tag moved or is unsaid"
    for (_, before), (tag, sha) in zip([(None, None), *announced], announced, strict=False):
        assert sha == before or not tag.startswith("final-"), "what was signed off is not the last release"


def _check_no_red_code(tree, green):
    for unit_id in _units_in(tree):
        files = _folder(tree, unit_id, "code"), _folder(tree, unit_id, "tests")
        seen = [(run.code[unit_id], run.tests) for run in green if run.unit_id == unit_id]
        assert files == ({}, {}) or files in seen, f"red code was committed for {unit_id}"


def _check_verdicts(tree, green, witness):
    sdd = json.loads(tree["sdd.json"])
    contracts = {unit["id"]: unit for unit in sdd["design"]["units"]}
    assert sdd["prd_rev"] == json.loads(tree["prd/prd.json"])["rev"], "the design is behind the PRD"
    assert _units_in(tree) == set(contracts), "the tag's units are not the design's"
    for unit_id, contract in contracts.items():
        needed = _with_needs(contracts, unit_id)
        as_shipped = (
            {need: _in_any_order(contracts[need]) for need in needed},
            {need: _folder(tree, need, "code") for need in needed},
            _folder(tree, unit_id, "tests"),
            sdd["design"]["conventions"]["packages"]["simulated"],
        )
        seen = [
            ({need: _in_any_order(each) for need, each in run.contracts.items()}, run.code, run.tests, run.pins)
            for run in green
            if run.unit_id == unit_id
        ]
        assert as_shipped in seen, f"{unit_id} was shipped on a stale verdict"
        tested = map(_in_any_order, witness.suites_for)
        assert _in_any_order(contract) in tested, f"{unit_id} was shipped with tests for another contract"


def _in_any_order(contract):
    return contract | {"depends_on": sorted(contract["depends_on"])}


def _check_integration(tree, run, waived):
    def software(files):
        return {path: content for path, content in files.items() if not path.startswith("integration/runs/")}

    due = {case["id"] for case in json.loads(tree["integration/spec.json"])["cases"]} - waived
    assert software(run.files) == software(tree), "what was shipped was never integrated"
    assert due <= run.passed, "it was shipped with a case that did not pass"


def _with_needs(contracts, unit_id):
    return {unit_id}.union(*(_with_needs(contracts, need) for need in contracts[unit_id]["depends_on"]))


def _units_in(tree):
    return {path.split("/")[1] for path in tree if path.startswith("units/")}


def _folder(tree, unit_id, name):
    prefix = f"units/{unit_id}/{name}/"
    return {path.removeprefix(prefix): content for path, content in tree.items() if path.startswith(prefix)}


def events_named(events, name):
    return [event.data for event in events if event.name == name]


def _json(path):
    return json.loads(path.read_bytes())


def _lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def _git(root, *args):
    return subprocess.run(["git", *args], cwd=root, check=True, capture_output=True).stdout


def _tree(root, revision):
    with tarfile.open(fileobj=io.BytesIO(_git(root, "archive", revision))) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
