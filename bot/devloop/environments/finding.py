"""Finds the recipes that may suit a commit: the written one, or else those that the plugins' rules propose."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement, islice

from devloop.api import Files, Machine, RecipeRule
from devloop.environments.written import read_recipe
from devloop.records.errors import EnvironmentFault
from devloop.records.recipe import CONFIG_PATHS, Environment, Recipe

MAX_CANDIDATES = 8


async def find_recipes(files: Files, rules: Iterable[RecipeRule], machine: Machine) -> list[Recipe]:
    """Returns the recipes to try, best first.

    Raises UsageError for a mistake in the written one, and EnvironmentFault if the only rules that apply lack their
    toolchain.
    """
    for path in CONFIG_PATHS:
        if (content := await files.read(path)) is not None:
            if written := read_recipe(content, path):
                return [written]
            break
    by_root: dict[str, list[Environment]] = {}
    faults = []
    for rule in rules:
        try:
            for environment in await rule.propose(files, machine):
                by_root.setdefault(environment.root, []).append(environment)
        except EnvironmentFault as fault:
            faults.append(fault)
    if faults and not by_root:
        raise faults[0]
    combinations = islice(_best_first([by_root[root] for root in sorted(by_root)]), MAX_CANDIDATES)
    return [Recipe(environments=each, source="rules") for each in combinations if each]


def _best_first(choices: Sequence[Sequence[Environment]]) -> Iterator[list[Environment]]:
    """Yields one environment for each root, with as few steps down the roots' lists as can be."""
    open_roots = [root for root, each in enumerate(choices) if len(each) > 1]
    for steps in range(sum(len(each) - 1 for each in choices) + 1):
        for stepped in combinations_with_replacement(open_roots, steps):
            if all(stepped.count(root) < len(choices[root]) for root in open_roots):
                yield [each[stepped.count(root)] for root, each in enumerate(choices)]
