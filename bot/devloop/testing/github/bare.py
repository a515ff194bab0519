"""Reads and writes the bare repositories through git's plumbing."""

import asyncio
import io
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from devloop.git import readable
from devloop.testing.github.world import NO_COMMIT

Changes = Mapping[str, str | bytes | None]  # by path; None deletes

# Refuses the refs that match a pattern in the file `rule`, whose other lines are the reason.
# The file `signed` has a pattern for the refs that take only signed commits.
_UPDATE_HOOK = """#!/bin/sh
[ -f signed ] && case "$1" in $(cat signed))
  for commit in $(git rev-list "$3" --not --branches); do
    git cat-file commit "$commit" | grep -q '^gpgsig ' && continue
    echo "error: GH013: Repository rule violations found for $1. Commits must have verified signatures." >&2; exit 1
  done ;;
esac
[ -f rule ] || exit 0
case "$1" in $(head -n 1 rule)) tail -n +2 rule >&2; exit 1 ;; esac
"""


async def git(git_dir: Path, *args: str, stdin: bytes = b"", **variables: str) -> bytes:
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(git_dir), **variables}
    done = await asyncio.to_thread(subprocess.run, ["git", *args], input=stdin, env=env, capture_output=True)
    done.check_returncode()
    return done.stdout


async def create(git_dir: Path, default_branch: str) -> None:
    await git(git_dir, "init", "--bare", "--template=", f"--initial-branch={default_branch}")
    hook = git_dir / "hooks" / "update"
    hook.parent.mkdir(exist_ok=True)  # a killed run may have come this far
    hook.write_text(_UPDATE_HOOK)
    hook.chmod(0o755)


async def ask(git_dir: Path, *args: str) -> str | None:
    """Returns git's answer, or None if it says no."""
    try:
        return readable(await git(git_dir, *args)).strip("\n")
    except subprocess.CalledProcessError:
        return None


async def resolve(git_dir: Path, ref: str) -> str | None:
    return await ask(git_dir, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")


async def is_ancestor(git_dir: Path, older: str, newer: str) -> bool:
    return await ask(git_dir, "merge-base", "--is-ancestor", older, newer) is not None


def refs(git_dir: Path, kind: str) -> dict[str, str]:
    """Returns object ids by short name. `kind` is `heads` or `tags`. Nothing packs refs here, so each has a file."""
    top, found = git_dir / "refs" / kind, {}
    for folder, _, names in os.walk(top):
        for path in (Path(folder, name) for name in names if not name.endswith(".lock")):
            with suppress(FileNotFoundError):  # a push has just deleted it
                found[readable(os.fsencode(path.relative_to(top)))] = path.read_text().strip()
    return dict(sorted(found.items()))


def all_refs(git_dir: Path) -> dict[str, str]:
    return {f"refs/{kind}/{name}": sha for kind in ("heads", "tags") for name, sha in refs(git_dir, kind).items()}


@dataclass(frozen=True)
class Entry:
    path: str
    sha: str
    is_file: bool
    size: int


async def entries(git_dir: Path, ref: str) -> list[Entry]:
    """Lists every file and folder."""
    listing = await ask(git_dir, "ls-tree", "-rtlz", "--end-of-options", ref) or ""
    rows = [(head.split(), path) for head, _, path in (row.partition("\t") for row in listing.split("\0") if row)]
    return [Entry(path, sha, kind == "blob", int(size.replace("-", "0"))) for (_, kind, sha, size), path in rows]


async def read(git_dir: Path, entry: Entry) -> bytes:
    return await git(git_dir, "cat-file", "blob", entry.sha)


async def read_all(git_dir: Path, files: list[Entry]) -> dict[str, bytes]:
    """Gives each file's content by its path, with one process."""
    names = "".join(f"{file.sha}\n" for file in files).encode()
    answers = io.BytesIO(await git(git_dir, "cat-file", "--batch=", stdin=names))  # each between two line breaks
    return {file.path: answers.read(file.size + 2)[1:-1] for file in files}


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    author: str
    email: str
    at: str
    message: str
    paths: dict[str, str]  # A, M or D


async def log(git_dir: Path, before: str, after: str) -> list[Commit]:
    """Lists the commits between two, oldest first."""
    span = after if before == NO_COMMIT else f"{before}..{after}"
    layout = "--format=%x01" + "".join(f"{field}%x02" for field in ("%H", "%T", "%an", "%ae", "%cI", "%B"))
    listing = await git(git_dir, "log", "--reverse", "-z", "--no-renames", "--name-status", layout, span)
    return [_commit(record) for record in readable(listing).split("\x01")[1:]]


def _commit(record: str) -> Commit:
    sha, tree, author, email, at, message, changes = record.split("\x02")
    words = changes.strip("\0\n").split("\0")
    return Commit(sha, tree, author, email, at, message.strip(), dict(zip(words[1::2], words[::2], strict=False)))


async def commit(git_dir: Path, branch: str, parent: str | None, files: Changes, message: str, by: str) -> None:
    def data(text: str | bytes) -> bytes:
        content = text.encode() if isinstance(text, str) else text
        return b"data %d\n%b\n" % (len(content), content)

    script = os.fsencode(f"commit refs/heads/{branch}\ncommitter {by} <{by}@example.invalid> now\n") + data(message)
    script += f"from {parent}\n".encode() if parent else b""
    for path, text in files.items():
        quoted = b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
        script += b"D %b\n" % quoted if text is None else b"M 100644 inline %b\n" % quoted + data(text)
    await git(git_dir, "fast-import", "--quiet", "--date-format=now", stdin=script)


async def merged_tree(git_dir: Path, base: str, head: str) -> str | None:
    """Returns the tree of a merge, or None on a conflict."""
    return await ask(git_dir, "merge-tree", "--write-tree", base, head)


async def commit_tree(git_dir: Path, tree: str, parents: list[str], message: str, by: str) -> str:
    person = ("-c", f"user.name={by}", "-c", f"user.email={by}@example.invalid")
    made = await git(git_dir, *person, "commit-tree", tree, *(f"-p{sha}" for sha in parents), stdin=message.encode())
    return made.decode().strip()
