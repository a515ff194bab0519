"""Fetches submodules' commits into their parent's object store, and joins their files to its tree.

Every function blocks.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from devloop.git import Git, GitError
from devloop.product import plumbing
from devloop.product.plumbing import Entry
from devloop.product.sources import Source, submodule_sources
from devloop.records.change.patch import FOLDER, SUBMODULE, can_be_committed
from devloop.records.errors import UsageError

REFS = "refs/submodules/"  # a commit that has a ref here has arrived whole
MAX_SUBMODULES = 200  # with those inside others
_ANSWER_S = 20


@dataclass(frozen=True)
class Submodule:
    path: str
    url: str
    commit: str


@dataclass(frozen=True)
class WholeTree:
    """Describes a commit's tree as a recursive clone has it: with the files of each submodule that could be fetched."""

    id: str
    submodules: Sequence[Submodule]  # those that are in it, by their paths from the top
    is_complete: bool  # no submodule is still to be fetched

    @property
    def entry(self) -> Entry:
        return Entry(FOLDER, self.id)


def whole_tree(git: Git, commit: str) -> WholeTree:
    tree = git.line("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")
    included: list[Submodule] = []
    is_complete = True
    for each in _declared(git, tree):
        if _has_arrived(git, each):
            inner = whole_tree(git, each.commit)
            tree = plumbing.edited_tree(git, tree, {each.path: inner.entry}, ())
            included += [each, *(Submodule(f"{each.path}/{it.path}", it.url, it.commit) for it in inner.submodules)]
            _check_count(len(included))
            is_complete &= inner.is_complete
        else:
            is_complete = False
    return WholeTree(tree, included, is_complete)


def may_add_one(written: tuple[str, Entry]) -> bool:
    """Says whether writing this path may give a tree a submodule."""
    path, entry = written
    return path == ".gitmodules" or entry.mode == SUBMODULE


def fetch_all(git: Git, source: Source, commit: str) -> dict[str, str]:
    """Fetches a commit's submodules, and theirs. Returns the reason for each that can't be had, by its path."""
    failed, count = {}, 0
    parents = [("", [source], commit)]
    for prefix, sources, parent in parents:
        for each in _declared(git, parent):
            _check_count(count := count + 1)
            ways = [way for source in sources for way in _ways_to(source, each)]
            ways = list({(way.url, str(way.env)): way for way in ways}.values())
            if problem := None if _has_arrived(git, each) else _fetch(git, each, ways):
                failed[prefix + each.path] = problem
            else:
                parents.append((f"{prefix}{each.path}/", ways, each.commit))
    return failed


def _declared(git: Git, commit: str) -> Iterator[Submodule]:
    if not (file := plumbing.find_blob(git, commit, ".gitmodules")):
        return
    try:
        settings = list(git.entries("config", "-z", "--no-includes", f"--blob={file[0]}", "--list"))
    except GitError as error:
        if "bad config line" in str(error):  # then a clone has no submodules either
            return
        raise
    values = {key: value for key, _, value in (setting.partition("\n") for setting in settings)}
    names = [found[1] for key in values if (found := re.fullmatch(r"submodule\.(.+)\.path", key))]
    for name in names:
        path = values[f"submodule.{name}.path"].rstrip("/")
        if can_be_committed(path) and (pinned := plumbing.submodule_commit(git, commit, path)):
            yield Submodule(path, values.get(f"submodule.{name}.url", ""), pinned)


def _has_arrived(git: Git, submodule: Submodule) -> bool:
    return bool(git.call("for-each-ref", REFS + submodule.commit))


def _ways_to(parent: Source, submodule: Submodule) -> list[Source]:
    """Lists the sources to try for a submodule.

    A person's clone may hold the submodule already. If not, a relative address starts from the clone's origin.
    """
    ways = submodule_sources(parent, submodule.url)
    if not parent.folder or not parent.folder.is_dir():
        return ways
    if submodule.url.startswith("."):
        with suppress(GitError):
            origin = Git(parent.folder).line("config", "remote.origin.url")
            origins = submodule_sources(parent, origin)
            ways = [*(way for each in origins for way in submodule_sources(each, submodule.url)), *ways]
    clone = Path(parent.folder, submodule.path)
    return [Source.in_folder(clone), *ways] if (clone / ".git").exists() else ways


def _fetch(git: Git, submodule: Submodule, ways: Sequence[Source]) -> str | None:
    problems = []
    for way in ways:
        try:
            remote = git.with_env(way.env)
            replace(remote, timeout_s=_ANSWER_S).call("ls-remote", "--", way.url, "HEAD")  # a firewall may never answer
            options = ("--quiet", "--no-tags", "--update-shallow", "--no-write-fetch-head")
            remote.call("fetch", *options, "--", way.url, f"{submodule.commit}:{REFS}{submodule.commit}")
        except GitError as error:
            problems.append(str(error).partition("\n")[0])
        else:
            return None
    return problems[0] if problems else "its address is not one that DevLoop may read"


def _check_count(count: int) -> None:
    if count > MAX_SUBMODULES:
        raise UsageError(
            f"The repository has more than {MAX_SUBMODULES} submodules, which is DevLoop's limit. "
            "Use DevLoop on the submodule that is to change."
        )
