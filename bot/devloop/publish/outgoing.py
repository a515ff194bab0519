"""Makes the remote commits and tags that stand for local ones. The same survey always gives the same objects."""

from collections.abc import Mapping

from devloop.publish import objects
from devloop.publish.history import TRAILER
from devloop.publish.survey import Survey


class Carrier:
    """`start` is the remote commit to build on, and `head` the local one to carry there, if any.

    People's changes in `start` are never laid over: see `_begin`.
    """

    def __init__(self, survey: Survey, start: str | None, head: str | None) -> None:
        self._survey = survey
        self._twins = survey.twins
        self._git, self._folder, self._local = survey.twins.git, survey.twins.folder, survey.twins.local
        self._start = start
        self.head = head
        self._line = survey.ancestors(start)  # the remote commits that a tag may name
        self.pending = self._local.since(self._twins.of(start), head) if head else []

    async def branch(self) -> str | None:
        """The new tip. It descends from the start only if the project has all that the start holds."""
        if not self.pending:
            return self._start
        head = self.pending[-1]
        if self._needs_no_copies() and self._local.contains(head, self._start):
            self._twins.known.update({commit: commit for commit in self.pending})
            self._line += self.pending
            return head
        return await self._copy_pending()

    async def tagged_commit(self, local: str, tagged: Mapping[str, str]) -> str:
        """Two tags of one local commit name one remote commit. Call `branch` first."""
        twin = next((sha for sha in [*tagged.values(), *self._line] if self._twins.of(sha) == local), None)
        if twin is None and self._needs_no_copies():
            twin = self._twins.known[local] = local
        elif twin is None:  # it is on no branch, as after a squash
            assert self._start
            twin = await self._copy(local, [self._start], await objects.top_entries(self._git, self._start))
        return twin

    def on_branch(self, local: str, *, moves: bool) -> str | None:
        """Find a commit of the branch with exactly this one's files. Call `branch` first, and say if it is pushed."""
        line = self._line if moves else self._survey.ancestors(self._start)
        twins = {sha: twin for sha in line if (twin := self._twins.of(sha))}
        same = [sha for sha, twin in twins.items() if self._local[twin].tree == self._local[local].tree]
        return max(same, key=lambda sha: twins[sha] == local, default=None)

    def _needs_no_copies(self) -> bool:
        return not self._folder and self._twins.of(self._start) == self._start

    async def _copy_pending(self) -> str | None:
        tip = self._begin()
        joined = tip == self._start and self._has(self.pending[0], self._start)
        base = None if self._survey.has(self._start, self._twins.of(self._survey.base)) else self._survey.base
        around = await objects.top_entries(self._git, tip or objects.EMPTY_TREE)
        for commit in self.pending:
            parents = [tip] if tip else []
            if self._start and not joined and self._has(commit, self._start):
                joined, around = True, await objects.top_entries(self._git, self._start)
                parents = [self._start] if tip in self._survey.commits else [*parents, self._start]
            if base and joined and self._has(commit, base):
                if both := await objects.merged_around(self._git, self._folder, parents[-1], base):
                    parents, around = [*parents, base], both
                base = None
            if parents:
                tip = await self._copy(commit, parents, around)
        return tip

    def _begin(self) -> str | None:
        """Commits made without people's changes go beside those, not on top. With no place there they are left out."""
        first = self.pending[0]
        if self._has(first, self._start):
            return self._start
        before = self._local[first].parents[:1]
        return next((sha for sha in reversed(self._line) if self._twins.of(sha) in before), None)

    def _has(self, local: str, remote: str | None) -> bool:
        return self._local.contains(local, self._twins.of(remote))

    async def _copy(self, local: str, parents: list[str], around: objects.Entries) -> str:
        tree = await objects.placed(self._git, self._folder, self._local[local].tree, around)
        copy = await objects.copy_commit(self._git, local, tree, parents, f"{TRAILER}: {local}")
        self._twins.known[copy] = local
        self._line.append(copy)
        return copy
