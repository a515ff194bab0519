"""Keeps `product/`, the clone in which people run a project that has no linked repository."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.git import Git, GitError
from devloop.product.objects import ObjectStore
from devloop.publish.names import TAGS
from devloop.publish.tags import make_tag
from devloop.records.project import Project
from devloop.store import files, layout


def clone_of(project: Project) -> Path:
    return Path(project.root_path, layout.PRODUCT)


async def update_clone(store: ObjectStore, project: Project, commits: Mapping[str, str]) -> None:
    """Gives the clone these tags, oldest first, and moves it to the last unless that would overwrite people's work.

    Raises GitError or OSError. `catching_up` then says what a person can do.
    """
    clone = clone_of(project)
    if (clone / ".git").exists():
        await _pull(store, project.id, clone, commits)
        return
    new = Path(project.root_path, "mirror", "product")  # so that a clone appears whole or not at all
    await finish_in_thread(files.remove, new)
    await Git().run("init", "--quiet", "--template=", "--initial-branch=main", str(new))
    await _pull(store, project.id, new, commits)
    await finish_in_thread(new.rename, clone)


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
    await git.run("merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", [*commits.values()][-1])


def _git(clone: Path) -> Git:
    """Names the repository outright, since git would otherwise go on to find the record's, one folder up."""
    return Git(env={"GIT_DIR": str(clone / ".git"), "GIT_WORK_TREE": str(clone)})
