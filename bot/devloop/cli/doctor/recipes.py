"""Checks what recipes need of this machine: the package indexes, overlays, toolchains, servers and the browser.

Only Python is needed by every set-up, so the lack of anything else is a warning.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from devloop.cli.doctor.findings import Finding, failed, ok, unchecked, warned
from devloop.environments.environments import Environments
from devloop.environments.network.proxy import Proxy
from devloop.environments.network.registries import Registries, Registry, read_registries
from devloop.environments.toolchains import find_toolchains, install_command
from devloop.product.layers import overlays_work_in
from devloop.product.objects import ObjectStore
from devloop.records.change.patch import Patch
from devloop.records.errors import EnvironmentFault
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop.records.proof.recipe import Environment, Recipe

_LIMIT_S = 60
_PYTHON = Environment(install="uv pip install iniconfig", test="python -c 'import iniconfig' && python --version")
_OPEN_PAGE = "--headless --no-sandbox --disable-background-networking --dump-dom about:blank"
# By the program that each needs.
_TRIALS = {
    "node": Environment(test="echo Node.js $(node --version) && echo with npm $(npm --version)"),
    "go": Environment(test="go version"),
    "postgres": Environment(services=["postgres"], test="psql -Atc 'show server_version'"),
    "redis-server": Environment(services=["redis"], test='redis-cli -u "$REDIS_URL" ping && redis-server --version'),
    "chromium": Environment(browser=True, test=f"$CHROMIUM_PATH {_OPEN_PAGE} &>/dev/null && $CHROMIUM_PATH --version"),
}


async def check_indexes() -> AsyncIterator[Finding]:
    """Asks each index that is configured for one page, as an install would, since another may hide that it is down."""
    try:
        toolchains = await asyncio.to_thread(find_toolchains, os.environ)
        registries = await asyncio.to_thread(read_registries, os.environ, toolchains)
    except EnvironmentFault as fault:
        yield failed("indexes", str(fault), "Correct that, and run this again.")
        return
    for subject, setting, index, page in _indexes(registries):
        if index.url.scheme == "file":
            continue
        if problem := await Proxy(registries, ()).problem_with(index, page):
            report = failed if subject == "Python index" else warned
            fix = f"Let this machine reach it, check the credentials for it, or set {setting}."
            yield report(subject, f"{index.url} can't be used: {problem}", fix)
        else:
            yield ok(subject, f"{index.url} answered")


def _indexes(registries: Registries) -> Iterator[tuple[str, str, Registry, str]]:
    yield from (("Python index", "UV_DEFAULT_INDEX", each, "iniconfig/") for each in registries.python)
    yield from (("npm registry", "NPM_CONFIG_REGISTRY", each, "vitest") for each in registries.npm.values())
    yield from (("Go proxy", "GOPROXY", each, "golang.org/x/text/@v/list") for each in registries.go)


async def check_overlays(cache_dir: Path) -> Finding:
    """Tries an overlay on the cache's file system, and leaves nothing there."""
    there = next(path for path in (cache_dir, *cache_dir.parents) if os.path.lexists(path))
    with suppress(OSError), TemporaryDirectory(prefix=".devloop-", dir=there) as scratch:
        if await overlays_work_in(Path(scratch)):
            return ok("overlays", f"they work in {there}")
    fix = (
        "Install bubblewrap 0.11 or later, as `apt install bubblewrap` does on Debian 13, and set DEVLOOP_CACHE_DIR "
        "to a folder on ext4, XFS or Btrfs."
    )
    return warned("overlays", f"they don't work in {there}, so each run copies its tree, which is slower", fix)


async def check_toolchains(*, sandboxed: bool) -> AsyncIterator[Finding]:
    """Runs each toolchain, server and browser as a recipe would, with a new cache."""
    with TemporaryDirectory(prefix="devloop-") as scratch:
        store = ObjectStore(Path(scratch, "empty.git"))
        environments = Environments(Path(scratch, "cache"), isolated=sandboxed)
        commit = await store.commit(None, Patch(), "Nothing", "devloop")

        async def attempt(environment: Environment) -> tuple[bool, str]:
            recipe = Recipe(environments=[environment], source="written")
            job = CheckJob(base=commit, commit=commit, recipe=recipe, timeout_s=_LIMIT_S)
            try:
                [result] = (await environments.run(store, job)).roots
            except (EnvironmentFault, InstallFailed) as fault:
                return False, str(fault)
            return result.test.exit_code == 0, result.test.output.strip() or f"`{environment.test}` failed"

        works, said = await attempt(_PYTHON)
        if works:
            yield ok("packages", f"one was installed from the Python index, and ran on {said}")
        else:
            yield failed("packages", said, "Let this machine reach the index, or set UV_DEFAULT_INDEX.")
        if not sandboxed:
            yield unchecked("toolchains, servers and browser", "they are tried in the sandbox")
            return
        for program, environment in _TRIALS.items():
            works, said = await attempt(environment)
            fix = f"If projects will use it, run `{install_command(program)}`."
            yield ok(program, said) if works else warned(program, said, fix)
