"""Decides which recipe to replay next, and which replay is the baseline. Nothing here does I/O.

Each environment steps down its own alternatives, and all that must step do so in one replay. So the replays grow with
the number of alternatives, and not with their combinations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from devloop.proof.failures import may_lack_a_package
from devloop.records.proof.recipe import Environment, Omitted, Recipe
from devloop.records.proof.reports import Outcome, Report, RootReport

MAX_REPLAYS = 16  # after these, no further alternative is tried


@dataclass(frozen=True)
class Replay:
    """Holds a recipe, and its run on the base."""

    recipe: Recipe
    report: Report

    @cached_property
    def outcomes(self) -> dict[str, list[Outcome]]:
        """Returns the outcomes by label. After a failed install, only the environment at fault is there."""
        prefixes = {root.root: self.recipe.prefix(root.root) for root in self.report.roots}
        tests = self.report.tests.items()
        return {label: [each for test, each in tests if test.startswith(prefix)] for label, prefix in prefixes.items()}

    @cached_property
    def faults(self) -> dict[str, RootReport]:
        """Returns the runs that were not clean or ran no test, by label, each with the reason as its problem."""
        problems = ((root, root.problem or _why_unusable(self.outcomes[root.root])) for root in self.report.roots)
        return {root.root: root.but(problem=problem) for root, problem in problems if problem}


@dataclass(frozen=True)
class _Trial:
    """Records what one replay showed of one environment."""

    environment: Environment
    outcomes: Sequence[Outcome]
    problem: str | None

    @property
    def is_final(self) -> bool:
        """Says whether no alternative could do better: it lacks no package, or it hangs, as the next would."""
        if self.problem:
            return "ran out of time" in self.problem
        return not any(map(may_lack_a_package, self.outcomes))


def choose(
    candidates: Sequence[Recipe], replays: Sequence[Replay], last_used: Recipe | None = None, *, may_omit: bool = True
) -> Recipe | Replay | None:
    """Returns the recipe to replay next, or the replay that is the baseline, or None if there can be none.

    The candidates' environments with one label are alternatives. Those of `last_used` are tried first.
    """
    is_spent = len(replays) >= MAX_REPLAYS
    alternatives = _alternatives(candidates, last_used)
    trials = {label: _trials(label, replays) for label in alternatives}
    due = {label: None if is_spent else _untried(each, trials[label]) for label, each in alternatives.items()}
    # One that has failed stays while the rest are tried, if it may only be waiting for another's install or build.
    is_searching = any(due[label] and trials[label] for label in due)
    environments, omitted = [], []
    for label, tried in trials.items():
        first = alternatives[label][0]
        if chosen := due[label] or _best(tried):
            environments.append(chosen)
        elif not tried and _is_installed(first, replays):
            environments.append(first)
        elif not tried:
            omitted.append(first.omitted(f"They were not reached in {MAX_REPLAYS} tries at a baseline."))
        elif is_searching and not first.install and not tried[-1].is_final:
            environments.append(first)
        else:
            reason = next(each.problem for each in tried if each.problem)
            omitted.append(first.omitted(f"They gave no baseline. {reason}"))
    if not environments or (omitted and not (may_omit and candidates[0].source == "rules")):
        return None
    recipe = candidates[0].but(environments=environments, omitted=[*candidates[0].omitted, *omitted])
    done = next((each for each in replays if each.recipe.environments == environments and not each.faults), None)
    return Replay(_without_disproved(recipe, done.report), done.report) if done else recipe


def omitted_by(environments: Sequence[Environment], proposed: Recipe | None) -> list[Omitted]:
    """Returns the tests that the rules found, and for which a model's environments have no counterpart."""
    if proposed is None:
        return []
    labels = {each.label for each in environments}
    found = proposed.environments if len(proposed.environments) > 1 else []
    lacking = [each.omitted("The recipe has no environment for them.") for each in found if each.label not in labels]
    return [*(each for each in proposed.omitted if each.label not in labels), *lacking]


def _without_disproved(recipe: Recipe, report: Report) -> Recipe:
    """Takes back what was thought to be omitted from a model's recipe, where the report has tests in its files."""
    if recipe.source != "model":
        return recipe
    files = {outcome.file for outcome in report.tests.values() if outcome.file and outcome.passes}
    seen = [each for each in recipe.omitted if recipe.but(omitted=[each]).uncovered(files)]
    return recipe.but(omitted=[each for each in recipe.omitted if each not in seen])


def _alternatives(candidates: Sequence[Recipe], last_used: Recipe | None) -> dict[str, list[Environment]]:
    found: dict[str, list[Environment]] = {}
    for environment in (each for recipe in candidates for each in recipe.environments):
        if environment not in (known := found.setdefault(environment.label, [])):
            known.insert(0 if last_used and environment in last_used.environments else len(known), environment)
    return found


def _trials(label: str, replays: Sequence[Replay]) -> list[_Trial]:
    return [
        _Trial(environment, replay.outcomes[label], replay.faults[label].problem if label in replay.faults else None)
        for replay in replays
        for environment in replay.recipe.environments
        if environment.label == label and label in replay.outcomes
    ]


def _is_installed(environment: Environment, replays: Sequence[Replay]) -> bool:
    """Tells whether an environment's install was over before another's failed, in the last replay."""
    order = replays[-1].recipe.environments
    return environment in takewhile(lambda each: each.label not in replays[-1].faults, order)


def _untried(alternatives: Sequence[Environment], trials: Sequence[_Trial]) -> Environment | None:
    if any(each.is_final for each in _latest(trials)):
        return None
    return next((each for each in alternatives if all(each != trial.environment for trial in trials)), None)


def _best(trials: Sequence[_Trial]) -> Environment | None:
    usable = [each for each in _latest(trials) if not each.problem]
    best = max(usable, key=lambda each: sum(outcome.passes for outcome in each.outcomes), default=None)
    return best.environment if best else None


def _latest(trials: Sequence[_Trial]) -> list[_Trial]:
    """Returns each alternative's last trial, since one that worked may fail once its neighbours have changed."""
    return list({each.environment.model_dump_json(): each for each in trials}.values())


def _why_unusable(outcomes: Sequence[Outcome]) -> str | None:
    if any(each.scope == "command" and each.status == "failed" for each in outcomes):
        return f"The tests {outcomes[0].message}, and wrote no report that tells which failed."
    ran = any(each.passes or (each.scope == "test" and each.failure in ("assertion", "error")) for each in outcomes)
    return None if ran else "No test ran."
