"""The promises of a change, besides those of every project. As there, nothing of DevLoop's is imported."""

import json
import subprocess
from itertools import pairwise

from tests.engine.simulation.change.library import files_at, id_of_test, is_test, results
from tests.engine.simulation.oracle import check_record, events_named


def check_rest(root, tip):
    project, change = (json.loads((root / name).read_bytes()) for name in ("project.json", "change.json"))
    is_closed = json.loads((root / "progress.json").read_bytes()).get("closed")
    if project["status"] == "shipped" and not is_closed:
        assert tip == change["shipped"], "it rests as shipped, but the branch is somewhere else"


def check_history(root, objects, repository, witness):
    waived = {bug.get("test_name") for bug in check_record(root, witness) if bug["status"] == "wontfix"}
    _check_baseline_came_first(witness)
    for run in witness.product_runs:
        _check_authors(run.files)
    shipments = {
        each["tag"]: each for path in root.glob("history/releases/*.json") for each in [json.loads(path.read_bytes())]
    }
    commits = []
    for event in (event for event in witness.events if event.name == "project.shipped"):
        shipped = shipments[event.data["tag"]]["change"]
        files, base = (files_at(objects, each["commit"]) for each in (shipped, shipped["base"]))
        runs = [run.files for run in witness.product_runs if run.is_whole and run.after_event < event.id]
        assert files in runs, "the whole suite never ran on what was shipped"
        _check_authors(files)
        _check_verdict(shipped, files, base, waived)
        commits.append(shipped["commit"])
    for git_dir, line in ((objects, commits), (repository, witness.tips)):
        assert all(_holds(git_dir, new, old) for old, new in pairwise(line)), "the branch did not move forward"
    assert all(tip in commits or _is_by_people(repository, tip) for tip in witness.tips), "untested code was pushed"


def _check_baseline_came_first(witness):
    first_run = min((run.after_event for run in witness.product_runs), default=len(witness.events))
    early = events_named(witness.events[:first_run], "agent.started")
    assert {call["mode"] for call in early} <= {"recipe"}, "a model was paid before there was a baseline"


def _check_authors(files):
    for path, text in files.items():
        assert f"by {'coder' if is_test(path) else 'tester'}" not in text, f"{path} is by the wrong role"
        assert "<<<<<<<" not in text, f"{path} holds a conflict"


def _check_verdict(shipped, files, base, waived):
    before, after = results(base), results(files)
    edited = {edit["test"] for edit in shipped["edits"]}
    for path in (path for path, has_passed in after.items() if not has_passed):
        assert before.get(path) is False or id_of_test(path) in waived, f"it was shipped though {path} fails"
    as_they_were = results(files | {path: base[path] for path in before})
    for path in (path for path, has_passed in before.items() if has_passed):
        is_excused = {path, id_of_test(path)} & {*edited, *waived}
        assert (path in after and as_they_were[path]) or is_excused, f"{path} was dropped or reversed, and nobody told"
    for criterion in (each for each in shipped["criteria"] if each["status"] == "proven"):
        paths = [test.partition("::")[0] for test in criterion["tests"]]
        assert any(after.get(path) and "\nfair\n" in files[path] for path in paths), f"{criterion} is not proven"


def _holds(git_dir, new, old):
    return subprocess.run(["git", "-C", git_dir, "merge-base", "--is-ancestor", old, new]).returncode == 0


def _is_by_people(git_dir, commit):
    return subprocess.check_output(["git", "-C", git_dir, "log", "-1", "--format=%an", commit]) == b"Ann\n"
