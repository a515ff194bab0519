"""Finding plugins, and what they register."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pluggy

from devloop.api import Backend, Cleanup, Command, Hooks, Listener, Role, Stack, TriagePolicy


@dataclass(frozen=True)
class Plugins:
    roles: Mapping[str, Role[Any]]
    backends: Mapping[str, Backend]
    stacks: Mapping[str, Stack]
    triage_policies: Mapping[str, TriagePolicy]
    commands: Mapping[str, Command]
    listeners: Mapping[str, Listener]
    cleanups: Mapping[str, Cleanup]


def load_plugins(built_in: Sequence[object], extra: Sequence[object] = ()) -> Plugins:
    """Of two objects with one name the later wins: built-in, then installed, then `extra`."""
    manager = pluggy.PluginManager("devloop")
    manager.add_hookspecs(Hooks)
    for plugin in built_in:
        manager.register(plugin)
    manager.load_setuptools_entrypoints("devloop")
    for plugin in extra:
        manager.register(plugin)
    manager.check_pending()

    def registered(kind: str) -> dict[str, Any]:
        latest_first = getattr(manager.hook, f"devloop_{kind}")()
        return {item.name: item for items in reversed(latest_first) for item in items}

    return Plugins(**{kind: registered(kind) for kind in Plugins.__dataclass_fields__})
