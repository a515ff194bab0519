"""Gives a change the commits, baselines and verdicts of its repository."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from devloop.engine.disk_space import with_disk_space
from devloop.engine.services import ProjectContext
from devloop.git import GitError
from devloop.product.objects import ObjectStore
from devloop.proof.baseline import NoBaseline
from devloop.proof.new_roots import GrownRecipe, grow, new_manifests
from devloop.proof.prover import Prover
from devloop.records.base import digest
from devloop.records.change.model import Change, ChangeBase
from devloop.records.change.patch import Patch
from devloop.records.errors import EnvironmentFault, UsageError
from devloop.records.proof.checks import CheckJob, CheckResult
from devloop.records.proof.reports import Baseline
from devloop.records.proof.verdict import Claims, Verdict
from devloop.store import layout


@dataclass(frozen=True)
class Product:
    """Stands for a project's product. Once there are units to build, it has a base."""

    ctx: ProjectContext
    grown: GrownRecipe | None = None  # while a commit that adds roots is judged
    is_ahead: bool = False  # its verdicts are made before they are due
    _red_ahead: dict[str, Verdict] = field(default_factory=dict)  # each serves once, as if it had been made when due

    def ahead(self) -> "Product":
        return replace(self, is_ahead=True)

    @property
    def change(self) -> Change:
        return self.ctx.state.change

    @property
    def base(self) -> ChangeBase:
        assert self.change.base
        return self.change.base

    @property
    def head(self) -> str:
        assert self.change.head
        return self.change.head

    @property
    def objects(self) -> ObjectStore:
        return self.ctx.objects

    @property
    def prover(self) -> Prover:
        return Prover(self.objects, self.run, self.ctx.services.environments.cache_dir)

    async def baseline(self, commit: str) -> Baseline:
        """Returns the run of the recipe on a commit, or on the base if people's commits have left it with none."""
        recipe = (self.grown or self.base).recipe
        if await self.tree(commit) != await self.tree(self.base.commit):
            if known := await self.prover.known_baseline(commit, self.base.recipe):
                return known
            with suppress(NoBaseline):
                return await self.prover.baseline(commit, [recipe], may_omit=False)
        return await self.prover.baseline(self.base.commit, [recipe], may_omit=False)

    async def verdict(self, since: str, commit: str, claims: Claims) -> Verdict:
        """Judges the change from `since` to `commit`. A tree that was green on the same claims is not run again."""
        trees = await self.tree(since), await self.tree(commit)
        path = layout.green_verdict(digest(*trees, claims.to_line(), self.base.recipe.to_line()))
        with suppress(FileNotFoundError):
            return await self.ctx.read(path, Verdict)
        if red := self._red_ahead.get(path) if self.is_ahead else self._red_ahead.pop(path, None):
            return red
        whole = replace(self, grown=await self._with_new_roots(commit))
        verdict = await whole.prover.verdict(await whole.baseline(since), commit, claims)
        if verdict.green:
            async with self.ctx.store.step() as step:
                step.write(path, verdict.to_file())
        elif self.is_ahead:
            self._red_ahead[path] = verdict
        return verdict

    async def tree(self, commit: str) -> str:
        return await self.objects.tree(commit)

    async def fork_point(self, one: str, other: str) -> str | None:
        """Returns the newest commit that two have in common. One that was never fetched has none with any."""
        try:
            return await self.objects.fork_point(one, other)
        except GitError:
            if await self.objects.has(one) and await self.objects.has(other):
                raise
        return None

    async def draft_commit(self, parent: str | None, patches: Sequence[Patch]) -> str:
        """Commits patches that touch different paths. The same ones always give the same commit."""
        written = {path: file for patch in patches for path, file in patch.written.items()}
        whole = Patch(written=written, removed=[path for patch in patches for path in patch.removed])
        return await self.objects.commit(parent, whole, "A draft", "devloop", when=self.ctx.state.project.created_at)

    async def _with_new_roots(self, commit: str) -> GrownRecipe | None:
        """Returns the recipe with the roots that a commit has added to the base, if the rules find any."""
        objects, base = self.objects, self.base
        written = (await objects.diff(base.commit, commit)).written
        if added := new_manifests(base.recipe, written, (await objects.files(base.commit)).paths):
            with suppress(UsageError, EnvironmentFault):  # their tests are then not run, and prove nothing
                found = await self.ctx.services.environments.candidates(objects, commit)
                return next((grow(base.recipe, each, added) for each in found if each.source == "rules"), None)
        return None

    async def run(self, job: CheckJob) -> CheckResult:
        if self.grown:
            job = self.grown.on(job, (await self.objects.files(job.commit)).paths)
        return await with_disk_space(self.ctx.store.folder.root, self.ctx.services.environments.run(self.objects, job))
