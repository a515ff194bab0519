"""Words what the terminal says of where a project's work is."""

import shlex
from contextlib import suppress
from pathlib import Path

from devloop.cli.into.change import where_the_change_is
from devloop.cli.into.folder import Folder
from devloop.cli.output.terminal import SayCommand, notice_text
from devloop.publish.advice import ADVICE
from devloop.publish.errors import Cause, Stopped
from devloop.publish.state import Published
from devloop.records.messages import Notice, Suggestion
from devloop.records.project import Project
from devloop.store import files

_TROUBLE = "mirror/trouble.json"
_SHIPPED = ("shipped", "shipped-final")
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


def where_it_is(project: Project, say: SayCommand) -> str:
    """Says how to get at the result, and why any of it has not arrived."""
    folder, trouble = Folder.of(project), trouble_of(project)
    if folder is None:
        run = [f"Run it: {shlex.quote(project.root_path + '/run')}"] if project.status in _SHIPPED else []
        return "\n".join([f"Folder: {project.root_path}", *([] if project.repository else run)])
    lines = where_the_change_is(project, folder) if project.repository else _where_software_is(project, folder, trouble)
    if trouble:
        kept = "DevLoop's data folder" if project.repository else project.root_path
        lines += [notice_text(trouble, say), f"  Nothing is lost: the work is kept in {kept}"]
    return "\n".join(lines)


def _where_software_is(project: Project, folder: Folder, trouble: Notice | None) -> list[str]:
    published = Published.load(Path(project.root_path))
    lines = [f"Folder: {Path(folder.path, published.place.folder) if folder.was_empty else folder.path}"]
    if project.shipped_tag in published.tags:
        lines += _how_to_get(project, folder, published, is_current=trouble is None)
    elif published.head and published.place.folder and published.branch:
        lines += [f"The work so far is on the branch {published.branch}, in {published.place.folder}/."]
    elif not (published.head or trouble):
        lines += [f"Nothing has been put there yet. The documents are in {project.root_path}"]
    return lines


def _how_to_get(project: Project, folder: Folder, published: Published, *, is_current: bool) -> list[str]:
    place, git = published.place, ["git", "-C", folder.path]
    version = project.shipped_tag or ""
    kind, ref = (
        ("commit", published.tags[version][:12])
        if version in published.untagged
        else ("tag", place.tag_prefix + version)
    )
    if not place.folder and is_current and project.status in _SHIPPED:
        return [f"Run it: {shlex.quote(f'{folder.path}/run')}"]
    beside = f"{folder.path.removesuffix('.git')}-{(place.tag_prefix + version).replace('/', '-')}"
    run = shlex.quote(str(Path(beside, place.folder, "run")))
    lines = [f"Run it: {shlex.join([*git, 'worktree', 'add', '--detach', beside, ref])} && {run}"]
    if place.folder:
        branch = f" and the branch {published.branch}" if published.branch else ""
        lines = [f"It is in {place.folder}/ of the {kind} {ref}{branch}. Your files were not touched.", *lines]
        lines += [f"Take it: {shlex.join([*git, 'merge', ref])}"] if published.proposed or not is_current else []
    return lines


def trouble_notice(error: Exception) -> Notice:
    return Notice(
        kind="blocked",
        headline="The folder could not be brought up to date.",
        lines=[_ADVICE[error.cause]] if isinstance(error, Stopped) else [],
        log=str(error),
        suggestions=[Suggestion(type="/resume", effect="try again, once that is put right")],
    )
