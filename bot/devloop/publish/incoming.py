"""Gives each remote commit its twin: a local commit that holds the same files of the project.

DevLoop's own commits have theirs already. A person's becomes a new commit on the twins of its parents, so that git
finds the right base for a three-way merge however the remote was merged, squashed or rebased.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from devloop.publish import objects
from devloop.publish.git import Git
from devloop.publish.history import Commit, History


@dataclass(frozen=True)
class Twins:
    git: Git
    folder: str
    local: History
    known: dict[str, str]  # by remote commit

    def of(self, commit: str | None) -> str | None:
        """None for a commit that doesn't have the project."""
        return self.known.get(commit) if commit else None

    async def learn(self, commits: Sequence[Commit]) -> None:
        """Parents must come first."""
        if not self.folder:
            self.known.update({commit.sha: commit.sha for commit in commits if commit.sha in self.local})
        new = [commit for commit in commits if commit.sha not in self.known]
        trees = await objects.project_trees(self.git, self.folder, [commit.sha for commit in new])
        for commit, tree in zip(new, trees, strict=True):
            if tree:
                self.known[commit.sha] = await self._twin(commit, tree)

    async def _twin(self, commit: Commit, tree: str) -> str:
        inherited = [self.known[parent] for parent in commit.parents if parent in self.known]
        parents = self.local.newest(inherited)
        if commit.carried_from in self.local and self.local[commit.carried_from].tree == tree:
            parents = self.local.newest([*parents, commit.carried_from])
        if not self._is_same(parents, tree):
            parents = self.local.newest([*parents, *await self._absorbed(parents, tree)])
        if self._is_same(parents, tree):
            return parents[0]
        fits = (commit.tree, list(commit.parents)) == (tree, parents)
        twin = commit.sha if fits else await objects.copy_commit(self.git, commit.sha, tree, parents)
        self.local.add(Commit(twin, tree, parents))
        return twin

    def _is_same(self, parents: Sequence[str], tree: str) -> bool:
        return [self.local[parent].tree for parent in parents] == [tree]

    async def _absorbed(self, parents: Sequence[str], tree: str) -> list[str]:
        """A squash names no commit that it took in. It is the one whose changes explain the most of its files."""
        candidates = self.local.oldest_first(self.known.values())
        before = {commit: self._tree(self.local.shared(commit, parents)) for commit in candidates}
        away = await objects.distances(self.git, [*before.values(), *map(self._tree, candidates)], tree)
        gains = {commit: away[before[commit]] - away[self._tree(commit)] for commit in candidates}
        best = max(gains, key=gains.__getitem__, default=None)
        return [best] if best and gains[best] > 0 else []

    def _tree(self, commit: str | None) -> str:
        return self.local[commit].tree if commit else objects.EMPTY_TREE
