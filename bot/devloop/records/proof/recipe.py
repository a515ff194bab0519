"""Defines the recipe, which says how a repository is installed, tested and started."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Literal

import yaml
from pathspec import GitIgnoreSpec
from pydantic import Field, field_validator

from devloop.records.base import Maybe, Record, Text

ServiceName = Literal["postgres", "redis"]

CONFIG_PATHS = (".github/devloop.yml", ".github/devloop.yaml")
MAX_CONFIG_BYTES = 16_000

USUAL_TESTS = (
    *("test/", "tests/", "__tests__/", "testdata/", "__snapshots__/", "__mocks__/", "__fixtures__/"),
    *("test_*.py", "tests.py", "conftest.py", "*_test.*", "*.test.*", "*.spec.*", "*_spec.*", "test.js"),
    *("test.[cm]js", "*.test-d.ts"),
)
USUAL_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile", ".python-version", "uv.toml"),
    *("*requirements*.txt", "*requirements*.in", "**/requirements/*.txt", "*constraints*.txt", "pylock*.toml"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", ".npmrc", ".yarnrc*"),
    *("go.mod", "go.sum", "go.work", "Cargo.toml", "Gemfile", "composer.json", "pom.xml", "*.lock"),
)


class Suite(Record):
    """Names one set of a repository's tests, and the files that they are about.

    Patterns are written as in a `.gitignore` that lies in `root`.
    """

    root: str = "."
    name: str = ""  # tells it from the others with this root
    sources: list[Text] = Field(default_factory=list)  # its code and tests, where languages share a folder

    @field_validator("root")
    @classmethod
    def _normalise_root(cls, root: str) -> str:
        root = posixpath.normpath(root)
        if root.split("/")[0] in ("", "..") or not root.isprintable():
            raise ValueError("root must be a folder inside the repository, such as backend or packages/api")
        return root

    @property
    def label(self) -> str:
        """Returns its name in a recipe of several: `web`, `web(node)`, or at the top `(node)`."""
        return f"{'' if self.root == '.' else self.root}({self.name})" if self.name else self.root

    def relative(self, path: str) -> str | None:
        """Returns a path of the repository as it is seen from the root, or None if it lies outside."""
        if self.root == ".":
            return path
        return path.removeprefix(f"{self.root}/") if path.startswith(f"{self.root}/") else None

    def is_source(self, path: str) -> bool:
        """Tells whether `sources` names a path of the repository."""
        return self._matches(path, self.sources)

    def omitted(self, reason: str) -> "Omitted":
        """Returns the record that its tests are not run."""
        return Omitted(root=self.root, name=self.name, sources=self.sources, reason=reason)

    def _matches(self, path: str, patterns: Sequence[str]) -> bool:
        relative = self.relative(path)
        return relative is not None and _spec(tuple(patterns)).match_file(relative)


class Omitted(Suite):
    """Names tests that a repository has, and that its recipe does not run."""

    reason: str  # whole sentences

    def __str__(self) -> str:
        where = "at the top" if self.root == "." else f"in {self.root}"
        return f"The {f'{self.name} ' if self.name else ''}tests {where} were not run. {self.reason}"


class Environment(Suite):
    """How one folder of a repository, or one language in it, is installed, tested and started.

    Commands are shell, run in `root`. Patterns are written as in a `.gitignore` that lies in `root`.
    """

    install: str = ""  # the only step with a network
    build: str = ""  # before each run
    test: Text  # writes a report to $JUNIT_XML, and may keep to $TEST_FILES
    checks: list[Text] = Field(default_factory=list)
    tests: list[Text] = Field(default_factory=list)  # the Tester's files; USUAL_TESTS if empty
    manifests: list[Text] = Field(default_factory=list)  # what `install` reads, besides USUAL_MANIFESTS
    services: list[ServiceName] = Field(default_factory=list)
    browser: bool = False  # its tests need Chromium, which they find at $CHROMIUM_PATH
    release: str = ""  # installs the run-time packages alone, in place of `install`
    start: Maybe[str] = None
    before_command: str = ""  # runs in the shell of each case's command. $CASE_DIR is a free path for that case

    def is_test(self, path: str) -> bool:
        """Tells whether a path of the repository is one of this root's test files."""
        return self._matches(path, self.tests or USUAL_TESTS)

    def is_manifest(self, path: str) -> bool:
        """Tells whether a change to a path of the repository calls for installing again.

        The usual manifests count wherever they are, since a root may install its neighbours or use its parent's lock.
        """
        return _spec(USUAL_MANIFESTS).match_file(path) or self._matches(path, self.manifests)


class Recipe(Record):
    """Holds the environments of a repository, where they came from, and the tests that none of them runs."""

    environments: list[Environment] = Field(min_length=1)
    source: Literal["written", "rules", "model"]
    omitted: list[Omitted] = Field(default_factory=list)

    @field_validator("environments")
    @classmethod
    def _refuse_repeated_labels(cls, environments: list[Environment]) -> list[Environment]:
        if len({each.label for each in environments}) < len(environments):
            raise ValueError("two environments have the same root and name")
        return environments

    @property
    def services(self) -> list[ServiceName]:
        return list(dict.fromkeys(name for each in self.environments for name in each.services))

    def prefix(self, label: str) -> str:
        """Returns what goes before the ids of an environment's tests and checks."""
        return f"{label}::" if len(self.environments) > 1 else ""

    def is_test(self, path: str) -> bool:
        """Tells whether a path is a test file of any root. Outside them all, where one may be added, its name tells."""
        if self.source != "written" and not any(each.relative(path) for each in self.environments):
            return _spec(USUAL_TESTS).match_file(path)
        return any(each.is_test(path) for each in self.environments)

    def is_manifest(self, path: str) -> bool:
        """Tells whether a change to a path calls for installing again."""
        return any(each.is_manifest(path) for each in self.environments)

    def test_files(self, environment: Environment, paths: Iterable[str]) -> list[str]:
        """Returns the paths that are this environment's to run, as they are seen from its root."""

        def is_own(path: str) -> bool:
            owners = [each for each in self._owners(path) if isinstance(each, Environment)]
            return environment in ([each for each in owners if each.is_test(path)] or owners)

        return [relative for path in filter(is_own, paths) if (relative := environment.relative(path))]

    def uncovered(self, paths: Iterable[str]) -> list[str]:
        """Returns the paths, other than prose, that belong to tests which are not run."""

        def is_uncovered(path: str) -> bool:
            owners = self._owners(path)
            omitted = [each for each in owners if isinstance(each, Omitted)]
            return any(each.is_source(path) or omitted == owners for each in omitted)

        return [path for path in paths if self.omitted and not path.endswith((".md", ".rst")) and is_uncovered(path)]

    def _owners(self, path: str) -> list[Suite]:
        """Returns the suites with the nearest root, of those whose `sources` name a path, or else of all."""
        around = [each for each in (*self.environments, *self.omitted) if each.relative(path)]
        around = [each for each in around if each.is_source(path) or not each.sources] or around
        nearest = min((len(each.relative(path) or "") for each in around), default=0)
        owners: list[Suite] = [each for each in around if len(each.relative(path) or "") == nearest]
        return [each for each in owners if each.is_source(path)] or owners

    def to_yaml(self) -> str:
        """Returns the block that pins this recipe in `.github/devloop.yml`."""
        blocks = [each.model_dump(exclude_defaults=True) for each in self.environments]
        pinned: Any = blocks[0] if len(blocks) == 1 else blocks
        return yaml.dump({"environment": pinned}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**6)


class _Dumper(yaml.SafeDumper):
    """Writes a command of several lines as a block, as people do."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


@lru_cache(maxsize=256)
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)
