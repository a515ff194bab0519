"""Converts between npm's lock file and pins.

A pin is `name@version`, a space, and its entry as JSON, with no address.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from devloop.api import Packages, Rejected, Tree
from devloop_plugins.stacks.node.interpreter import OLDEST, numbers
from devloop_plugins.stacks.shared.runtime import as_json
from devloop_plugins.stacks.shared.units import NODE

_NEEDS = ("dependencies", "optionalDependencies", "peerDependencies")
_KEPT = (
    *("name", "version", "integrity", *_NEEDS, "peerDependenciesMeta", "bundleDependencies", "inBundle"),
    *("dev", "optional", "devOptional", "peer", "engines", "os", "cpu", "libc", "bin"),
)
_ALIAS = re.compile(r"^npm:(@[^/@]+/)?[^/@]+(@|$)")
_ELSEWHERE = re.compile(r"(?i)[:/\\]|^\.|\.(tgz|tar|gz)$")


def pinned(lock: Mapping[str, Any]) -> Packages:
    """Reads the pins in a lock file.

    Raises Rejected for a package that needs its install script, or anything from outside the registry.
    """
    entries = dict(lock["packages"])
    root = entries.pop("")
    direct = {f"node_modules/{name}" for name in (*root.get("dependencies", ()), *root.get("devDependencies", ()))}
    pins: dict[bool, list[str]] = {False: [], True: []}
    for path, entry in sorted(entries.items()):
        name = path.rpartition("node_modules/")[2]
        _check(name, entry)
        details = {"path": path, "direct": path in direct, **{key: entry[key] for key in _KEPT if key in entry}}
        pins[bool(entry.get("dev"))].append(f"{name}@{entry.get('version')} {json.dumps(details)}")
    return Packages(stack=NODE, pins=pins[False], test_pins=pins[True])


def project_files(pins: Sequence[str]) -> Tree:
    """Returns `package.json` and its lock file, from which `npm ci` installs exactly these pins."""
    root: dict[str, Any] = {"name": "release", "dependencies": {}, "devDependencies": {}}
    entries = {}
    for entry in map(_details, pins):
        entries[path := entry.pop("path")] = entry
        if entry.pop("direct"):
            group = "devDependencies" if entry.get("dev") else "dependencies"
            root[group][path.removeprefix("node_modules/")] = entry["version"]
    lock = {"name": root["name"], "lockfileVersion": 3, "requires": True, "packages": {"": root, **entries}}
    return {"package.json": as_json({**root, "private": True}), "package-lock.json": as_json(lock)}


def oldest_node(pins: Sequence[str]) -> str:
    """Returns the oldest Node.js that neither the runtime nor the `engines` of a package rules out."""
    floors = [OLDEST]
    for engines in (_details(pin).get("engines") for pin in pins):
        if isinstance(engines, dict) and (floor := re.match(r"[>=^~v ]*(\d+(\.\d+)?)", str(engines.get("node")))):
            floors.append(floor[1])
    return max(floors, key=numbers)


def _details(pin: str) -> dict[str, Any]:
    return dict(json.loads(pin.partition(" ")[2]))


def _check(name: str, entry: Mapping[str, Any]) -> None:
    if entry.get("hasInstallScript") and not entry.get("optional"):
        raise Rejected(f"The package {name} needs an install script, and those are never run. Choose plain JavaScript.")
    for need, wanted in (item for group in _NEEDS for item in entry.get(group, {}).items()):
        if _ELSEWHERE.search(_ALIAS.sub("", wanted)):
            raise Rejected(f"The package {name} takes {need} from outside the registry. Choose another.")
