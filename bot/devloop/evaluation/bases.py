"""Makes a task's files into commits, so that a project can be a change to them."""

from dataclasses import dataclass
from datetime import UTC, datetime

from devloop.engine.engine import Engine
from devloop.environments.environments import Environments
from devloop.product.fetching import Base
from devloop.product.objects import ObjectStore
from devloop.product.origins import Tips
from devloop.records.base import Tree, tree_digest
from devloop.records.proof.checks import CheckJob, RootResult
from devloop.records.proof.recipe import Recipe
from devloop.records.state.project import NewProject, Origin, Project

EVAL = "eval"
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)  # so that the same files give the same commit, and share its install


@dataclass(frozen=True)
class _Source:
    base: Tree

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        commit = await committed(store, self.base)
        await store.keep(f"{project.id}/base", commit)
        return Tips("main", Base(commit=commit))


async def committed(store: ObjectStore, files: Tree) -> str:
    return await store.commit(None, await store.add_files(files), "Add the code", "devloop", when=_LONG_AGO)


async def project_for(engine: Engine, requirement: str, base: Tree) -> Project:
    """Creates the engine's one project, or finds it. With no base, it is new software."""
    request = NewProject(text=requirement, owner=EVAL, origin=Origin(kind=EVAL, key=EVAL), require_approval=False)
    if base:
        engine.add_source(EVAL, _Source(base))
        request = request.but(mode="linked-existing", repository=tree_digest(base))
    return await engine.create(request)


async def run_on(
    environments: Environments, store: ObjectStore, base: Tree, files: Tree, recipe: Recipe, timeout_s: float
) -> RootResult:
    """Runs a recipe on files that are close to a base, and returns what its last root did. Raises InstallFailed."""
    old, new = await committed(store, base), await committed(store, files)
    job = CheckJob(base=old, commit=new, recipe=recipe, with_checks=False, timeout_s=timeout_s)
    return (await environments.run(store, job)).roots[-1]
