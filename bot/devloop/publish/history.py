"""Commits and their ancestry, in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from devloop.publish.git import Git

TRAILER = "DevLoop-Commit"


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: Sequence[str]
    carried_from: str = ""  # what its trailer says, which anyone can write


async def read_commits(git: Git, tips: Iterable[str], *, after: str | None = None) -> list[Commit]:
    """Parents come before their children."""
    if not (wanted := "".join(f"{tip}\n" for tip in tips)):
        return []
    layout = f"--format=%H%x09%T%x09%P%x09%(trailers:key={TRAILER},valueonly,unfold,separator=%x20)"
    revisions = wanted + (f"^{after}\n" if after else "")
    listing = await git.text("log", "--topo-order", "--reverse", layout, "--stdin", stdin=revisions.encode())
    rows = (line.split("\t", 3) for line in listing.split("\n") if line)
    return [Commit(sha, tree, parents.split(), trailer) for sha, tree, parents, trailer in rows]


class History:
    """The project's own commits, and those made from people's. None stands for the time before any commit."""

    def __init__(self) -> None:
        self._commits: dict[str, Commit] = {}
        self._order: list[str] = []
        self._reach: dict[str | None, int] = {None: 0}  # a bit for each ancestor, the commit's own the highest

    @classmethod
    def of(cls, commits: Iterable[Commit]) -> Self:
        history = cls()
        for commit in commits:
            history.add(commit)
        return history

    def __contains__(self, sha: object) -> bool:
        return sha in self._commits

    def __getitem__(self, sha: str) -> Commit:
        return self._commits[sha]

    def add(self, commit: Commit) -> None:
        if commit.sha not in self:
            self._reach[commit.sha] = 1 << len(self._order) | self._reach_of(commit.parents)
            self._commits[commit.sha] = commit
            self._order.append(commit.sha)

    def contains(self, commit: str | None, ancestor: str | None) -> bool:
        return self._reach[commit] & self._reach[ancestor] == self._reach[ancestor]

    def shared(self, commit: str, others: Iterable[str]) -> str | None:
        """The newest ancestor that it has in common with any of the others."""
        common = self._reach[commit] & self._reach_of(others)
        return self._order[common.bit_length() - 1] if common else None

    def newest(self, commits: Iterable[str]) -> list[str]:
        """Those that are no ancestor of another, in the order given."""
        unique = list(dict.fromkeys(commits))
        return [one for one in unique if not any(self.contains(other, one) for other in unique if other != one)]

    def oldest_first(self, commits: Iterable[str]) -> list[str]:
        return sorted(set(commits), key=self._reach.__getitem__)

    def since(self, known: str | None, head: str) -> list[str]:
        """The first-parent line up to the head, without what `known` contains. Oldest first."""
        return [sha for sha in self._line(head) if not self.contains(known, sha)][::-1]

    def _line(self, sha: str) -> Iterator[str]:
        yield sha
        while parents := self[sha].parents:
            yield (sha := parents[0])

    def _reach_of(self, commits: Iterable[str]) -> int:
        reach = 0
        for commit in commits:
            reach |= self._reach[commit]
        return reach
