"""What a story has come to, in a form that can be held against an undisturbed run of it."""

import re
import subprocess
from collections import Counter

from devloop.github.api.link import Link
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.store.data_dir import DataDir
from devloop.testing.github.world import World

_CONTRACTS = ("/contract.json", "integration/spec.json")  # the rest of the record holds times, or commits, which do
_NAMES = re.compile(r"\b[0-9a-f]{7,12}\b|\bp-[a-z0-9]{6}\b|\brun-(int-)?\d+-\d+|\bbug-[\w-]+|http://127\.0\.0\.1:\d+")
_NO_HEAD = "exit 0: notice: HEAD points to an unborn branch (main)\n"  # an object store has no branches
_OF_A_STOP = re.compile(r"^/resume$|DevLoop was stopped in the middle|files could not be written")


def outcome(data_dir, github_dir):
    """Gives each repository's, by its name."""
    data, repos = DataDir(data_dir), World.model_validate_json((github_dir / "world.json").read_bytes()).repos
    homes = [(repos[Link.of(folder.project()).repo_id], folder) for folder in data.folders()]
    assert sorted(repo.id for repo, _ in homes) == sorted(repos), "each repository's issue has one project"
    return {repo.name: _outcome(data, folder, repo, github_dir / f"{repo.id}.git") for repo, folder in homes}


def _outcome(data, project, repo, on_github):
    return {
        "project": _project(project),
        "own repository": _repository(project.root / ".git", _CONTRACTS),
        "product": _product(project, data.objects(project.project()), on_github),
        "repository on GitHub": _repository(on_github),
        "GitHub": _github(repo),
        "unheard or heard twice": _misheard(project, repo.issues[0]),
    }


def differences(expected, got, where=""):
    if isinstance(expected, dict) and isinstance(got, dict):
        keys = expected | got
        return [line for key in keys for line in differences(expected.get(key), got.get(key), f"{where}{key}: ")]
    return [] if expected == got else [f"{where}{got!r}, not {expected!r}"]


def _project(folder):
    state = folder.snapshot()
    usage = state.project.total_usage
    return {
        "status": state.project.blocked_reason or state.project.status,
        "PRD revision": state.prd and state.prd.rev,
        "answered model requests": usage.requests - usage.estimated_requests,
        "retries": {unit.id: unit.retries for unit in state.units.units},
        "bugs": sorted((bug.title, bug.status) for bug in state.bugs.values()),
        "uncommitted": _git(folder.root, "status", "--porcelain"),
    }


def _product(folder, objects, on_github):
    state = folder.snapshot()
    tags = [tag for tag in state.progress.tags if tag.startswith("shipped-")]
    versions = {tag: folder.read(layout.shipment(tag), Shipment).change for tag in tags}
    branches = _git(on_github, "branch", "--format=%(refname:short)").split()
    return {
        "fsck": _git(objects, "fsck", "--strict", "--no-dangling").replace(_NO_HEAD, ""),
        "versions": {tag: _git(objects, "log", "--format=%T %s", each.commit) for tag, each in versions.items()},
        "proofs": {tag: [(c.id, c.status, c.tests) for c in each.criteria] for tag, each in versions.items()},
        "branches": {name: _git(on_github, "log", "--format=%T %s", name) for name in branches},
        "branches at the last version": _git(on_github, "branch", "--points-at", str(state.change.shipped)).split(),
    }


def _repository(git_dir, endings=""):
    trees = {tag: _git(git_dir, "ls-tree", "-r", tag).splitlines() for tag in _git(git_dir, "tag").split()}
    return {
        "fsck": _git(git_dir, "fsck", "--strict", "--no-dangling"),
        "code": {tag: [line for line in lines if line.endswith(endings)] for tag, lines in trees.items()},
        "commits": Counter(_plain(_git(git_dir, "log", "--format=%s", "main")).splitlines()),
    }


def _github(repo):
    return {
        "threads": [_thread(issue) for issue in repo.threads],
        "pull requests": [
            (pull.head, pull.draft, re.sub("for .* tokens", "", _plain(pull.body))) for pull in repo.pulls
        ],
        "releases": [release.tag_name for release in repo.releases],
        "check runs": sorted((run.name, run.conclusion, run.output.title) for run in repo.check_runs),
        "markers used twice": [marker for marker, count in _markers(repo).items() if count > 1],
    }


def _thread(issue):
    """Without the questions that follow a stop, and their answers."""
    comments = [comment for comment in issue.comments if not _OF_A_STOP.search(comment.body)]
    said = [(_headline(comment.body), comment.reactions) for comment in comments]
    return (_plain(issue.title), issue.state, issue.labels, issue.reactions, len(issue.sub_issues), said)


def _headline(body):
    return _plain(next(line for line in body.splitlines() if line and not line.startswith("<!--")))


def _markers(repo):
    return Counter(comment.body.partition("\n")[0] for issue in repo.threads for comment in issue.app_comments)


def _misheard(folder, issue):
    """Each comment of the person's must be taken once: `/resume` too."""
    texts = {message.id: message.text for message in folder.messages()}
    taken = Counter(texts[event.data["id"]] for event in folder.events() if event.name == "message.received")
    said = Counter(comment.body for comment in issue.comments if not comment.by_app)
    return sorted((said - taken) + (taken - said))


def _plain(text):
    return _NAMES.sub("…", text.replace("\\", "").replace("\u2060", ""))


def _git(folder, *words):
    done = subprocess.run(["git", "-C", folder, *words], capture_output=True, text=True)
    return done.stdout + (f"exit {done.returncode}: {done.stderr}" if done.returncode or done.stderr else "")
