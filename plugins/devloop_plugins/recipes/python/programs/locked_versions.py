"""`locked-versions LOCK` prints the versions in a lock of uv, Poetry, PDM, Pipenv or pip, as constraints.

Constraints let packages come from the operator's index, and let a change add a package that the lock doesn't have yet.
"""

import json
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_NOT_FROM_AN_INDEX = {"git", "path", "url", "directory", "editable", "virtual", "vcs", "archive", "file"}


def constraints(name: str, text: str) -> Iterator[str]:
    """Yields a line for each locked version. Several versions of a package need markers that tell them apart."""
    if name.endswith("Pipfile.lock"):
        lock = json.loads(text)
        entries = {**lock.get("develop", {}), **lock.get("default", {})}
        packages = [{**entry, "name": name} for name, entry in entries.items()]
    else:
        lock = tomllib.loads(text)
        packages = lock.get("package", lock.get("packages", []))
    packages = [each for each in packages if "version" in each and _is_from_an_index(each)]
    versions = Counter(name for name, _ in {(each["name"], each["version"]) for each in packages})
    rivals = Counter((each["name"], _marker(each)) for each in packages)
    for package in packages:
        line, marker = f"{package['name']}=={package['version'].lstrip('=')}", _marker(package)
        if versions[package["name"]] == 1:
            yield line
        elif marker and "extra" not in marker and rivals[package["name"], marker] == 1:
            yield f"{line}; {marker}"


def _is_from_an_index(package: dict[str, Any]) -> bool:
    source = package.get("source", {})
    kinds = {source["type"]} if "type" in source else {*source, *package}
    return not kinds & _NOT_FROM_AN_INDEX


def _marker(package: dict[str, Any]) -> str:
    markers = package.get("resolution-markers") or package.get("markers") or package.get("marker") or []
    if isinstance(markers, dict):  # Poetry's, by group
        markers = list(markers.values())
    return markers if isinstance(markers, str) else " or ".join(f"({each})" for each in markers)


if __name__ == "__main__":
    print(*constraints(sys.argv[1], Path(sys.argv[1]).read_text("utf-8-sig")), sep="\n")
