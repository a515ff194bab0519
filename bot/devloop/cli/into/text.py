"""Words what the terminal says of where a project's work is."""

import shlex
from contextlib import suppress
from pathlib import Path

from devloop.cli.into.folder import Folder
from devloop.cli.into.source import PULL_REQUEST
from devloop.cli.output.terminal import SayCommand, notice_text
from devloop.publish.advice import ADVICE
from devloop.publish.branch import Branch
from devloop.publish.clone import catching_up, clone_of
from devloop.publish.errors import Cause, Stopped
from devloop.records.messages import Notice, Suggestion
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.store import files

_TROUBLE = "mirror/trouble.json"
_ADVICE: dict[Cause, str] = ADVICE | {"access": "Git can't use that folder as a repository. Put it back as it was."}


def trouble_of(project: Project) -> Notice | None:
    """Says why the last try to update a project's folder failed.

    It reads that from disk, because another process may have made the try.
    """
    with suppress(FileNotFoundError):
        return Notice.model_validate_json(Path(project.root_path, _TROUBLE).read_bytes())
    return None


def save_trouble(project: Project, trouble: Notice | None) -> None:
    if trouble:
        files.replace(Path(project.root_path, _TROUBLE), trouble.to_file())
    else:
        files.remove(Path(project.root_path, _TROUBLE))


def where_it_is(snapshot: Snapshot, say: SayCommand) -> str:
    """Says how to get at the result, and why any of it has not arrived. It blocks."""
    project = snapshot.project
    if (folder := Folder.of(project)) is None:
        return "\n".join(_where_the_clone_is(project))
    branch, trouble = Branch.load(Path(project.root_path)), trouble_of(project)
    if project.is_new:
        lines = _where_software_is(project, folder, branch, snapshot.change.root)
    else:
        lines = _where_the_change_is(project, folder, branch)
    if trouble:
        lines += [notice_text(trouble, say), "  Nothing is lost: the work is kept in DevLoop's data folder"]
    return "\n".join(lines)


def _where_the_clone_is(project: Project) -> list[str]:
    if project.repository or project.shipped_tag is None:
        return [f"Folder: {project.root_path}"]
    clone = clone_of(project)
    how = catching_up(project, project.shipped_tag) or f"Run it: {shlex.quote(str(clone / 'run'))}"
    return [f"Folder: {clone}", how]


def _where_the_change_is(project: Project, folder: Folder, branch: Branch) -> list[str]:
    git, lines = ["git", "-C", folder.path], [f"Repository: {folder.path}"]
    if branch.proposed:
        is_latest = branch.proposed == project.shipped_tag
        lines += [
            f"Branch: {branch.name}{'' if is_latest else ', with an earlier version'}. Your files were not touched.",
            f"See the diff: {shlex.join([*git, 'diff', f'{folder.base}...{branch.name}'])}",
            f"Take it: {shlex.join([*git, 'merge', branch.name])}",
        ]
    elif branch.name and branch.arrived:
        lines += [f"The branch {branch.name} was deleted. The next version brings it back."]
    elif branch.arrived:
        lines += [f"{folder.base} has the change."]
    else:
        lines += ["Nothing has been put there yet."]
    text = Path(project.root_path, PULL_REQUEST)
    return [*lines, f"The pull request's text: {text}"] if text.exists() else lines


def _where_software_is(project: Project, folder: Folder, branch: Branch, root: str) -> list[str]:
    git, lines = ["git", "-C", folder.path], [f"Folder: {folder.path}"]
    version = project.shipped_tag or ""
    if version not in branch.commits:
        return lines if branch.has_pushed else [*lines, "Nothing has been put there yet."]
    if folder.was_empty and branch.owns_base and version in branch.versions and not branch.name:
        return [*lines, f"Run it: {shlex.quote(f'{folder.path}/run')}"]
    ref, name = branch.short_ref(version), branch.remote_tag(version).replace("/", "-")
    beside = f"{folder.path.removesuffix('.git')}-{name}"
    checkout, run = shlex.join([*git, "worktree", "add", "--detach", beside, ref]), str(Path(beside, root, "run"))
    inside = "" if root == "." else f", in {root}/"
    on_branch = f" on the branch {branch.name}" if branch.name else ""
    lines += [f"It is {ref}{on_branch}{inside}. Your files were not touched."]
    lines += [f"Run it: {checkout} && {shlex.quote(run)}"]
    return [*lines, f"Take it: {shlex.join([*git, 'merge', ref])}"] if branch.proposed else lines


def trouble_notice(error: Exception) -> Notice:
    return Notice(
        kind="blocked",
        headline="The folder could not be brought up to date.",
        lines=[_ADVICE[error.cause]] if isinstance(error, Stopped) else [],
        log=str(error),
        suggestions=[Suggestion(type="/resume", effect="try again, once that is put right")],
    )
