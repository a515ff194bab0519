"""`/budget` shows or changes a project's budgets."""

import re
from dataclasses import dataclass

from devloop.api import (
    AMOUNT_UNITS,
    COUNT_FORMS,
    DOLLAR_FORMS,
    DURATION_FORMS,
    Action,
    BudgetName,
    Command,
    Invocation,
    Notice,
    Reply,
    SetBudget,
    Snapshot,
    UsageError,
    format_dollars,
    format_duration,
    parse_count,
    parse_dollars,
    parse_duration,
)


@dataclass(frozen=True)
class _Budget:
    name: BudgetName
    label: str
    synonyms: tuple[str, ...]
    meaning: str
    forms: str

    @property
    def is_time(self) -> bool:
        return self.name.endswith("_ms")

    def parsed(self, amount: str, spelling: str) -> float | None:
        if self.is_time:
            return parse_duration(amount, bare_is_ms=spelling.endswith(" ms"))
        return parse_dollars(amount) if self is _COST else parse_count(amount)

    def shown(self, value: int) -> str:
        if self.is_time:
            return format_duration(value)
        return format_dollars(value) if self is _COST else f"{value:,}"


_COST = _Budget("cost_budget_usd", "cost", ("cost budget", "dollars", "usd", "money"), "for the project", DOLLAR_FORMS)
_BUDGETS = (
    _COST,
    _Budget("token_budget", "tokens", ("token",), "for the project", COUNT_FORMS),
    _Budget("retry_budget", "retries", ("retry",), "attempts for each unit", "a whole number such as 8"),
    _Budget("l2_budget", "rounds", ("round", "l2", "l2 rounds"), "of design repair", "a whole number such as 5"),
    _Budget("agent_wallclock_ms", "agent time", ("agent",), "for one agent's call", DURATION_FORMS),
    _Budget("integrator_wallclock_ms", "integrator time", ("integrator",), "for one integration run", DURATION_FORMS),
)
_NAMES = [(name, budget) for budget in _BUDGETS for name in (budget.name, budget.label, *budget.synonyms)]
_VOCABULARY = frozenset(
    {
        *AMOUNT_UNITS,
        *(word for name, _ in _NAMES for word in re.findall("[a-z]+", name)),
        *("at", "least", "to", "and", "a", "an", "half", "more", "higher", "lower", "raised", "set"),
        *("is", "be", "should", "must", "needs", "has", "please"),
    }
)


async def _budget(invocation: Invocation) -> Action:
    words = re.sub(r"[`=:]", " ", invocation.arguments.lower()).split()
    if not words:
        return Reply(notice=_listing(invocation.snapshot))
    budget, spelling, rest = _named(words)
    rest = rest.removeprefix("to ")
    amount = rest.removeprefix("at least ")
    if (value := budget.parsed(amount, spelling)) is None:
        raise UsageError(f"After /budget {budget.label}, write {budget.forms}. It must be more than zero.")
    return SetBudget(name=budget.name, value=value, at_least=amount != rest)


def _named(words: list[str]) -> tuple[_Budget, str, str]:
    """Returns the budget that the words begin with, how it was spelt, and the rest."""
    names = {_spaced(name): budget for name, budget in _NAMES}
    for length in range(len(words), 0, -1):
        if (spelling := _spaced(" ".join(words[:length]))) in names:
            return names[spelling], spelling, " ".join(words[length:])
    if words[0].startswith("$"):
        return _COST, "", " ".join(words)
    labels = ", ".join(budget.label for budget in _BUDGETS)
    raise UsageError(
        f"Name a budget, then its value, as in /budget tokens 8M. The budgets are {labels}. "
        "If you mean a route of your software, put it in backticks."
    )


def _spaced(name: str) -> str:
    return re.sub("[-_]", " ", name)


def _listing(snapshot: Snapshot) -> Notice:
    project = snapshot.project
    lines = [f"{b.label}: {b.shown(getattr(project, b.name))} {b.meaning}" for b in _BUDGETS]
    spent = f"{project.token_used:,} tokens are used ({project.total_usage.cost_text()})"
    used = f"{spent}. To change a budget: /budget cost 30, or /budget tokens 8M"
    return Notice(kind="reply", headline="Budgets", lines=[*lines, used])


BUDGET = Command(
    "budget", "/budget [name value]", "List the budgets, or change one", _budget, max_words=5, vocabulary=_VOCABULARY
)
