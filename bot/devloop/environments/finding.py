"""Finds the recipes that may suit a commit: the written one, or else those that the plugins' rules propose."""

import asyncio
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from devloop.api import Files, Machine, RecipeRule
from devloop.environments.written import written_recipe
from devloop.records.change.patch import shown
from devloop.records.errors import EnvironmentFault
from devloop.records.proof.recipe import Environment, Omitted, Recipe, Suite

MAX_CANDIDATES = 8

# Tests by their names, in languages that have a rule and in common ones that have none.
_TEST = re.compile(
    r"(^|/)test_[^/]*\.py$|_test\.(py|go|rb|exs|dart|cc|cpp)$|\.(test|spec|cy)\.[cm]?[jt]sx?$|_spec\.rb$"
    r"|Tests?\.(java|kt|scala|cs|php|swift)$|(^|/)tests/[^/]*\.rs$"
)
_NOT_OWN = re.compile(
    r"(^|/)(_?(examples?|samples?|demos?|docs?|templates?|bench\w*|vendor\w*|third.?party|extern\w*|\w*fixtures?_*)"
    r"|test_?data|node_modules|site-packages|venv|devloop-[^/]+|\.[^/]+)/"
)


async def find_recipes(files: Files, rules: Iterable[RecipeRule], machine: Machine) -> list[Recipe]:
    """Returns the candidates: first every suite's best environment, then every suite's second best, and so on.

    Raises UsageError for a mistake in the written one, and EnvironmentFault if the only rules that apply lack their
    toolchain.
    """
    if written := await written_recipe(files):
        return [written]
    proposals: dict[str, Sequence[Environment | Omitted]] = {}
    sources, faults = {}, []
    for rule in rules:
        sources[rule.name] = list(rule.sources)
        try:
            proposals[rule.name] = await rule.propose(files, machine)
        except EnvironmentFault as fault:
            faults.append(fault)
            proposals[rule.name] = [Omitted(name=rule.name, reason=str(fault))]
    recipes = await asyncio.to_thread(_combine, proposals, sources, files.paths)
    if faults and not recipes:
        raise faults[0]
    return recipes


def _combine(
    proposals: Mapping[str, Sequence[Environment | Omitted]], sources: Mapping[str, list[str]], paths: Sequence[str]
) -> list[Recipe]:
    """Joins what the rules propose. Both mappings are by the rule's name."""
    suites: dict[tuple[str, str, str], list[Environment]] = {}
    omitted = []
    for rule, proposed in proposals.items():
        for each in proposed:
            each = each.but(sources=each.sources or sources[rule])
            if isinstance(each, Omitted):
                omitted.append(each)
            else:
                suites.setdefault((each.root, rule, each.name), []).append(each)
    _fold_repeats(suites, paths)
    omitted += _unknown([*omitted, *(each[0] for each in suites.values())], sources, paths)
    roots = [root for root, _, _ in suites]
    is_mixed = omitted or len({rule for _, rule, _ in suites}) > 1 or len(set(roots)) < len(roots)
    columns = [
        [
            each.but(name=name or (rule if roots.count(root) > 1 else ""), sources=each.sources if is_mixed else [])
            for each in alternatives[:MAX_CANDIDATES]
        ]
        for (root, rule, name), alternatives in sorted(suites.items(), key=lambda item: item[0][0])
    ]
    return [
        Recipe(environments=[each[min(rank, len(each) - 1)] for each in columns], source="rules", omitted=omitted)
        for rank in range(max(map(len, columns), default=0))
    ]


def _fold_repeats(suites: dict[tuple[str, str, str], list[Environment]], paths: Sequence[str]) -> None:
    """Makes a suite a mere fallback if an earlier rule's, with the same root, has all of its test files."""
    first: dict[str, tuple[str, str, str]] = {}
    for key, (best, *_) in list(suites.items()):
        if (earlier := first.setdefault(best.root, key))[1] != key[1]:
            tests = [path for path in paths if best.is_source(path) and best.is_test(path)]
            if tests and all(map(suites[earlier][0].is_source, tests)):
                suites[earlier] += suites.pop(key)


def _unknown(known: Sequence[Suite], sources: Mapping[str, list[str]], paths: Sequence[str]) -> Iterator[Omitted]:
    """Yields, for each language, the test files for which no rule has proposed anything."""
    rules, seen = [Suite(name=name, sources=patterns) for name, patterns in sources.items()], list(known)
    for path in paths:
        if _TEST.search(path) and not _NOT_OWN.search(path) and not any(each.is_source(path) for each in seen):
            suffix = posixpath.splitext(path)[1]
            language = next(
                (each for each in rules if each.is_source(f"a{suffix}")), Suite(name=suffix, sources=[f"*{suffix}"])
            )
            seen.append(language)
            yield language.omitted(f"No rule found a way to run such files as {shown(path)}.")
