"""The engine's promises. Only plain JSON, git and the witness are consulted: nothing of DevLoop's is imported."""

import json
import subprocess
from itertools import pairwise

from tests.engine.simulation.library import files_at, id_of_test, is_test, path_of_test, results, under

_ENDS = ("shipped-final", "abandoned")
_WITHDRAWN = ("answered", "declined")
_BEFORE_A_BASELINE = {"integrator recipe", "pm init", "pm incremental", "architect generate", "architect revise"}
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


def check_level(root, repository, tip):
    """Checks a project at rest, once there is nothing more to push or to take in."""
    project, change = _json(root / "project.json"), _json(root / "change.json")
    if project["status"] == "shipped" and not _json(root / "progress.json").get("closed"):
        assert tip, "it rests as shipped, but nothing was pushed"
        theirs = _git(repository, "diff", "--name-only", change["shipped"], tip).decode().split()
        is_beside = change["root"] != "." and not under(change["root"], dict.fromkeys(theirs))
        assert tip == change["shipped"] or is_beside, "it rests as shipped, but the branch is somewhere else"


def check_history(root, repository, witness):
    bugs = _lines(root / "bugs.ndjson")
    waived = {bug.get("test_name") for bug in bugs if bug["status"] == "wontfix"}
    _check_bug_moves(bugs)
    _check_events(witness)
    _check_tags(root, witness)
    _check_baseline_came_first(witness)
    for run in witness.product_runs:
        _check_authors(run.files)
    shipments = {each["tag"]: each for each in map(_json, root.glob("history/releases/*.json"))}
    versions = []
    for event in (event for event in witness.events if event.name == "project.shipped"):
        shipment = shipments[event.data["tag"]]
        _check_version(shipment, event.id, waived, witness)
        if shipment["units"]:
            sdd, prd = (json.loads(_git(root, "show", f"{shipment['tag']}:{p}")) for p in ("sdd.json", "prd/prd.json"))
            assert sdd["prd_rev"] == prd["rev"], "the design is behind the PRD"
            _check_units(shipment, sdd["design"], witness)
            runs = [run for run in witness.integration_runs if run.after_event < event.id]
            _check_cases(shipment, sdd["design"], runs, waived)
        versions.append(shipment["change"]["commit"])
    _check_pushes(repository, versions, witness)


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


def _check_baseline_came_first(witness):
    first_run = min((run.after_event for run in witness.product_runs), default=len(witness.events))
    early = events_named(witness.events[:first_run], "agent.started")
    assert {f"{call['agent']} {call['mode']}" for call in early} <= _BEFORE_A_BASELINE, (
        "a model was paid before there was a baseline"
    )


def _check_authors(files):
    for path, text in files.items():
        assert f"by {'coder' if 'tests/' in path else 'tester'}" not in text, f"{path} is by the wrong role"
        assert "<<<<<<<" not in text, f"{path} holds a conflict"


def _check_version(shipment, event_id, waived, witness):
    shipped = shipment["change"]
    files = files_at(witness.objects, shipped["commit"])
    runs = [run.files for run in witness.product_runs if run.is_whole and run.after_event < event_id]
    assert files in runs, "the whole suite never ran on what was shipped"
    _check_authors(files)
    for defect in (each for each in shipped["review"]["defects"] if each["status"] == "open"):
        assert any(defect["objection"]["problem"] in line for line in shipped["not_proven"]), "a fault went unsaid"
    files, base = (_software(shipment, each["commit"], witness) for each in (shipped, shipped["base"]))
    excused = {} if shipment["units"] else results(base)  # only a change may leave old failures
    for path in _failing(files, waived):
        assert excused.get(path) is False, f"it was shipped though {path} fails"
    _check_old_tests(shipment, files, base, waived)
    for criterion in (each for each in shipped["criteria"] if each["status"] == "proven"):
        paths = [test.partition("::")[0] for test in criterion["tests"]]
        assert any(results(files).get(p) and "\nfair\n" in files[p] for p in paths), f"{criterion} is not proven"
    own = ("log", "--format=%H", "--grep=^Attempt", f"{shipment['change']['base']['commit']}..{shipped['commit']}")
    for commit in _git(witness.objects, *own).decode().split():
        before, after = (_software(shipment, each, witness) for each in (f"{commit}^", commit))
        assert _failing(after, waived) <= _failing(before, waived), f"red code was committed in {commit}"


def _check_old_tests(shipment, files, base, waived):
    """The tests of new software that a design has changed are held to their criteria instead."""
    edited, before = {edit["test"] for edit in shipment["change"]["edits"]}, results(base)
    as_they_were = results(files | {path: base[path] for path in before})
    for path in (path for path, has_passed in before.items() if has_passed and not _is_of_a_unit(path)):
        is_excused = {path, id_of_test(path)} & {*edited, *waived}
        assert (path in files and as_they_were[path]) or is_excused, f"{path} was dropped or reversed, and nobody told"


def _check_units(shipment, design, witness):
    files = _software(shipment, shipment["change"]["commit"], witness)
    units, tested = {unit["id"]: unit for unit in design["units"]}, list(map(_in_any_order, witness.suites_for))
    present = {path.split("/")[1] for path in files if _is_of_a_unit(path)}
    assert present == set(units), "the version's units are not the design's"
    packages = files["requirements.txt"]
    assert "by ann" in packages or packages.split() == design["conventions"]["packages"]["simulated"], "old packages"
    texts = {f"{unit_id}.{each['id']}": each["text"] for unit_id, unit in units.items() for each in unit["acceptance"]}
    criteria = shipment["change"]["criteria"]
    assert {each["id"]: each["text"] for each in criteria} == texts, "the version's criteria are not the design's"
    for name in (each["id"] for each in criteria if each["status"] == "proven"):
        assert files[path_of_test(name)].startswith(f"{texts[name]}\n"), f"{name} was shipped on a stale proof"
    for unit_id, contract in units.items():
        assert _in_any_order(contract) in tested, f"{unit_id} was shipped with tests for another contract"


def _check_cases(shipment, design, runs, waived):
    commit = shipment["change"]["commit"]
    assert runs[-1].commit == commit, "what was shipped was never integrated"
    latest = {key: has_passed for run in runs if run.commit == commit for key, has_passed in run.played.items()}
    for case in (case for case in design["cases"] if case["id"] not in waived):
        assert latest.get((case["id"], case["steps"][0]["call"])), "it was shipped with a case that did not pass"
    assert all(ok or name in waived for (name, _), ok in runs[-1].played.items()), "it was shipped with a failed twin"


def _check_pushes(repository, versions, witness):
    """New software that nobody has seen yet may still move onto another history."""
    if not witness.tips:
        return
    pushed = [each for each in versions if each in witness.tips]
    for git_dir, line in (
        (witness.objects, versions[versions.index(pushed[0]) :] if pushed else []),
        (repository, witness.tips),
    ):
        assert all(_holds(git_dir, new, old) for old, new in pairwise(line)), "the branch did not move forward"
    assert all(tip in versions or _is_by_people(repository, tip) for tip in witness.tips), "untested code was pushed"


def _software(shipment, commit, witness):
    return under(shipment["change"]["base"]["recipe"]["environments"][0]["root"], files_at(witness.objects, commit))


def _failing(files, waived):
    return {path for path, has_passed in results(files).items() if not has_passed and id_of_test(path) not in waived}


def _is_of_a_unit(path):
    return path.count("/") == 2 and (is_test(path) or path.startswith("lib/"))


def _in_any_order(contract):
    return contract | {"depends_on": sorted(contract["depends_on"])}


def _holds(git_dir, new, old):
    return subprocess.run(["git", "-C", git_dir, "merge-base", "--is-ancestor", old, new]).returncode == 0


def _is_by_people(git_dir, commit):
    return subprocess.check_output(["git", "-C", git_dir, "log", "-1", "--format=%an", commit]) == b"Ann\n"


def events_named(events, name):
    return [event.data for event in events if event.name == name]


def _json(path):
    return json.loads(path.read_bytes())


def _lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def _git(root, *args):
    return subprocess.run(["git", *args], cwd=root, check=True, capture_output=True).stdout
