"""Stands in for installs, test runs and most of git's processes, which would take nearly all of a small build's time.

Only the recipes of an `InProcessStack` are affected. Commits are real, and git can read them.
"""

import hashlib
import os
import sys
import tempfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from difflib import unified_diff
from pathlib import Path
from typing import Any, cast

from lxml import etree

from devloop import api
from devloop.engine.services import Services
from devloop.environments.environments import Environments
from devloop.product.objects import Match, ObjectStore
from devloop.product.plumbing import EMPTY_TREE
from devloop.product.submodules import WholeTree
from devloop.records.change.patch import EXECUTABLE, FOLDER, REGULAR, Changes, File, Patch
from devloop.records.proof.checks import CheckJob, CheckResult, RootResult
from devloop.records.proof.recipe import Recipe
from devloop.sandbox.bubblewrap import Bubblewrap
from devloop.sandbox.isolation import WORK, Mounts
from devloop.sandbox.workspace import MountedWorkspace
from devloop.store import files


@dataclass(frozen=True)
class Result:
    """Says how one test ended."""

    test: str
    file: str
    failure: str | None = None  # such as `AssertionError: why`


class InProcessStack(ABC):
    """Is a stack whose tests are run by a function."""

    name: str

    @property
    def environment(self) -> api.Environment:
        """Returns the recipe that its scaffold must give."""
        return api.Environment(test=f"in-process {self.name} $JUNIT_XML $TEST_FILES", tests=["/tests/"])

    @abstractmethod
    def run_tests(self, tree: api.Tree) -> Iterator[Result]: ...


def with_in_process_runs(services: Services, folder: Path) -> Services:
    """Returns services that run the recipes of each `InProcessStack` among the plugins, if there is one."""
    stacks = [stack for stack in services.plugins.stacks.values() if isinstance(stack, InProcessStack)]
    if not stacks:
        return services
    environments = _Environments(services.environments, {stack.environment.test: stack for stack in stacks}, folder)
    return replace(services, environments=cast(Environments, environments), object_store=LooseObjectStore)


@dataclass
class _Environments:
    real: Environments
    stacks: Mapping[str, InProcessStack]  # by their test commands
    cache_dir: Path  # a test's own, since a stand-in may judge one commit differently in another

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    async def machine(self) -> api.Machine:
        return api.Machine(pythons=[f"{sys.version_info.major}.{sys.version_info.minor}"])

    async def require_browser(self) -> None:
        """Does nothing, since a stand-in's scaffold is tested in no browser."""

    async def run(self, store: ObjectStore, job: CheckJob) -> CheckResult:
        environment = job.recipe.environments[0]
        if (stack := self.stacks.get(environment.test)) is None:
            return await self.real.run(store, job)
        tree = {environment.relative(path): text for path, text in (await store.contents(job.commit)).items()}
        only = set(map(environment.relative, job.only))
        results = stack.run_tests({path: text for path, text in tree.items() if path})
        chosen = [result for result in results if not only or result.file in only]
        ended = api.CommandResult(exit_code=int(any(result.failure for result in chosen)), output="")
        # A run that seems slow is repeated least often.
        return CheckResult(roots=[RootResult(root=environment.label, test=ended, junit=_junit(chosen), seconds=60)])

    @asynccontextmanager
    async def workspace(
        self, store: ObjectStore, recipe: Recipe, *, base: str, commit: str, home: Path
    ) -> AsyncIterator[tuple[api.Workspace, Any]]:
        if recipe.environments[0].test not in self.stacks:
            async with self.real.workspace(store, recipe, base=base, commit=commit, home=home) as opened:
                yield opened
            return
        draft = Draft(store, commit, home / commit, home / commit / recipe.environments[0].root)
        if not draft.folder.exists():
            tree = await store.contents(commit)
            for earlier in home.glob("?" * len(commit)):
                old = await store.contents(earlier.name)
                tree |= {path: text for path, text in files.read_folder(earlier).items() if old.get(path) != text}
                files.remove(earlier)
            home.mkdir(parents=True, exist_ok=True)
            whole = Path(tempfile.mkdtemp(dir=home))
            for path, content in tree.items():
                (whole / path).parent.mkdir(parents=True, exist_ok=True)
                (whole / path).write_bytes(content)
            whole.rename(draft.folder)
        yield Workspace(draft), draft


@dataclass
class Draft:
    """Stands for an agent's checkout. It ignores no file, and its own files win when the head moves."""

    store: ObjectStore
    commit: str
    folder: Path
    root: Path  # of the software
    conflicts: Sequence[str] = ()

    async def patch(self) -> Changes:
        old, new = await self.store.contents(self.commit), files.read_folder(self.folder)
        patch = await self.store.add_files({path: text for path, text in new.items() if old.get(path) != text})
        return Changes(patch=patch.but(removed=sorted(old.keys() - new.keys())), left_out=[])

    async def keep(self, paths: Collection[str]) -> None:
        """Does nothing, since nothing is left out."""


class Workspace(MountedWorkspace):
    """Has a real shell for a scripted model, and the draft's folder for a role that writes there directly."""

    def __init__(self, draft: Draft) -> None:
        super().__init__(Bubblewrap(), lambda: Mounts({WORK: draft.folder}))
        self.root = draft.root


def _junit(results: Sequence[Result]) -> bytes:
    suite = etree.Element("testsuite")
    for result in results:
        group, _, name = result.test.rpartition("::")
        case = etree.SubElement(suite, "testcase", classname=group, name=name, file=result.file)
        if result.failure:
            etree.SubElement(case, "failure", message=result.failure).text = result.failure
    return etree.tostring(suite)


@dataclass
class _Files:
    contents: api.Tree
    paths: Sequence[str] = field(init=False)

    def __post_init__(self) -> None:
        self.paths = sorted(self.contents)

    async def read(self, path: str) -> bytes | None:
        return self.contents.get(path)


class LooseObjectStore(ObjectStore):
    """Writes loose objects itself, and answers for the commits that it wrote. All else is left to git."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._blobs: dict[str, bytes] = {}
        self._commits: dict[str, tuple[str, dict[str, File]]] = {EMPTY_TREE: (EMPTY_TREE, {})}  # with their trees

    async def add_blob(self, content: bytes) -> str:
        await self._create()
        self._blobs[blob := self._write("blob", content)] = content
        return blob

    async def add_files(self, contents: api.Tree) -> Patch:
        modes = {path: EXECUTABLE if text.startswith(b"#!") else REGULAR for path, text in contents.items()}
        return Patch(written={p: File(blob=await self.add_blob(text), mode=modes[p]) for p, text in contents.items()})

    async def commit(
        self, parent: str | None, patch: Patch, message: str, author: str, *, when: datetime | None = None
    ) -> str:
        if (parent or EMPTY_TREE) not in self._commits or not all(map(self._load, patch.written.values())):
            return await super().commit(parent, patch, message, author, when=when)
        kept = {
            path: file for path, file in self._commits[parent or EMPTY_TREE][1].items() if path not in patch.removed
        }
        tree, time = self._write_tree(kept | patch.written), f"{int((when or datetime.now(UTC)).timestamp())} +0000"
        who = author if "<" in author else f"{author} <{author}@devloop.invalid>"
        people = [f"author {who} {time}", f"committer DevLoop <devloop@devloop.invalid> {time}"]
        lines = [f"tree {tree}", *([f"parent {parent}"] if parent else []), *people, "", message.rstrip("\n"), ""]
        self._commits[commit := self._write("commit", "\n".join(lines).encode())] = tree, kept | patch.written
        return commit

    async def tree(self, commit: str) -> str:
        return self._commits[commit][0] if commit in self._commits else await super().tree(commit)

    async def whole_tree(self, commit: str) -> WholeTree:
        if commit not in self._commits:
            return await super().whole_tree(commit)
        return WholeTree(self._commits[commit][0], [], is_complete=True)

    async def files(self, commit: str) -> api.Files:
        if commit not in self._commits:
            return await super().files(commit)
        return _Files({path: self._blobs[file.blob] for path, file in self._commits[commit][1].items()})

    async def diff(self, old: str, new: str) -> Patch:
        if not {old, new} <= self._commits.keys():
            return await super().diff(old, new)
        before, after = self._commits[old][1], self._commits[new][1]
        written = {path: after[path] for path in sorted(after) if before.get(path) != after[path]}
        return Patch(written=written, removed=sorted(before.keys() - after.keys()))

    async def diff_text(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        if not (paths and {old, new} <= self._commits.keys()):
            return await super().diff_text(old, new, paths)

        def lines(commit: str, path: str) -> list[str]:
            file = self._commits[commit][1].get(path)
            return self._blobs[file.blob].decode(errors="replace").splitlines() if file else []

        diffs = (unified_diff(lines(old, p), lines(new, p), f"a/{p}", f"b/{p}", lineterm="") for p in paths)
        return "".join(f"{line}\n" for diff in diffs for line in diff)

    async def search(self, commit: str, pattern: str, **options: Any) -> list[Match]:
        is_for_markers = commit in self._commits and pattern.startswith("^(<{7}")
        if is_for_markers and not any(b"<" * 7 in text or b">" * 7 in text for text in self._blobs.values()):
            return []
        return await super().search(commit, pattern, **options)

    async def keep(self, ref: str, commit: str) -> None:
        files.replace(self.path / "refs/kept" / ref, f"{commit}\n".encode(), verbatim=True)

    def _load(self, file: File) -> bool:
        """Reads a blob that git wrote, and says whether its content is known now."""
        if file.blob not in self._blobs and (path := self.path / "objects" / file.blob[:2] / file.blob[2:]).exists():
            self._blobs[file.blob] = zlib.decompress(path.read_bytes()).partition(b"\0")[2]
        return file.blob in self._blobs and file.mode in (REGULAR, EXECUTABLE)

    def _write_tree(self, entries: Mapping[str, File]) -> str:
        lines, folders = {}, dict[str, dict[str, File]]()
        for path, file in entries.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = file
            else:
                lines[os.fsencode(name)] = file.mode, name, file.blob
        for name, inner in folders.items():  # git sorts a folder as if its name ended with a slash
            lines[os.fsencode(f"{name}/")] = FOLDER.lstrip("0"), name, self._write_tree(inner)
        ordered = (lines[key] for key in sorted(lines))
        return self._write("tree", b"".join(os.fsencode(f"{m} {n}\0") + bytes.fromhex(i) for m, n, i in ordered))

    def _write(self, kind: str, content: bytes) -> str:
        whole = f"{kind} {len(content)}\0".encode() + content
        name = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        if not (path := self.path / "objects" / name[:2] / name[2:]).exists():
            files.replace(path, zlib.compress(whole, 1), verbatim=True)
        return name
