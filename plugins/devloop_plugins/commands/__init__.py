"""Registers the built-in commands. Each turns words into an action; the engine decides whether it applies."""

from collections.abc import Sequence

from devloop.api import Command, hookimpl
from devloop_plugins.commands.budget import BUDGET
from devloop_plugins.commands.bugs import BUG, DUPLICATE, WONTFIX
from devloop_plugins.commands.reports import HELP, STATUS
from devloop_plugins.commands.steering import ABANDON, APPROVE, PAUSE, RESUME, SIGN_OFF, START, WITHDRAW


@hookimpl
def devloop_commands() -> Sequence[Command]:
    return [STATUS, START, APPROVE, PAUSE, RESUME, WITHDRAW, BUDGET, BUG, WONTFIX, DUPLICATE, SIGN_OFF, ABANDON, HELP]
