"""Lets a recipe grow by the roots that a change adds, each with a manifest of its own."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.verdict import Claims


@dataclass(frozen=True)
class GrownRecipe:
    """Holds a recipe, and the new manifests of each environment that its base lacks, by label."""

    recipe: Recipe
    manifests: Mapping[str, list[str]] = field(default_factory=dict)

    def on(self, job: CheckJob, paths: Collection[str]) -> CheckJob:
        """Returns a job without the environments that its commit, which has these paths, does not have yet."""
        absent = {label for label, own in self.manifests.items() if not any(path in paths for path in own)}
        present = [each for each in job.recipe.environments if each.label not in absent]
        return job.but(recipe=job.recipe.but(environments=present))


def new_manifests(recipe: Recipe, written: Iterable[str], old_paths: Iterable[str]) -> list[str]:
    """Returns the manifests that a change adds. A written recipe is the whole truth, so for it there are none."""
    manifests = set(filter(recipe.is_manifest, written)) if recipe.source != "written" else set()
    return sorted(manifests.difference(old_paths))


def grow(recipe: Recipe, proposed: Recipe, added: Collection[str]) -> GrownRecipe:
    """Returns the recipe with those of the rules' environments whose root is new, and has an added manifest."""
    known, manifests = {each.root for each in (*recipe.environments, *recipe.omitted)}, {}
    for each in proposed.environments:
        own = [path for path in added if (posixpath.dirname(path) or ".") == each.root]
        if own and each.root not in known:
            manifests[each.label] = own
    new = [each for each in proposed.environments if each.label in manifests]
    return GrownRecipe(recipe.but(environments=[*recipe.environments, *new]), manifests)


def awaiting_a_root(claims: Claims, recipe: Recipe, old_paths: Iterable[str]) -> set[str]:
    """Returns the criteria with a test in a new folder, which may be a root whose manifest the Coder has yet to add."""
    one_in_each = {path.rpartition("/")[0]: path for path in old_paths}.values()
    folders = {folder for path in one_in_each for folder in PurePosixPath(path).parents}

    def is_in_new_folder(test: str) -> bool:
        above = PurePosixPath(test.partition("::")[0]).parents
        return any(each not in folders and not recipe.is_test(f"{each}/file") for each in above)

    waiting = {each.id for each in claims.criteria if any(map(is_in_new_folder, each.tests))}
    return waiting if recipe.source != "written" else set()
