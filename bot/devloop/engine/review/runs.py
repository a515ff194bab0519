"""Runs a reviewer's commands on clean checkouts of the old code and the new. Nothing outlives a command."""

import difflib
import posixpath
import shlex
from dataclasses import dataclass, field
from typing import Literal

from devloop.agents.workspace_tools import Argument, tidied
from devloop.api import Tool
from devloop.engine.product.product import Product
from devloop.engine.review.rules import shows, why_not_shown
from devloop.records.base import Record
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop.records.proof.recipe import Recipe
from devloop.records.roles.review import Defect, Objection
from devloop.store.redaction import redact_text

COMMAND_LIMIT_S = 120
_OUTPUT_CHARACTERS = 6000
_EXPECTED_CHARACTERS = 600
_KEPT_CHARACTERS = 1500
_NO_NEWS = "As expected."
_ABOUT = (
    "Run a bash script at the top of fresh, installed copies of the old and the new code, and see how the "
    "outputs differ. No git, no network. No file or process outlives it."
)


class Run(Record):
    command: Argument
    on: Literal["both", "new", "unchanged"] = "both"


@dataclass(frozen=True)
class NotShown:
    reason: str
    printed: str


@dataclass(frozen=True)
class Sides:
    """Stands for the code under review, and for the old code if there is any."""

    product: Product
    new: str
    old: str | None
    _ran: dict[tuple[str, str], CommandResult] = field(default_factory=dict)

    @classmethod
    def of(cls, product: Product) -> "Sides":
        return cls(product, product.head, product.change.shipped if product.ctx.state.sdd else product.base.commit)

    @property
    def tool(self) -> Tool:
        return Tool("run", _ABOUT, Run, self._show, lets_submit=lambda result: result.startswith(_NO_NEWS))

    async def confirm(self, reviewer: str, objection: Objection, words: str) -> Defect | NotShown:
        """Runs an objection's command. `words` are those that it may quote against what the old code did too."""
        new = await self.run(objection.command, self.new)
        old = await self.run(objection.command, self.old) if self.old and shows(objection, new) else None
        if reason := why_not_shown(objection, new, old, words):
            return NotShown(reason, kept(new))
        if old is None or shows(objection, old):  # then nothing has shown yet that the code is what prints it
            without = await self.run(
                f"rm -f -- {shlex.quote(objection.path)}\n{objection.command}", self.new, objection.path
            )
            if shows(objection, without):
                return NotShown("its command prints the same without the file at fault", kept(without))
        return Defect(
            reviewer=reviewer, objection=objection, commit=self.new, new_output=kept(new), old_output=old and kept(old)
        )

    async def run(self, command: str, commit: str, removed: str | None = None) -> CommandResult:
        if (command, commit) not in self._ran:
            base = self.product.base
            recipe = as_test_command(base.recipe, command, removed)
            job = CheckJob(base=base.commit, commit=commit, recipe=recipe, with_checks=False, timeout_s=COMMAND_LIMIT_S)
            try:
                self._ran[command, commit] = (await self.product.run(job)).roots[-1].test
            except InstallFailed as error:
                return CommandResult(exit_code=126, output=str(error))
        return self._ran[command, commit]

    async def _show(self, call: Run) -> str:
        new = await self.run(call.command, self.new)
        old = await self.run(call.command, self.old) if call.on != "new" and self.old else None
        if is_as_expected(call, new, old):
            return f"{_NO_NEWS}\n{compared(new, old, _EXPECTED_CHARACTERS)}"
        return compared(new, old)


def is_as_expected(call: Run, new: CommandResult, old: CommandResult | None) -> bool:
    """Tells whether a script's assertions held in silence, or it printed what it was meant to go on printing."""
    if new.exit_code or new.timed_out:
        return False
    return _is_alike(new, old) if old and call.on == "unchanged" else not (old or new.output.strip())


def _is_alike(new: CommandResult, old: CommandResult) -> bool:
    return (old.output, old.exit_code, old.timed_out) == (new.output, new.exit_code, new.timed_out)


def compared(new: CommandResult, old: CommandResult | None, room: int = _OUTPUT_CHARACTERS) -> str:
    """Words a script's runs, with each line that both printed once."""
    after = _printed(new, room)
    if old is None:
        return f"New:\n{after}"
    if _is_alike(new, old):
        return f"Old and new alike:\n{after}"
    before = _printed(old, room)
    if before == after:
        return f"They differ only in colours, or in what is cut:\n{after}"
    lines = difflib.unified_diff(before.split("\n"), after.split("\n"), lineterm="", n=_OUTPUT_CHARACTERS)
    merged = "\n".join(["- is only on the old code, + only on the new:", *list(lines)[3:]])
    return min(merged, f"Old:\n{before}\n\nNew:\n{after}", key=len)


def as_test_command(recipe: Recipe, command: str, removed: str | None = None) -> Recipe:
    """Returns a recipe that builds every root, and then runs a script at the top with all their programs and services.

    With `removed`, that file is also gone before each build.
    """

    def from_top(root: str, script: str) -> str:
        return f"cd {shlex.quote(posixpath.relpath('/', f'/{root}'))}\n{script}"

    def build(root: str, steps: str) -> str:
        return f"({from_top(root, f'rm -f -- {shlex.quote(removed)}')})\n{steps}" if steps and removed else steps

    *others, last = (each.but(test="true", build=build(each.root, each.build)) for each in recipe.environments)
    folders = (f"{each.root}/{name}" for each in others for name in (".venv/bin", "node_modules/.bin"))
    path = "".join(f'"$PWD"/{shlex.quote(folder)}:' for folder in folders)
    script = from_top(last.root, f'set +e +o pipefail; PATH={path}"$PATH"\n{command}')
    return recipe.but(environments=[*others, last.but(test=script, services=recipe.services)])


def kept(ran: CommandResult) -> str:
    """Returns as much of a run's output as is stored, and shown to people."""
    return redact_text(_printed(ran, _KEPT_CHARACTERS))


def _printed(ran: CommandResult, limit: int) -> str:
    return tidied(ran.output, limit) + (f"\n[exit {ran.exit_code}]" if ran.exit_code else "")
