"""Git objects, translated between the project's repository and its place in the other. All of it is repeatable."""

import os
from collections.abc import Sequence
from contextlib import suppress

from devloop.git import GitError
from devloop.publish.git import Git
from devloop.publish.place import is_project_folder

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_KEPT_HEADERS = (b"author ", b"committer ", b"encoding ")  # a signature would no longer hold

Entries = dict[str, bytes]  # lines of `ls-tree`, by name


async def top_entries(git: Git, tree: str) -> Entries:
    lines = (await git.run("ls-tree", "-z", tree)).split(b"\0")[:-1]
    return {os.fsdecode(line.partition(b"\t")[2]): line for line in lines}


async def project_trees(git: Git, folder: str, commits: Sequence[str]) -> list[str | None]:
    """The project's files in each remote commit. None where it has no such folder."""
    if not folder:
        return [await _tree(git, _part(await top_entries(git, commit), folders=False)) for commit in commits]
    if not commits:
        return []
    asked = "".join(f"{commit}:{folder}\n" for commit in commits).encode()
    answers = (await git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=asked)).split("\n")
    return [answer.removesuffix(" tree") if answer.endswith(" tree") else None for answer in answers]


async def placed(git: Git, folder: str, tree: str, around: Entries) -> str:
    """The project's tree among a remote tree's entries. All that is not the project's stays as it is."""
    if folder:
        return await _tree(git, around | {folder: f"040000 tree {tree}\t{folder}".encode()})
    return await _tree(git, _part(await top_entries(git, tree), folders=False) | _part(around, folders=True))


async def merged_around(git: Git, folder: str, ours: str, theirs: str) -> Entries | None:
    """The entries of a merge of two remote commits. None if it has conflicts outside the folder."""
    with suppress(GitError):
        own = (await top_entries(git, ours)).get(folder)
        # With the same folder on both sides, only what lies outside it can conflict.
        level = await _tree(git, await top_entries(git, theirs) | ({folder: own} if own else {}))
        other = await copy_commit(git, theirs, level, [theirs])
        return await top_entries(git, await git.text("merge-tree", "--write-tree", ours, other))
    return None


async def copy_commit(git: Git, original: str, tree: str, parents: Sequence[str], trailer: str = "") -> str:
    """With the original's people, dates and message."""
    head, _, message = (await git.run("cat-file", "commit", original)).partition(b"\n\n")
    lines = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents)]
    lines += [line for line in head.split(b"\n") if line.startswith(_KEPT_HEADERS)]
    ending = f"\n\n{trailer}\n" if trailer else "\n"
    return await git.store("commit", b"\n".join(lines) + b"\n\n" + message.rstrip(b"\n") + ending.encode())


async def copy_tag(git: Git, original: str, name: str, commit: str) -> str:
    _, _, _, rest = (await git.run("cat-file", "tag", original)).split(b"\n", 3)
    return await git.store("tag", f"object {commit}\ntype commit\ntag {name}\n".encode() + rest)


async def distances(git: Git, trees: Sequence[str], to: str) -> dict[str, int]:
    """How many files each tree differs in."""
    pairs = "".join(f"{tree} {to}\n" for tree in dict.fromkeys(trees))
    counts, current = dict.fromkeys(trees, 0), ""
    for line in (await git.text("diff-tree", "--stdin", "-r", "--raw", stdin=pairs.encode())).split("\n"):
        if line.startswith(":"):
            counts[current] += 1
        else:
            current = line.partition(" ")[0]
    return counts


def _part(entries: Entries, *, folders: bool) -> Entries:
    """Other projects' folders, or all else."""
    return {name: line for name, line in entries.items() if is_project_folder(name) == folders}


async def _tree(git: Git, entries: Entries) -> str:
    return await git.text("mktree", "-z", stdin=b"".join(line + b"\0" for line in entries.values()))
