"""Carries commits, without their history, from one object store to a worker's. Every function blocks."""

from collections.abc import Sequence
from pathlib import Path

from devloop.git import Git
from devloop.product import fetching, plumbing, submodules
from devloop.records.base import Record
from devloop.store import files


class Header(Record):
    """Is a bundle's first line. A pack follows it."""

    versions: dict[str, str | None]  # what `describe` gives for each commit, since no history comes along
    submodules: list[str]


def write(git: Git, header: Header, have: Sequence[str], file: Path) -> None:
    wanted = [*header.versions, *header.submodules]
    lines = [*(f"--shallow {each}" for each in wanted), *wanted, *(f"^{each}^{{tree}}" for each in have), ""]
    with file.open("wb") as out:
        out.write(header.to_line())
        out.writelines(git.stream("pack-objects", "--revs", "--quiet", "--stdout", stdin="\n".join(lines).encode()))


def read(git: Git, store: Path, file: Path) -> None:
    """Takes in a bundle, under the store's lock for fetching."""
    plumbing.remove_stale(store, "objects/pack/tmp_*", f"{submodules.REFS}*.lock")
    with file.open("rb", buffering=0) as bundle:
        header = Header.model_validate_json(bundle.readline())
        for commit, version in header.versions.items():
            if version:
                files.replace(store / "versions" / commit, version.encode(), verbatim=True)
        git.call("index-pack", "--stdin", stdin=bundle)
    refs = "".join(f"update {submodules.REFS}{commit} {commit}\n" for commit in header.submodules)
    git.call("update-ref", "--stdin", stdin=refs.encode())
    fetching.join_packs(git, store)


def version_of(store: Path, commit: str) -> str | None:
    """Returns the version that a commit came with, if it came in a bundle."""
    bundled = store / "versions" / commit
    return bundled.read_text() if bundled.is_file() else None
