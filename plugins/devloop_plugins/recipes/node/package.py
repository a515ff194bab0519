"""Reads a folder with a `package.json`: what it declares, which files are its tests, and what they import."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pathspec import GitIgnoreSpec

SOURCE = re.compile(r"\.([cm]?[jt]sx?|vue|svelte|coffee)$")

# A recipe's default patterns cover the first of these, and not the second.
_USUAL_TESTS = (
    *("test/", "tests/", "__tests__/", "__snapshots__/", "__mocks__/", "__fixtures__/"),
    *("*.test.*", "*.spec.*", "*_test.*", "*.test-d.ts", "test.js", "test.[cm]js"),
)
_OTHER_TESTS = ("/spec/", "/specs/", "__test__/", "*-test.*", "*.tests.*", "/test.ts", "/tests.js", "/test-*.js")
_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")


def read_manifest(text: str) -> dict[str, Any]:
    """Parses a `package.json`. One that is broken declares nothing."""
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


@dataclass(frozen=True)
class Package:
    """Describes one package. Its paths are as they are seen from `root`."""

    root: str
    manifest: Mapping[str, Any]
    paths: Sequence[str] = ()
    texts: Mapping[str, str] = field(default_factory=dict)  # of the files that have been read

    def table(self, name: str) -> dict[str, str]:
        """Returns one of the manifest's tables of text, such as `scripts`."""
        table = self.manifest.get(name)
        return {key: text for key, text in table.items() if isinstance(text, str)} if isinstance(table, dict) else {}

    @cached_property
    def scripts(self) -> dict[str, str]:
        return self.table("scripts")

    @cached_property
    def dependencies(self) -> dict[str, str]:
        return self.table("dependencies") | self.table("devDependencies")

    def is_older(self, dependency: str, major: int) -> bool:
        """Tells whether the declared range keeps a dependency below a major version."""
        declared = re.fullmatch(r"[\^~=v ]*(\d+)[\w.*-]*", self.dependencies.get(dependency, ""))
        return declared is not None and int(declared[1]) < major

    @cached_property
    def test_files(self) -> list[str]:
        """Returns the test files that hold code."""
        return list(GitIgnoreSpec.from_lines([*_USUAL_TESTS, *_OTHER_TESTS]).match_files(self.sources))

    @cached_property
    def sources(self) -> list[str]:
        return list(filter(SOURCE.search, self.paths))

    @property
    def takes_chromium(self) -> bool:
        """Tells whether Playwright's settings read the variable that names the machine's browser."""
        return any("CHROMIUM_PATH" in text for path, text in self.texts.items() if path.startswith("playwright.config"))

    def may_bail(self, runner: str) -> bool:
        """Tells whether a runner's settings may stop it at a failure, which would hide the tests after that."""
        files = (text for path, text in self.texts.items() if re.search(rf"({runner}|vite)(\.config|rc|\.opts)", path))
        return any("bail" in text for text in (*files, str(self.manifest.get(runner))))

    def test_patterns(self) -> list[str]:
        """Returns a recipe's `tests`, which is empty where the default will do."""
        unusual = list(GitIgnoreSpec.from_lines(_USUAL_TESTS).match_files(self.test_files, negate=True))
        needed = _matching(_OTHER_TESTS, unusual)
        return [*_matching(_USUAL_TESTS, self.paths), *needed] if needed else []

    @cached_property
    def imports_of_tests(self) -> set[str]:
        """Returns what the tests import. The package's own files are given as `./path`, and its root as `.`."""
        found = ((path, name) for path in self.test_files for name in _IMPORT.findall(self.texts.get(path, "")))
        return {_from_root(path, name) if name.startswith(".") else name for path, name in found}

    def needs_build(self) -> bool:
        """Tells whether the tests import compiled output, by its path or through the package's entry points."""
        imported = self.imports_of_tests
        is_self = any(name == "." or f"{name}/".startswith(f"{self.manifest.get('name')}/") for name in imported)
        files = (name for name in imported if name.startswith("./"))
        return any(map(self._is_compiled, files)) or (is_self and self.is_compiled())

    def is_compiled(self) -> bool:
        """Tells whether importing the package by its name leads to compiled output."""
        entries = _texts_in([self.manifest.get("main"), self.manifest.get("exports")])
        return any(self._is_compiled(entry) for entry in entries if not entry.endswith((".json", ".d.ts", ".d.cts")))

    def _is_compiled(self, path: str) -> bool:
        """Says whether a path is compiled output, by its first folder. Such output may be committed."""
        first = posixpath.splitext(posixpath.normpath(path).partition("/")[0])[0]
        tops = {posixpath.splitext(each.partition("/")[0])[0] for each in self.paths}
        is_output = first in ("dist", "build", "out") or (first in ("lib", "cjs", "esm") and "src" in tops)
        return is_output or (first not in tops and first not in ("node_modules", ".", "..") and "*" not in first)


def _matching(patterns: Sequence[str], paths: Sequence[str]) -> list[str]:
    """Returns the patterns that are in use, and the one that a new test is likeliest to follow."""
    return [each for each in patterns if each == "*.test.*" or any(GitIgnoreSpec.from_lines([each]).match_files(paths))]


def _from_root(importer: str, name: str) -> str:
    path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), name))
    return path if path.partition("/")[0] in (".", "..") else f"./{path}"


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)
