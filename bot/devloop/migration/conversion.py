"""Converts a copy of a project in place. Nothing here has to survive a kill, after which the copy is made again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from devloop.migration.history import History, Published, is_of_record
from devloop.migration.state import converted_change, converted_shipment, reported_id
from devloop.product.objects import ObjectStore
from devloop.publish.clone import update_clone
from devloop.records.messages import Notice
from devloop.records.state.bugs import Bug
from devloop.records.state.progress import Commit
from devloop.store import damage, files, journal, layout
from devloop.store.data_dir import DataDir
from devloop.store.folder import ProjectFolder
from devloop.store.project_store import ProjectStore
from devloop.store.step import Step

_LEFT_OVER = "history/format-1"
_OLD_MIRROR = ("published.json", "git", "repository", "repository.commit")
_STILL_PUSHED = ("pull_request", "page_url", "clone_url", "delay", "refusal", "refusals")


async def convert(root: Path, final_root: Path, data: DataDir) -> None:
    _finish_step(root)
    _convert_records(root)
    folder = ProjectFolder(root)
    state = folder.snapshot()
    store = ProjectStore(folder, state, lambda: state.project.updated_at, lambda _: None)
    await store.catch_up_git()
    kept = _set_aside(root, [path for path in await store.git.dirty_files() if not is_of_record(path)])
    project, path = state.project, data.objects(state.project)
    objects = ObjectStore(path if project.repository else root / layout.OBJECTS / path.name)
    history = await History.carried_over(store, objects, Published.load(root))
    change = await converted_change(history)
    shipments = [await converted_shipment(history, tag) for tag in history.versions]
    tracked = await history.record_files()
    _convert_mirror(history)
    async with store.step() as step:
        step.set(change=change, project=project.but(root_path=str(final_root)))
        step.write_tree({layout.shipment(each.tag): each.to_file() for each in shipments})
        _convert_work(step)
        step.write(".gitignore", _ignore_rules(root))
        _take_product_out(step, [path for path in tracked if not is_of_record(path)], kept)
    await store.catch_up_git()
    await update_clone(objects, folder.check())
    for check in (folder.timeline, folder.changelog):
        check()


def _finish_step(root: Path) -> None:
    if journal.is_unfinished(root):
        with _editing(root, layout.STEP) as step:
            scripts = step["changes"].pop("executable")
        journal.carry_out(root, ProjectFolder(root).read(layout.STEP, journal.StepRecord))
        for path in scripts:
            (root / path).chmod(0o755)


def _convert_records(root: Path) -> None:
    """Edits the files that today's records would refuse."""
    with _editing(root, layout.PROJECT) as project:
        project["format"], origin = 2, project["origin"]
        if origin["kind"] == "folder":
            project["repository"] = origin["details"]["path"]
        elif origin["kind"] == "github":
            target = origin["details"].get("named_target") or origin["details"]
            project["repository"] = f"{_api_url(root)}/repositories/{target['repo_id']}"
    with _editing(root, layout.UNITS) as units:
        for unit in units["units"]:
            unit.pop("verdict", None)
            for names in ("tests", "unproven") if "suite" in unit else ():
                unit["suite"][names] = [reported_id(unit["id"], name) for name in unit["suite"][names]]
    if bugs := [damage.parsed(root, layout.BUGS, line, Bug) for line in files.read_lines(root / layout.BUGS)]:
        files.replace(root / layout.BUGS, b"".join(_with_reported_id(bug).to_line() for bug in bugs))
    # An unfinished call can't go on from its journal or a Tester's desk, which were for another workspace.
    desks = [f"{layout.draft(unit['id'])}/tester" for unit in units["units"]]
    _set_aside(root, [f"{layout.AGENTS}/journals", *desks])


def _with_reported_id(bug: Bug) -> Bug:
    return bug.but(test_name=reported_id(bug.unit_id, bug.test_name)) if bug.unit_id and bug.test_name else bug


def _api_url(root: Path) -> str:
    """Returns the address of the GitHub that a project was pushed to. It only names the shared object store."""
    pushed = root / "mirror/pushed.json"
    page = urlsplit(json.loads(pushed.read_bytes()).get("page_url", "") if pushed.exists() else "")
    return "https://api.github.com" if page.netloc in ("", "github.com") else f"{page.scheme}://{page.netloc}/api/v3"


def _convert_mirror(history: History) -> None:
    root = history.store.folder.root
    if (branch := history.branch).has_pushed:
        branch.save(root)
    if (root / "mirror/pushed.json").exists():
        with _editing(root, "mirror/pushed.json") as pushed:
            for name in pushed.keys() - _STILL_PUSHED:
                del pushed[name]
            pushed["base"] = history.base_branch or "HEAD"  # which GitHub's links take for the default branch
    for name in _OLD_MIRROR:
        files.remove(root / "mirror" / name)


def _convert_work(step: Step) -> None:
    """Has an integration run that was not acted on made again, since it names no commit of the product."""
    progress = step.state.progress
    step.set_progress(to_ship=None, to_triage=[each for each in progress.to_triage if each.unit_id])


def _ignore_rules(root: Path) -> bytes:
    """Keeps the old rules beside today's, since what they hide, such as `data/`, may still lie there."""
    old, new = damage.content_of(root, ".gitignore").splitlines(), layout.GITIGNORE.splitlines()
    return b"\n".join([*new, *(rule for rule in old if rule not in new), b""])


def _take_product_out(step: Step, paths: list[str], kept: list[str]) -> None:
    for path in paths:
        step.remove(path)
    step.remove("runtime")
    for unit in step.state.units.units:
        for name in ("code", "tests", "draft"):
            step.remove(f"{layout.unit(unit.id)}/{name}")
    subject = "init: format 2 · the product has a repository of its own"
    step.commit(Commit(kind="init", subject=subject, author="devloop", paths=[".gitignore", *paths]))
    step.log("system", "migrated", "The project's files went from format 1 to format 2")
    if kept:
        headline = f"Edits that were never committed are not in the product. They are kept in {_LEFT_OVER}/."
        step.notify(Notice(kind="info", headline=headline, lines=kept[:100]))


def _set_aside(root: Path, paths: list[str]) -> list[str]:
    present = [path for path in paths if (root / path).exists()]
    for path in present:
        files.make_folder((target := root / _LEFT_OVER / path).parent)
        (root / path).rename(target)
    return present


@contextmanager
def _editing(root: Path, path: str) -> Iterator[Any]:
    try:
        content = json.loads(damage.content_of(root, path))
        yield content
    except (ValueError, LookupError, TypeError) as error:
        raise damage.Damaged(root, path, f"{type(error).__name__}: {error}") from None
    files.replace(root / path, json.dumps(content, indent=2).encode() + b"\n", verbatim=True)
