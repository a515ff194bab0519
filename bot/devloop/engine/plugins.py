"""Finds plugins, and collects what they register."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from devloop.api import (
    Backend,
    ChangeRole,
    Cleanup,
    Command,
    Hooks,
    Listener,
    RecipeRule,
    Reviewer,
    Role,
    RoleName,
    Stack,
    TriagePolicy,
    UsageError,
)
from devloop.records.roles.agent_state import BUILDING_ROLES

BUILT_IN = "built in"
_REVIEWERS_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")  # it names files and settings
_RESERVED = ("system", "human", "pm-agent", "builtin", "shared", "change", "baseline")  # by the logs and the prompts
_KINDS = [hook.removeprefix("devloop_") for hook in vars(Hooks) if hook.startswith("devloop_")]


@dataclass(frozen=True)
class Registration:
    kind: str  # the hook's name, without its prefix
    name: str
    item: Any
    source: str  # `BUILT_IN`, or a distribution with its version


@dataclass(frozen=True)
class Plugins:
    roles: Mapping[str, Role[Any]]
    reviewers: Mapping[str, Reviewer]
    backends: Mapping[str, Backend]
    stacks: Mapping[str, Stack]
    recipe_rules: Mapping[str, RecipeRule]
    triage_policies: Mapping[str, TriagePolicy]
    commands: Mapping[str, Command]
    listeners: Mapping[str, Listener]
    cleanups: Mapping[str, Cleanup]
    registrations: Sequence[Registration] = ()  # those that were replaced too

    @property
    def all_roles(self) -> Mapping[str, Role[Any]]:
        return {**self.roles, **self.reviewers}

    @property
    def prompt_folders(self) -> dict[str, Path]:
        """Gives the reviewers' own prompts, by their names."""
        return {name: folder for name, each in self.reviewers.items() if (folder := getattr(each, "prompts", None))}

    def change_role(self, name: RoleName) -> ChangeRole[Any]:
        """Returns the last role of this name that works on changes, which a plugin's need not."""
        roles = (each.item for each in reversed(self.registrations) if (each.kind, each.name) == ("roles", name))
        return next(role for role in roles if isinstance(role, ChangeRole))


def load_plugins(built_in: Sequence[object], extra: Sequence[object] = ()) -> Plugins:
    """Loads all plugins. Of two objects with one name the later wins: built-in, then installed, then `extra`."""
    installed = [each for source, plugin in _installed() for each in _registered_by(plugin, source)]
    _refuse_rivals(installed)
    registrations = [
        *(each for plugin in built_in for each in _registered_by(plugin, BUILT_IN)),
        *installed,
        *(each for plugin in extra for each in _registered_by(plugin, repr(plugin))),
    ]
    by_kind = {kind: {each.name: each.item for each in registrations if each.kind == kind} for kind in _KINDS}
    return Plugins(**by_kind, registrations=registrations)


def _installed() -> Iterator[tuple[str, object]]:
    for entry in entry_points(group="devloop"):
        source = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        with _blamed_on(source):
            plugin = entry.load()
        yield source, plugin


def _registered_by(plugin: object, source: str) -> list[Registration]:
    """Asks one plugin alone what it registers, so that it is known whose each object, or mistake, is."""
    manager = pluggy.PluginManager("devloop")
    manager.add_hookspecs(Hooks)
    with _blamed_on(source):
        manager.register(plugin)
        manager.check_pending()
        if not manager.get_hookcallers(plugin):
            raise ValueError("it has no function marked with devloop.api.hookimpl")
        found = [
            Registration(kind, item.name, item, source)
            for kind in _KINDS
            for items in getattr(manager.hook, f"devloop_{kind}")()
            for item in items
        ]
        for role in (each.name for each in found if each.kind == "roles" and each.name not in BUILDING_ROLES):
            known = f"the roles are {', '.join(BUILDING_ROLES)}, and reviewers have the hook devloop_reviewers"
            raise ValueError(f"no role {role!r} is ever called; {known}")
        for name in (each.name for each in found if each.kind == "reviewers"):
            if name in (*BUILDING_ROLES, *_RESERVED) or not _REVIEWERS_NAME.fullmatch(name):
                raise ValueError(f"a reviewer can't be named {name!r}; choose a name such as 'security-reviewer'")
    return found


def _refuse_rivals(installed: Sequence[Registration]) -> None:
    """Refuses two installed plugins that register one name, since entry points come in no fixed order."""
    first: dict[tuple[str, str], Registration] = {}
    for each in installed:
        if (other := first.setdefault((each.kind, each.name), each)) is not each:
            raise UsageError(
                f"The plugins {other.source} and {each.source} both register {each.name!r} "
                f"in devloop_{each.kind}. Uninstall one."
            )


@contextmanager
def _blamed_on(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"The plugin {source} can't be loaded ({cause}). Mend it or uninstall it.") from error
