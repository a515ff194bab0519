"""Serves the shipped versions: what was proven of each, its files, what changed, and a download."""

import asyncio
import shlex
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field

from devloop.git import stoppable
from devloop.github.state.pushed import Pushed
from devloop.product import browsing
from devloop.product.browsing import Changed, Op, Unshown
from devloop.product.objects import ObjectStore
from devloop.product.plumbing import EMPTY_TREE, Entry
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.clone import clone_of
from devloop.records.base import Maybe, Record
from devloop.records.change.patch import EXECUTABLE, FOLDER, LINK, RepoPath
from devloop.records.change.shipped import ShippedChange
from devloop.records.state.shipment import Shipment
from devloop.web.errors import not_found
from devloop.web.operations import PROJECT, Opened, Operations
from devloop.web.paging import Paging, in_order, newest_first
from devloop.web.rendering import Piece, as_html, highlighted
from devloop.web.views import Page

operations = Operations()

VERSION = f"{PROJECT}/versions/{{tag}}"
MAX_LINES, MAX_ENTRIES = 5000, 2000

Pieces = Annotated[list[Piece], Field(description="Pairs of a style, such as `keyword` or nothing, and text")]
Since = Annotated[
    Literal["previous", "base"],
    Field(description="The version before; or the base, which for new software is no files at all"),
]


class VersionPath(Record):
    tag: str = Field(examples=["shipped-v1-1"])


class Place(Record):
    path: RepoPath = Field(default="", description="From the top. Slashes at its ends are ignored")


class Comparison(Paging):
    since: Since = "previous"


class FileComparison(Place):
    since: Since = "previous"


class Version(Shipment):
    is_proven: bool
    get: list[str] = Field(description="Commands that fetch it. None, until it has reached its repository")
    unpack: list[str] = Field(description="Commands that open its download")
    run: list[str] = Field(description="Commands that run it, after either")
    test: list[str]


class FolderEntry(Record):
    name: RepoPath
    is_folder: bool


class Source(Record):
    """Holds a folder or a file."""

    kind: Literal["folder", "text", "link", Unshown]
    entries: list[FolderEntry] = Field(default_factory=list)
    lines: list[Pieces] = Field(default_factory=list)
    left_out: int = Field(default=0, description="Entries or lines past the limit")
    html: Maybe[str] = Field(default=None, description="Of a Markdown file, or of a folder's README.md")


class ChangedFile(Record):
    path: RepoPath
    old_path: RepoPath
    status: Literal["added", "removed", "renamed", "changed"]
    added: int | None = Field(description="Lines. Null if it is binary or too large")
    removed: int | None
    mode: Maybe[str] = Field(default=None, description="What it has become, such as `executable`")


class CodeLine(Record):
    op: Op
    old: int | None
    new: int | None
    pieces: Pieces


class CodeHunk(Record):
    heading: str
    lines: list[CodeLine]


class FileDiff(Record):
    kind: Literal["text", Unshown]
    hunks: list[CodeHunk] = Field(default_factory=list)
    left_out: int = Field(default=0, description="Lines past the limit")


@operations.get(f"{PROJECT}/versions")
def list_versions(project: Opened, query: Paging) -> Page[Version]:
    """List the shipped versions, newest first, each with its proof and review, and how to get and run it."""
    return newest_first(_tags(project), query, lambda tag: _version(project, _shipment(project, tag)))


@operations.get(f"{VERSION}/files")
async def get_source(projects: Projects, project: Opened, path: VersionPath, query: Place) -> Source:
    """Get a folder of a version, or a file with its highlighting."""
    store, tree = await _tree(projects, project, path.tag)
    return await stoppable(_source, store, tree, query.path.strip("/"))


@operations.get(f"{VERSION}/changes")
def list_changed_files(projects: Projects, project: Opened, path: VersionPath, query: Comparison) -> Page[ChangedFile]:
    """List the files that a version changed, by path."""
    store = projects.object_store(project.state.project)
    return in_order(_changed(store.path, *_ends(project, path.tag, query.since)), query, _changed_file)


@operations.get(f"{VERSION}/diff")
def get_file_diff(projects: Projects, project: Opened, path: VersionPath, query: FileComparison) -> FileDiff:
    """Get what a version changed in one file, with its highlighting."""
    store = projects.object_store(project.state.project)
    changed = _changed(store.path, *_ends(project, path.tag, query.since))
    if (file := next((each for each in changed if each.path == query.path.strip("/")), None)) is None:
        raise not_found(f"change to {query.path!a} in {path.tag}")
    if isinstance(read := browsing.contents(store.git, file.old, file.new), str):
        return FileDiff(kind=read)
    old, new = highlighted(file.old_path, read[0]), highlighted(file.path, read[1])
    hunks, room = [], MAX_LINES
    for heading, lines in browsing.hunks(store.git, file, len(old), len(new)):
        shown = [
            CodeLine(**line._asdict(), pieces=new[line.new - 1] if line.new else old[(line.old or 0) - 1])
            for line in lines[: max(room, 0)]
        ]
        hunks += [CodeHunk(heading=heading, lines=shown)] if shown else []
        room -= len(lines)
    return FileDiff(kind="text", hunks=hunks, left_out=max(-room, 0))


@operations.get(f"{VERSION}/download", media_types=["application/zip"])
async def download(request: web.Request, projects: Projects, project: Opened, path: VersionPath) -> web.StreamResponse:
    """Download a version's files as a ZIP archive."""
    store, tree = await _tree(projects, project, path.tag)
    name = _archive_name(project, path.tag)
    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}.zip"'})
    response.content_type = "application/zip"
    with closing(store.git.stream("archive", "--format=zip", f"--prefix={name}/", tree)) as chunks:  # type: ignore[type-var]
        chunk = await stoppable(next, chunks, b"")  # so that a failure can still be answered as one
        await response.prepare(request)
        with suppress(ConnectionError):
            while chunk:
                await response.write(chunk)
                chunk = await stoppable(next, chunks, b"")
    return response


def _tags(project: Opened) -> list[str]:
    return [tag for tag in project.state.progress.tags if tag.startswith("shipped-")]


def _shipment(project: Opened, tag: str) -> Shipment:
    if tag not in _tags(project):
        raise not_found(f"version {tag} of {project.id}")
    return project.folder.shipment(tag)


def _shipped(shipment: Shipment) -> ShippedChange:
    if shipment.change is None:
        raise not_found(f"code on record for {shipment.tag}")
    return shipment.change


async def _tree(projects: Projects, project: Opened, tag: str) -> tuple[ObjectStore, str]:
    store, shipment = projects.object_store(project.state.project), await asyncio.to_thread(_shipment, project, tag)
    return store, (await store.whole_tree(_shipped(shipment).commit)).id


def _ends(project: Opened, tag: str, since: str) -> tuple[str, str]:
    """Returns the two commits that a version's diff is between."""
    shipment = _shipment(project, tag)
    shipped = _shipped(shipment)
    if since == "previous" and shipment.previous_tag:
        return _shipped(_shipment(project, shipment.previous_tag)).commit, shipped.commit
    return EMPTY_TREE if project.state.project.is_new else shipped.base.commit, shipped.commit


@lru_cache(maxsize=8)
def _changed(store: Path, old: str, new: str) -> Sequence[Changed]:
    return browsing.changed_files(ObjectStore(store).git, old, new)


def _changed_file(file: Changed) -> ChangedFile:
    is_other_mode = file.old and file.new and file.old.mode != file.new.mode
    kept = "changed" if file.path == file.old_path else "renamed"
    return ChangedFile(
        path=file.path,
        old_path=file.old_path,
        status="added" if not file.old else "removed" if not file.new else kept,
        added=file.added,
        removed=file.removed,
        mode={EXECUTABLE: "executable", LINK: "a link"}.get(file.new.mode, "a plain file")
        if file.new and is_other_mode
        else None,
    )


def _source(store: ObjectStore, tree: str, path: str) -> Source:
    if (found := browsing.find(store.git, tree, path)) is None:
        raise not_found(f"file or folder {path!a} in that version")
    if isinstance(found, Entry):
        return _file(store, path, found)
    names = sorted(found, key=lambda name: (found[name].mode != FOLDER, name.casefold()))
    readme = found.get("README.md")
    return Source(
        kind="folder",
        entries=[FolderEntry(name=name, is_folder=found[name].mode == FOLDER) for name in islice(names, MAX_ENTRIES)],
        left_out=max(len(names) - MAX_ENTRIES, 0),
        html=_file(store, "README.md", readme).html if readme else None,
    )


def _file(store: ObjectStore, path: str, entry: Entry) -> Source:
    if isinstance(read := browsing.contents(store.git, entry), str):
        return Source(kind=read)
    lines, is_markdown = highlighted(path, read[0]), path.endswith(".md") and entry.mode != LINK
    return Source(
        kind="link" if entry.mode == LINK else "text",
        lines=lines[:MAX_LINES],
        left_out=max(len(lines) - MAX_LINES, 0),
        html=as_html(read[0].decode(errors="replace"), breaks=False) if is_markdown else None,
    )


def _archive_name(project: Opened, tag: str) -> str:
    return f"{project.id}-{tag}"


def _version(project: Opened, shipment: Shipment) -> Version:
    state, shipped, name = project.state, shipment.change, _archive_name(project, shipment.tag)
    run, test = [], []
    if state.sdd:
        kind = state.sdd.design.unit(state.sdd.design.entry).runtime.kind
        run, test = [{"service": "./run", "command": "./run ARGUMENTS"}.get(kind, "./run SCRIPT")], ["./test"]
    elif shipped:
        for each in shipped.base.recipe.environments:
            run += [_within(each.root, command) for command in (each.install, each.build, each.start) if command]
            test.append(_within(each.root, each.test))
    root = Path(state.change.root)
    source = _clone_source(project, shipment)
    return Version(
        **dict(shipment),
        is_proven=bool(shipped and shipped.is_proven),
        get=[
            shlex.join(["git", "clone", source[0], name]),
            shlex.join(["git", "-C", name, "checkout", source[1]]),
            shlex.join(["cd", str(name / root)]),
        ]
        if source
        else [],
        unpack=[f"unzip {name}.zip", shlex.join(["cd", str(name / root)])],
        run=run,
        test=test,
    )


def _within(root: str, command: str) -> str:
    return command if root == "." else f"(cd {shlex.quote(root)} && {command})"


def _clone_source(project: Opened, shipment: Shipment) -> tuple[str, str] | None:
    """Returns where a version can be cloned from, and its name there."""
    if not project.state.project.repository:
        clone = clone_of(project.state.project)
        return (str(clone), shipment.tag) if clone.exists() else None
    with suppress(ValueError):  # a damaged file is the publisher's to report
        url, ref = Pushed.load(project.folder.root).clone_url, Branch.load(project.folder.root).ref(shipment.tag)
        return (url, ref) if url and ref else None
    return None
