"""Finds recipes, runs them and opens agents' workspaces, all over one cache of installs."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import Protocol

from devloop.api import Files, Machine, RecipeRule, Workspace
from devloop.concurrency import FairShare, finish_in_thread, uninterrupted
from devloop.environments.finding import find_recipes
from devloop.environments.install import install, run_installs
from devloop.environments.installed import ADDITIONS, HOME, RECORD, Installed, holds_for, relocate
from devloop.environments.locks import Lock
from devloop.environments.network.registries import read_registries
from devloop.environments.policy import InstallPolicy
from devloop.environments.releases.client import client_on
from devloop.environments.releases.data import Data
from devloop.environments.releases.playing import play
from devloop.environments.releases.stage import Installation, Stage, for_release
from devloop.environments.running import run_checks
from devloop.environments.services import server_folder, serving
from devloop.environments.shell import RecipeShell
from devloop.environments.toolchains import Toolchains, find_toolchains
from devloop.environments.versions import describe_archive, takes_version_from_tags, version_variables
from devloop.product.checkouts import Checkout, Checkouts, Draft, boot_id
from devloop.product.layers import copy_missing
from devloop.product.memo import Memo
from devloop.product.objects import ObjectStore
from devloop.records.base import digest, tree_digest
from devloop.records.change.patch import Patch
from devloop.records.errors import EnvironmentFault, Rejected
from devloop.records.integration.cases import Playback
from devloop.records.integration.job import PlayJob, Release
from devloop.records.proof.checks import CheckJob, CheckResult, InstallFailed
from devloop.records.proof.recipe import Environment, Recipe
from devloop.sandbox.bubblewrap import Bubblewrap
from devloop.sandbox.folder_cache import FolderCache
from devloop.sandbox.isolation import Isolation, Mounts, NoIsolation, Overlay
from devloop.sandbox.sandbox import SCRATCH_KEPT, job_slots
from devloop.sandbox.scratch import drop_abandoned, remove_folder, scratch_folder
from devloop.sandbox.workspace import MountedWorkspace

ENVIRONMENTS_KEPT = timedelta(days=7)  # after their last use

_REMEMBERED = 256
_OFFLINE = {"UV_OFFLINE": "1", "UV_NO_SYNC": "1", "GOPROXY": "off", "npm_config_offline": "true"}


class Remote(Protocol):
    """Stands for other machines, which run the jobs. Workspaces stay on this one."""

    async def run_checks(self, store: ObjectStore, job: CheckJob) -> CheckResult: ...

    async def play(self, store: ObjectStore, job: PlayJob) -> Playback: ...


@dataclass(frozen=True)
class _Wanted:
    """Describes an environment that is asked for, with all that decides what its install does."""

    store: ObjectStore
    recipe: Recipe
    base: str
    commit: str
    toolchains: Toolchains
    versions: Mapping[str, str]
    source: str  # the commit to install on: the base, unless the other has changed a manifest
    key: str


class Environments:
    """Installs and runs recipes. Its methods raise InstallFailed, and EnvironmentFault if the machine is at fault."""

    def __init__(
        self,
        cache_dir: Path,
        rules: Sequence[RecipeRule] = (),
        *,
        isolated: bool = True,
        policy: InstallPolicy | None = None,
        slots: FairShare | None = None,
        remote: Remote | None = None,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        self.cache_dir = cache_dir
        self.checkouts = Checkouts(cache_dir, overlays=isolated)
        self._folder = cache_dir.resolve() / "environments"
        self._cache = FolderCache(self._folder)
        self._rules = rules
        self._programs = {name: script for rule in rules for name, script in rule.programs.items()}
        self._isolation: Isolation = Bubblewrap() if isolated else NoIsolation()
        self._policy = policy or InstallPolicy()
        self._remote = remote
        self._slots = slots or job_slots()
        self._install_slots = job_slots() if remote else self._slots  # the workers' cores are no help here
        self._environ = environ
        self._toolchains: Toolchains | None = None
        self._recipes = Memo()
        self._manifests: dict[tuple[str, str], tuple[str, bool]] = {}
        self._locks: dict[tuple[Path, str, str], Patch] = {}

    async def candidates(self, store: ObjectStore, commit: str) -> list[Recipe]:
        """Returns the recipes to try, best first. Raises UsageError for a mistake in a written one."""
        tree, machine = (await store.whole_tree(commit)).id, await self.machine()
        find = partial(find_recipes, await store.files(commit), self._rules, machine)
        return list(await self._recipes.once((tree, repr(machine)), find, lambda found: len(repr(found))))

    async def machine(self) -> Machine:
        """Looks for the toolchains afresh, since the operator may have installed what was missing."""
        self._toolchains = None
        return (await self._find_toolchains()).machine

    async def run(self, store: ObjectStore, job: CheckJob) -> CheckResult:
        """Runs a job on a throwaway tree, after installing if need be."""
        if self._remote:
            async with self._slots:
                return await self._remote.run_checks(store, job)
        wanted = await self._want(store, job.recipe, job.base, job.commit)
        async with (
            self._installed(wanted) as folder,
            self._slots,
            self.checkouts.fresh(store, job.commit, base=job.base, additions=folder / ADDITIONS) as checkout,
            self._shell(wanted, folder, checkout) as shell,
        ):
            return await run_checks(shell, job)

    async def play(self, store: ObjectStore, job: PlayJob) -> Playback:
        """Plays cases on a release. One that can't be installed is a result, so this never raises InstallFailed."""
        if self._remote:
            async with self._slots:
                return await self._remote.play(store, job)
        if any(step.is_in_browser for case in job.cases for step in case.steps):
            await self.require_browser()
        return await play(job, partial(self.stage, store, base=job.base))

    @asynccontextmanager
    async def stage(
        self, store: ObjectStore, releases: Sequence[Release], *, base: str | None = None
    ) -> AsyncIterator[Stage]:
        """Installs releases on this machine, each with its run-time packages alone, around one set of empty data."""
        wanted = [
            await self._want(store, for_release(each.recipe), base or each.commit, each.commit) for each in releases
        ]
        servers = list(dict.fromkeys(name for each in releases for name in each.recipe.services))
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            folders = [await enter(self._installed(each)) for each in wanted]
            await enter(self._slots)
            isolation = await enter(self._isolation.joined())
            client = await enter(client_on(isolation, wanted[0].toolchains))
            data = Data(isolation, await enter(scratch_folder()), servers, await enter(serving(servers, isolation)))
            installations, ports = [], count()
            for release, each, folder in zip(releases, wanted, folders, strict=True):
                tree = await enter(
                    self.checkouts.fresh(store, each.commit, base=each.base, additions=folder / ADDITIONS)
                )
                # HOME is a copy: a service and commands run at once, and an overlay takes one writer.
                scratch = await enter(scratch_folder(self._folder))
                await finish_in_thread(_copy_home, folder, scratch / HOME, tree.folder)
                variables = {**_OFFLINE, **each.versions}
                shell = RecipeShell(isolation, each.toolchains, tree, scratch, scratch / HOME, None, variables)
                installations.append(Installation(release, shell, data, client, ports))
                stack.push_async_callback(installations[-1].stop)
            yield Stage(installations, data, client)

    async def require_browser(self) -> None:
        """Raises EnvironmentFault, with the command that installs it, if this machine has no Chromium."""
        if not (await self._find_toolchains()).chromium:
            self._toolchains = None  # the operator may have installed it since
            (await self._find_toolchains()).browser()

    @asynccontextmanager
    async def workspace(
        self, store: ObjectStore, recipe: Recipe, *, base: str, commit: str, home: Path
    ) -> AsyncIterator[tuple[Workspace, Draft]]:
        """Opens the draft of `commit` that is kept in `home`, with a shell on it. Its services end with the block.

        A commit that can't be installed gets the base's environment, so that an agent can mend it.
        """
        wanted = await self._want(store, recipe, base, commit)
        try:
            async with self._installed(wanted):
                pass
        except InstallFailed:
            if commit == base:
                raise
            wanted = await self._want(store, recipe, base, base)
        async with (
            self._installed(wanted) as folder,
            self.checkouts.draft(store, commit, home, base=base, additions=folder / ADDITIONS) as draft,
            self._shell(wanted, folder, draft) as shell,
            serving(recipe.services, shell.isolation) as variables,
        ):
            extra = Mounts({}, env={**variables, "JUNIT_XML": f"{shell.temporary_path}/junit.xml"})
            workspace = MountedWorkspace(shell.isolation, partial(shell.mounts, recipe.environments, extra))
            try:
                yield workspace, draft
            finally:
                await uninterrupted(workspace.wait_until_unused())

    async def update_lock(self, store: ObjectStore, recipe: Recipe, base: str, commit: str, lock: Lock) -> Patch:
        """Returns the patch that brings a commit's lock up to date. The tools are those that the base installed."""
        if (known := self._locks.get(asked := (store.path, commit, lock.path))) is None:
            try:
                known = await self._update_lock(await self._want(store, recipe, base, base), commit, lock)
            except Rejected as error:
                raise InstallFailed(str(error)) from error
            if len(self._locks) >= _REMEMBERED:
                self._locks.clear()
            self._locks[asked] = known
        return known

    async def make_lock(self, store: ObjectStore, recipe: Recipe, commit: str, path: str) -> Patch:
        """Returns the patch that gives a commit this lock, with only the machine's tools. It keeps locked versions.

        The result is remembered by the content of the manifests.
        """
        bare = recipe.but(environments=[each.but(install="") for each in recipe.environments])
        wanted = await self._want(store, bare, commit, commit)
        lock = Lock(path, (await (await store.files(commit)).read(path) or b"").decode(errors="replace"))

        async def fill(folder: Path) -> None:
            try:
                written = (await self.update_lock(store, bare, commit, commit, lock)).written
            except InstallFailed:
                if not lock.is_optional(await asyncio.to_thread(read_registries, self._environ, wanted.toolchains)):
                    raise
                return  # if a package is at fault, the install says so
            for output, file in written.items():
                (folder / Path(output).name).write_bytes(await store.git.run("cat-file", "blob", file.blob))

        async with self._cache.using(f"{wanted.key}-lock-{digest(path).removeprefix('sha256:')[:12]}", fill) as folder:
            made = {output: file for output in lock.outputs if (file := folder / Path(output).name).exists()}
            return await store.add_files({output: file.read_bytes() for output, file in made.items()})

    async def clean_up(self, now: datetime) -> None:
        """Drops the environments and checkouts that nobody has used lately."""
        await self.checkouts.clean_up(now)
        await drop_abandoned((now - SCRATCH_KEPT).timestamp(), self._folder)
        await asyncio.to_thread(self._cache.drop_unused, (now - ENVIRONMENTS_KEPT).timestamp())

    async def _find_toolchains(self) -> Toolchains:
        if self._toolchains is None or not all(path.exists() for path in self._toolchains.programs.values()):
            self._toolchains = await asyncio.to_thread(find_toolchains, self._environ)
        return self._toolchains

    async def _require(self, recipe: Recipe) -> None:
        """Names a missing server or browser, before time is spent on installing."""
        for environment in recipe.environments:
            for name in environment.services:
                server_folder(name)
            if environment.browser:
                await self.require_browser()

    async def _want(self, store: ObjectStore, recipe: Recipe, base: str, commit: str) -> _Wanted:
        await self._require(recipe)
        source = base
        if commit != base:
            changed = await store.diff(base, commit)
            source = commit if any(map(recipe.is_manifest, [*changed.written, *changed.removed])) else base
        manifests, uses_tags = await self._read_manifests(store, recipe, source)
        described = await store.describe(base) or await describe_archive(await store.files(base)) if uses_tags else None
        toolchains = await self._find_toolchains()
        key = digest(
            "" if self._policy.is_shared else store.path.name,
            *(manifests, toolchains.identity(), tree_digest(self._programs)),
            repr([(each.root, each.install, bool(each.build)) for each in recipe.environments]),
            *((described or "").rsplit("-", 2)[0], type(self._isolation).__name__),
            boot_id(),  # an install is not synced, so none is trusted after a power cut
        )
        versions = version_variables(described) if uses_tags else {}
        return _Wanted(store, recipe, base, commit, toolchains, versions, source, key.removeprefix("sha256:"))

    async def _read_manifests(self, store: ObjectStore, recipe: Recipe, commit: str) -> tuple[str, bool]:
        """Returns a digest of a commit's manifests, and whether they take the version from tags."""
        if (known := self._manifests.get(asked := (commit, recipe.model_dump_json()))) is None:
            files = await store.files(commit)
            paths = await asyncio.to_thread(list, filter(recipe.is_manifest, files.paths))
            contents = [await _file_digest(files, path) or commit for path in paths]
            if len(self._manifests) >= _REMEMBERED:
                self._manifests.clear()
            known = self._manifests[asked] = digest(*contents), await takes_version_from_tags(files, recipe)
        return known

    @asynccontextmanager
    async def _installed(self, wanted: _Wanted) -> AsyncIterator[Path]:
        """Yields the folder of an environment that suits the commit. The first with its key says which that is."""
        name, source = wanted.key, wanted.source
        async with AsyncExitStack() as holds:
            while True:
                try:
                    fill = partial(self._fill, wanted, source)
                    folder = await holds.enter_async_context(self._cache.using(name, fill))
                    installed = _read_record(folder)
                except OSError as error:
                    raise EnvironmentFault(f"Nothing can be installed in {self._folder}: {error}") from error
                if installed.suits(wanted.base, wanted.commit):
                    break
                if installed.holds_for == "base" and name == wanted.key:
                    name = f"{wanted.key}-base-{wanted.base}"
                else:
                    name, source = f"{wanted.key}-commit-{wanted.commit}", wanted.commit
            yield folder

    async def _fill(self, wanted: _Wanted, source: str, folder: Path) -> None:
        try:
            await self._install(wanted, source, folder)
        except BaseException:
            self._toolchains = None
            await uninterrupted(remove_folder(folder))
            raise

    async def _install(self, wanted: _Wanted, source: str, folder: Path) -> None:
        registries = await asyncio.to_thread(read_registries, self._environ, wanted.toolchains)
        async with (
            self._install_slots,
            self.checkouts.fresh(wanted.store, source, base=wanted.base) as checkout,
            scratch_folder(self._folder) as scratch,
            self._isolation.joined() as isolation,
        ):
            shell = RecipeShell(isolation, wanted.toolchains, checkout, scratch, folder / HOME, None, wanted.versions)
            await install(shell, wanted.recipe, self._programs, registries, self._policy)
            await checkout.save_additions(folder / ADDITIONS)
        lasts = await asyncio.to_thread(holds_for, folder / ADDITIONS, shell.tree_path, wanted.recipe)
        places = {ADDITIONS: shell.tree_path, HOME: shell.home_path} if isinstance(isolation, NoIsolation) else {}
        record = Installed(base=wanted.base, commit=source, holds_for=lasts, places=places)
        (folder / RECORD).write_bytes(record.to_file())

    async def _update_lock(self, wanted: _Wanted, commit: str, lock: Lock) -> Patch:
        store, registries = wanted.store, await asyncio.to_thread(read_registries, self._environ, wanted.toolchains)
        step = Environment(root=lock.folder, install=lock.command(registries), test="true")
        async with (
            self._installed(wanted) as folder,
            self._install_slots,
            scratch_folder(self._folder) as scratch,
            self.checkouts.draft(store, commit, scratch / "draft", base=wanted.base) as draft,
            self._shell(wanted, folder, draft) as shell,
        ):
            await run_installs(replace(shell, variables=wanted.versions), [step], registries, self._policy)
            changed = (await draft.patch()).patch.written
        written = {path: changed[path] for path in lock.outputs if path in changed}
        if file := written.get(lock.path):
            text = lock.without_mirrors(os.fsdecode(await store.git.run("cat-file", "blob", file.blob)), registries)
            written[lock.path] = file.but(blob=await store.add_blob(os.fsencode(text)))
        return Patch(written=written)

    @asynccontextmanager
    async def _shell(self, wanted: _Wanted, folder: Path, checkout: Checkout) -> AsyncIterator[RecipeShell]:
        """Yields a shell on a tree, with a throwaway layer over the HOME that the install left."""
        async with scratch_folder(self._folder) as scratch, self._isolation.joined() as isolation:
            home = scratch / HOME
            overlay = Overlay([folder / HOME], scratch) if await self.checkouts.has_overlays(self._folder) else None
            if not overlay:
                await finish_in_thread(_copy_home, folder, home, checkout.folder)
            variables = {**_OFFLINE, **wanted.versions}
            yield RecipeShell(isolation, wanted.toolchains, checkout, scratch, home, overlay, variables)


async def _file_digest(files: Files, path: str) -> str | None:
    """Returns None for a file that is too large to read."""
    with suppress(Rejected):
        return digest(os.fsencode(path), await files.read(path) or b"")
    return None


def _read_record(folder: Path) -> Installed:
    return Installed.model_validate_json((folder / RECORD).read_bytes())


def _copy_home(folder: Path, home: Path, tree: Path) -> None:
    home.mkdir()
    copy_missing(folder / HOME, home)
    if places := _read_record(folder).places:
        moves = {places[ADDITIONS]: str(tree), places[HOME]: str(home)}
        relocate(folder / ADDITIONS, tree, moves)
        relocate(folder / HOME, home, moves)
