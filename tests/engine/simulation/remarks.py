"""Anything that a person might type, whether or not it applies."""

from dataclasses import dataclass, replace
from typing import get_args

from devloop.api import ResumeChoice

_MISSPELT = "/resme"  # beside other words it would count as one of them


@dataclass(frozen=True)
class Remark:
    words: str = ""  # meant for the PM
    commands: str = ""
    kind: str = "comment"
    addressed: bool = True

    @property
    def text(self):
        return f"{self.words}\n\n{self.commands}".strip() or f"The issue was {self.kind}."


def comment(dice):
    return Remark(f"Wish number {dice.serial()}.", kind=dice.choice(["comment", "comment", "comment", "edit"]))


def any_remark(dice, state):
    if dice.chance(0.25 if state.progress.closed else 0.08):
        return Remark(kind="reopened" if state.progress.closed else "closed", addressed=dice.chance(0.7))
    if state.project.withdrawn and dice.chance(0.5):
        return Remark(commands="/start")
    if dice.chance(0.35):
        return replace(comment(dice), addressed=dice.chance(0.5))
    commands = "\n".join(_command(dice, state) for _ in range(dice.choice([1, 1, 1, 2])))
    words = comment(dice).words if dice.chance(0.15) else ""
    return Remark("" if _MISSPELT in commands else words, commands)


def _command(dice, state):
    bugs = [bug.id for bug in state.bugs.values() if bug.unresolved] or [*state.bugs] or ["bug-20260513-0000-none"]
    target = dice.choice(["", "coder", "nobody-be", *state.units.graph])
    budget = dice.choice([f"tokens {dice.randint(1, 5000)}", "retries 1", "retries 3", "rounds 1", "agent 3s", ""])
    weights = {
        "/pause": 12 if state.project.at_work else 1,
        "/resume": 2,
        f"/resume {target} {dice.choice(['', *get_args(ResumeChoice)])}": 4,
        f"/budget {budget}": 3,
        "/bug It does the wrong thing": 4,
        f"/wontfix {dice.choice(bugs)} I can live with it": 4,
        f"/duplicate {dice.choice(bugs)} {dice.choice([*state.bugs, *bugs])} The same": 2,
        dice.choice(["/approve", "/start", "/status", "/help", _MISSPELT]): 3,
        "/sign-off": 6 if state.project.status == "shipped" else 1,
        "/abandon": 0.4,
    }
    return dice.choices(list(weights), list(weights.values()))[0]
