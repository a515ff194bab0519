"""Proposes environments for Go: each module that has tests is a root, and `go test -json` reports on it."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from devloop.api import Environment, EnvironmentFault, Files, Machine, Tree
from devloop_plugins.recipes.jobs import servers
from devloop_plugins.recipes.roots import find_roots, paths_under, read_ci, read_texts

_PACKAGES_PROGRAM = b"""#!/bin/sh
# Prints the packages of some test files. Any other file, such as test data, may matter to every package.
for file in "${@:-all}"; do
  case /$file in */testdata/*) ;; *_test.go) [ -f "$file" ] && continue ;; esac
  exec echo ./...
done
dirname "$@" | sort -u | sed 's|^|./|'
"""
TEST = "go test -json -count=1 $(go-packages $TEST_FILES) > $JUNIT_XML"
VET = "go vet ./..."
# This fills the build cache and runs nothing. A package that does not compile is for the baseline to report.
_WARM = f"{{ go test -exec=true ./... && {VET} || true; }}"
INSTALL = f"go mod download && {_WARM}"
_RUNS_TESTS = re.compile(r"\b(go|make|task) test|gotestsum")
_IGNORED = re.compile(r"(^|/)(testdata/|vendor/|[_.])")  # by `./...`


class GoRule:
    name = "go"
    sources = ("*.go", "go.*")

    @property
    def programs(self) -> Tree:
        return {"go-packages": _PACKAGES_PROGRAM}

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment]:
        manifests = [path for path in files.paths if path.rpartition("/")[2] in ("go.mod", "go.work")]
        if not manifests:
            return []
        texts, top = await read_texts(files, ".", manifests), await read_ci(files)
        environments = []
        for each in propose(files.paths, texts, machine.go):
            required = texts[posixpath.normpath(f"{each.root}/go.mod")].split()
            environments.append(servers(top.at(each.root), required, _RUNS_TESTS).added_to(each))
        return environments


def propose(paths: Sequence[str], manifests: Mapping[str, str], go: str | None) -> list[Environment]:
    """Returns an environment for each module that has tests. Raises EnvironmentFault if `go` is missing or too old."""
    environments = []
    for root in find_roots(manifests, ["go.mod"]):
        own = paths_under(paths, root)
        if _IGNORED.search(f"{root}/".removeprefix("./")) or not _has_tests(own):
            continue
        work = _nearest_workspace(root, manifests)
        is_used = work is not None and root in _used(work, manifests[work])
        for path in (posixpath.normpath(f"{root}/go.mod"), *([work] if work and is_used else [])):
            _require_version(path, manifests[path], go)
        vendor = f"{posixpath.dirname(work) or '.' if work and is_used else root}/vendor/modules.txt"
        install = _WARM if posixpath.normpath(vendor) in paths else INSTALL
        # Go refuses a module that lies in a workspace and is not a part of it.
        first = "export GOWORK=off; " if work and not is_used else ""
        environments.append(Environment(root=root, install=first + install, test=first + TEST, checks=[first + VET]))
    return environments


def _has_tests(paths: Sequence[str]) -> bool:
    inner = tuple(path.removesuffix("go.mod") for path in paths if path.endswith("/go.mod"))
    return any(path.endswith("_test.go") and not path.startswith(inner) and not _IGNORED.search(path) for path in paths)


def _nearest_workspace(root: str, manifests: Mapping[str, str]) -> str | None:
    above = (
        path for path in manifests if path.endswith("go.work") and f"{root}/".startswith(path.removesuffix("go.work"))
    )
    return max(above, key=len, default=None)


def _used(path: str, text: str) -> set[str]:
    """Returns the roots of the modules that a `go.work` names."""
    lists = re.findall(r"^\s*use\b\s*(\([^)]*\)|.+)", re.sub(r"//.*", "", text), re.MULTILINE)
    names = (name for each in lists for name in re.findall(r'[^\s()"`]+', each))
    return {posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in names}


def _require_version(path: str, text: str, go: str | None) -> None:
    if go is None:
        raise EnvironmentFault("This machine has no `go`. Its operator can install it with `apt install golang-go`.")
    wanted = re.search(r"^\s*go\s+(\d[\w.]*)", text, re.MULTILINE)
    if wanted and _version(go) and _version(wanted[1]) > _version(go):
        raise EnvironmentFault(
            f"{path} asks for Go {wanted[1]}, and this machine has {go}. "
            "Its operator can put a newer `go` first on DevLoop's PATH."
        )


def _version(text: str) -> tuple[int, ...]:
    """Reads `1.21`, `1.21.0` and `1.21rc1` alike, and a development build as nothing."""
    found = re.match(r"(\d+)\.(\d+)\.?(\d*)", text)
    return tuple(int(number or 0) for number in found.groups()) if found else ()
