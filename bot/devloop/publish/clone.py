"""Keeps `product/`, the clone in which people run a project that has no linked repository."""

import asyncio
import shlex
from collections.abc import Mapping
from pathlib import Path

import structlog

from devloop.concurrency import finish_in_thread
from devloop.git import Git, GitError
from devloop.product.objects import ObjectStore
from devloop.publish.names import TAGS
from devloop.publish.tags import ABANDONED, make_tag, tagged_commits
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.store import files, layout
from devloop.store.folder import ProjectFolder

log = structlog.get_logger()


def clone_of(project: Project) -> Path:
    return Path(project.root_path, layout.PRODUCT)


async def update_clone(store: ObjectStore, snapshot: Snapshot, new: Mapping[str, str] | None = None) -> None:
    """Gives the clone every tag and the last version, unless that would overwrite what a person has there.

    `new` holds a tag that is not in the snapshot yet. A failure holds nothing up: `catching_up` tells people of it.
    """
    project, folder = snapshot.project, ProjectFolder(Path(snapshot.project.root_path))
    if project.repository or not (new or snapshot.change.shipped):
        return
    commits = await asyncio.to_thread(tagged_commits, folder, snapshot.progress.tags, snapshot.change)
    commits |= new or {}
    try:
        if (clone_of(project) / ".git").exists():
            await _pull(store, project.id, clone_of(project), commits)
        else:
            draft = folder.root / "mirror" / "product"  # so that a clone appears whole or not at all
            await finish_in_thread(files.remove, draft)
            await Git().run("init", "--quiet", "--template=", "--initial-branch=main", str(draft))
            await _pull(store, project.id, draft, commits)
            await finish_in_thread(draft.rename, clone_of(project))
    except (GitError, OSError) as error:
        log.info("clone.not_updated", project=project.id, cause=str(error))


def catching_up(project: Project, tag: str) -> str | None:
    """Says what to do if the clone lacks this version. It blocks."""
    clone = clone_of(project)
    try:
        _git(clone).call("merge-base", "--is-ancestor", TAGS + tag, "HEAD")
    except GitError as error:
        if error.exit_code != 1:
            return f"{clone} could not be given {tag}. Move it away, and the next `devloop say` makes it anew."
        merge = shlex.join(["git", "-C", str(clone), "merge", "--no-overwrite-ignore", tag])
        return f"{clone} was left as it is, because it holds changes of yours. To take {tag}: {merge}"
    return None


async def _pull(store: ObjectStore, project_id: str, clone: Path, commits: Mapping[str, str]) -> None:
    git = _git(clone)
    there = (await git.text("tag")).split()
    missing = {tag: commit for tag, commit in commits.items() if tag not in there}
    if specs := [f"{await make_tag(store, project_id, tag, commit)}:{TAGS}{tag}" for tag, commit in missing.items()]:
        await git.run("fetch", "--quiet", "--no-tags", "--", str(store.path), *specs)
    shipped = [commit for tag, commit in commits.items() if tag != ABANDONED][-1]
    await git.run("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", shipped)


def _git(clone: Path) -> Git:
    """Names the repository outright, since git would otherwise go on to find the record's, one folder up."""
    return Git(env={"GIT_DIR": str(clone / ".git"), "GIT_WORK_TREE": str(clone)})
