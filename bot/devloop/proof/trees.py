"""Splits a change into tests and code, and makes the commit for each kind of run."""

import asyncio
import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from pathspec import GitIgnoreSpec

from devloop.api import Files
from devloop.product.objects import ObjectStore
from devloop.proof.evidence import CANARY, Change, Run
from devloop.proof.mutations import MAX_MUTANTS, SOURCE, Mutant, added_lines, mutants, mutated
from devloop.proof.narrowing import changed_functions, is_of_pytest
from devloop.proof.plan import TEST_MODULE
from devloop.records.change.patch import EXECUTABLE, REGULAR, File, Patch
from devloop.records.errors import Rejected
from devloop.records.proof.reports import Baseline

_RUNNER_SETTINGS = GitIgnoreSpec.from_lines(
    [
        *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "sitecustomize.py", "*.pth"),
        *("/pytest.py", "/pytest/", "/_pytest/", "noxfile.py"),
        *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*"),
        *(".mocharc.*", "mocha.opts", ".taprc"),
    ]
)
# These shape a run too, but the code may well need their edits.
_OTHER_SETTINGS = GitIgnoreSpec.from_lines(
    [
        *(
            "/.github/devloop.y*ml",
            "Makefile",
            "/test",
            "!/test/",
            ".coveragerc",
            "ruff.toml",
            ".ruff.toml",
            "mypy.ini",
        ),
        *("vite.config.*", "tsconfig*.json", "babel.config.*", ".babelrc*", "eslint.config.*", ".eslintrc*"),
    ]
)
_HOOK = re.compile(r"def pytest_(runtest|pyfunc|report|session|unconfigure)|_pytest\b")
_RUNS_PYTEST = re.compile(r"""["']pytest\b|-m pytest|pytest\.main""")
# In files that the change leaves alone only a command line counts, since many others name pytest as a package.
_STARTS_PYTEST = r"""["']-m["'],\s*["']pytest["']|(run|Popen|call|output)\(\[?["']pytest\b"""
_CANARY_TEST = b"""import unittest


class TestCanary(unittest.TestCase):
    def test_devloop_canary(self):
        self.fail("This test must fail.")
"""
_MAX_SOURCES = 40
_MAX_USED_MUTANTS = 6
_MAX_SOURCE_BYTES = 300_000
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # so that the same tree is always the same commit


@dataclass(frozen=True)
class Trees:
    """Makes commits from a base and the parts of one change."""

    store: ObjectStore
    base: str
    head: str
    patch: Patch
    change: Change
    sources: Mapping[str, tuple[str, str]]
    mutants: list[Mutant]
    tests_run_pytest: bool  # that would inherit our options, and might fail or pass for them

    @classmethod
    async def between(
        cls,
        store: ObjectStore,
        baseline: Baseline,
        head: str,
        *,
        among: Collection[str] | None = None,
        also: Sequence[str] = (),
        used: Sequence[str] = (),
    ) -> Self:
        """Reads the change from the baseline's commit to `head`, and splits it by the baseline's recipe.

        Mutants are of the added lines, in the files that `among` names if it is given, and of any line in `also`. A few
        more are of the files in `used`.
        """
        base, recipe = baseline.commit, baseline.recipe
        patch, old, new = await asyncio.gather(store.diff(base, head), store.files(base), store.files(head))
        tests = [path for path in patch.paths if recipe.is_test(path)]
        code = [path for path in patch.paths if not recipe.is_test(path)]
        of_runner = list(_RUNNER_SETTINGS.match_files(patch.paths))
        commands = {word.removeprefix("./") for each in recipe.environments for word in each.test.split()}
        settings = [
            path
            for path in patch.paths
            if path in of_runner or path in commands or recipe.is_manifest(path) or _OTHER_SETTINGS.match_file(path)
        ]
        # A Tester's conftest.py is there to give fixtures. It is suspect only if it reaches into the runner.
        hooks = [path for path in of_runner if path in code or _adds_hook(*await _texts(path, old, new))]
        written = (path for path in code if path in patch.written and patch.written[path].mode in (REGULAR, EXECUTABLE))
        chosen = (path for path in (*written, *also) if among is None or path in among)
        spoilable = [path for path in dict.fromkeys(chosen) if SOURCE.search(path) and path not in settings]
        sources = {path: await _texts(path, old, new) for path in spoilable[:_MAX_SOURCES]}
        spoiled = await asyncio.to_thread(mutants, sources)
        if whole := {path: ("", text) for path, (_, text) in sources.items() if path in also}:
            wider = await asyncio.to_thread(mutants, whole)
            spoiled = list(dict.fromkeys([*spoiled[: MAX_MUTANTS // 2], *wider, *spoiled]))[:MAX_MUTANTS]
        theirs = {
            path: ("", (await _texts(path, old, new))[1]) for path in [*filter(SOURCE.search, used)][:_MAX_SOURCES]
        }
        of_used = (await asyncio.to_thread(mutants, theirs))[:_MAX_USED_MUTANTS] if theirs else []
        texts = [await _texts(path, old, new) for path in tests if path.endswith(".py")]
        is_nested = any(_RUNS_PYTEST.search(text) for _, text in texts)
        if not is_nested and is_of_pytest(baseline.report):
            is_nested = await _starts_pytest(store, head)
        edited = sorted(set(tests).intersection(old.paths))
        change = Change(
            tests,
            code,
            edited,
            set(patch.removed),
            settings,
            hooks,
            len(spoiled),
            uncovered=recipe.uncovered(patch.paths),
            used_mutants=len(of_used),
        )
        return cls(store, base, head, patch, change, theirs | sources, [*spoiled, *of_used], is_nested)

    async def commit_for(self, run: Run) -> tuple[str, list[str]]:
        """Returns the commit of a run, and the test files to run there."""
        only = list(run.only)
        match run.tree:
            case "base":
                return self.base, only
            case "after" | "unspoiled":
                return self.head, only
            case "before":
                return await self.part(self.change.tests), only
            case "old_tests":
                return await self.part(self.change.code), only
            case "old_settings":
                return await self.part(set(self.patch.paths) - set(self.change.runner_settings)), only
            case "mutant":
                texts = mutated(self.mutants[run.mutant], self.sources)
                return await self._with(self.head, {path: os.fsencode(text) for path, text in texts.items()}), only
            case "canary" | "base_canary":
                neighbour = next(path for path in only if path.endswith(".py"))
                # The name suits both of the usual patterns, and comes last in case the first failure ends the run.
                canary = posixpath.join(posixpath.dirname(neighbour), f"test_zz_{CANARY}_test.py")
                parent = self.head if run.tree == "canary" else self.base
                return await self._with(parent, {canary: _CANARY_TEST}), [*only, canary]

    async def part(self, paths: Collection[str]) -> str:
        """Returns a commit of the base with these paths as the change leaves them."""
        chosen = set(paths)
        written = {path: file for path, file in self.patch.written.items() if path in chosen}
        return await commit_of(
            self.store, self.base, Patch(written=written, removed=sorted(chosen.difference(written)))
        )

    async def _with(self, parent: str, contents: Mapping[str, bytes]) -> str:
        written = {}
        for path, content in contents.items():
            mode = self.patch.written[path].mode if path in self.patch.written else REGULAR
            written[path] = File(blob=await self.store.add_blob(content), mode=mode)
        return await commit_of(self.store, parent, Patch(written=written))


async def commit_of(store: ObjectStore, parent: str, patch: Patch) -> str:
    """Commits a tree that is only run. No branch leads to it."""
    return await store.commit(parent, patch, "A tree to test", "devloop", when=_ANY_TIME)


async def helper_is_rewritten(store: ObjectStore, old: str, new: str, test_files: Sequence[str]) -> bool:
    """Tells whether a line was changed or removed in code that tests share, which may weaken any of them."""
    before, after = await store.files(old), await store.files(new)
    for path in test_files:
        if SOURCE.search(path) and not TEST_MODULE.search(path):
            was, now = await _texts(path, before, after)
            if was and added_lines(now, was):
                return True
    return False


async def edited_functions(
    store: ObjectStore, old: str, new: str, paths: Sequence[str], tests: Collection[str], *, may_import: bool = False
) -> set[str] | None:
    """Returns the test functions that differ between two commits, or None if these files differ in any other way.

    `tests` are ids from the old files, each of which must be named after its function.
    """
    if not all(path.endswith(".py") and TEST_MODULE.search(path) for path in paths):
        return None
    before, after = await store.files(old), await store.files(new)
    texts = [await _texts(path, before, after) for path in paths]
    return await asyncio.to_thread(changed_functions, texts, tests, may_import=may_import)


async def _starts_pytest(store: ObjectStore, commit: str) -> bool:
    """Tells whether a helper or the code itself may start pytest. It may if the search fails."""
    try:
        return bool(await store.search(commit, _STARTS_PYTEST, paths=["*.py", ":!*noxfile.py"], limit=1))
    except Rejected:
        return True


async def _texts(path: str, old: Files, new: Files) -> tuple[str, str]:
    """Returns a file's text on both sides, or nothing if it is too large to have been written by hand."""
    try:
        before, after = (content or b"" for content in await asyncio.gather(old.read(path), new.read(path)))
    except Rejected:
        return "", ""
    return ("", "") if max(len(before), len(after)) > _MAX_SOURCE_BYTES else (os.fsdecode(before), os.fsdecode(after))


def _adds_hook(old: str, new: str) -> bool:
    lines = new.split("\n")
    return any(_HOOK.search(lines[index]) for index in added_lines(old, new))
