"""`/budget`: show or change the budgets of P-7."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from devloop.api import Action, BudgetName, Command, Invocation, Notice, Reply, SetBudget, Snapshot, UsageError

_MULTIPLES = {"": 1, "k": 1000, "thousand": 1000, "m": 1_000_000, "million": 1_000_000}
_MILLISECONDS = {
    "ms": 1,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1000),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60_000),
    **dict.fromkeys(["h", "hour", "hours"], 3_600_000),
}
# Three digits after a lone point, or fewer after a comma, mean different things in different countries.
_AMOUNT = re.compile(
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:[,_ ]\d{3}){1,3}|[1-9]\d{0,2}(?:\.\d{3}){2,3})|(?P<plain>\d{1,12}(?:\.\d\d?)?))"
    r" ?(?P<unit>[a-z]*)"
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


_TIMES = "a time with its unit, such as 90s, 20m or 1h"
_BUDGETS = (
    _Budget("token_budget", "tokens", ("token",), "for the project", "a number such as 8M, 1.5M, 500k or 8,000,000"),
    _Budget("retry_budget", "retries", ("retry",), "attempts for each unit", "a whole number such as 8"),
    _Budget("l2_budget", "rounds", ("round", "l2", "l2 rounds"), "of design repair", "a whole number such as 5"),
    _Budget("agent_wallclock_ms", "agent time", ("agent",), "for one agent's call", _TIMES),
    _Budget("integrator_wallclock_ms", "integrator time", ("integrator",), "for one integration run", _TIMES),
)


async def _budget(invocation: Invocation) -> Action:
    words = re.sub(r"[`=:]", " ", invocation.arguments.lower()).split()
    if not words:
        return Reply(notice=_listing(invocation.snapshot))
    budget, spelling, amount = _named(words)
    units = _MILLISECONDS if budget.is_time else _MULTIPLES
    value = _value(amount.removeprefix("to "), {**units, "": 1} if spelling.endswith(" ms") else units)
    if value is None:
        raise UsageError(f"After /budget {budget.label}, write {budget.forms}. It must be more than zero.")
    return SetBudget(name=budget.name, value=value)


def _named(words: list[str]) -> tuple[_Budget, str, str]:
    """The budget that the words begin with, how it was spelt, and the rest."""
    names = {_spaced(name): budget for budget in _BUDGETS for name in (budget.name, budget.label, *budget.synonyms)}
    for length in range(len(words), 0, -1):
        if (spelling := _spaced(" ".join(words[:length]))) in names:
            return names[spelling], spelling, " ".join(words[length:])
    labels = ", ".join(budget.label for budget in _BUDGETS)
    raise UsageError(f"Name a budget, then its value, as in /budget tokens 8M. The budgets are {labels}.")


def _spaced(name: str) -> str:
    return re.sub("[-_]", " ", name)


def _value(amount: str, units: Mapping[str, int]) -> int | None:
    match = _AMOUNT.fullmatch(amount)
    if match is None or match["unit"] not in units or (match["grouped"] and match["unit"] not in ("", "ms")):
        return None
    value = Decimal(match["plain"] or re.sub(r"\D", "", match["grouped"])) * units[match["unit"]]
    return int(value) if value > 0 and value == int(value) else None


def _listing(snapshot: Snapshot) -> Notice:
    lines = [f"{b.label}: {_shown(b, getattr(snapshot.project, b.name))} {b.meaning}" for b in _BUDGETS]
    used = f"{snapshot.project.token_used:,} tokens are used. To change a budget: /budget tokens 8M"
    return Notice(kind="reply", headline="Budgets", lines=[*lines, used])


def _shown(budget: _Budget, value: int) -> str:
    if not budget.is_time:
        return f"{value:,}"
    unit = next(unit for unit in ("h", "m", "s", "ms") if value % _MILLISECONDS[unit] == 0)
    return f"{value // _MILLISECONDS[unit]}{unit}"


BUDGET = Command("budget", "/budget [name value]", "List the budgets, or change one", _budget, max_words=5)
