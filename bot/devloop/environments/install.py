"""Runs a recipe's install commands in the sandbox, behind the proxy and within limits."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from devloop.api import Tree
from devloop.concurrency import finish_in_thread, stop_all
from devloop.environments.network.registries import Registries
from devloop.environments.network.routes import installer_files, installer_settings, local_indexes
from devloop.environments.policy import InstallPolicy
from devloop.environments.shell import TOOLS, UV, RecipeShell
from devloop.environments.toolchains import how_to_install, missing_program
from devloop.records.errors import EnvironmentFault
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import InstallFailed
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.text import fenced, trimmed
from devloop.sandbox import process
from devloop.sandbox.isolation import Mounts

if TYPE_CHECKING:
    from devloop.environments.network.proxy import Proxy

_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
_MEASURE_EVERY_S = 3
_MAX_SHOWN = 6000
# pytest compiles its plugins in its own way when it first loads them, and a run's writes are thrown away.
_WARM_PYTEST = 'cd "$TMPDIR"; pytest --version --version'
_WARM_LIMIT_S = 60


async def install(
    shell: RecipeShell, recipe: Recipe, programs: Tree, registries: Registries, policy: InstallPolicy
) -> None:
    """Installs every root into the shell's tree and HOME. Its isolation must be joined.

    Raises EnvironmentFault if a registry is down or a toolchain is missing, and InstallFailed for any other failure.
    """
    await finish_in_thread(_furnish_home, shell, programs, registries)
    if wanted := [each for each in recipe.environments if each.install]:
        await run_installs(shell, wanted, registries, policy)
    for environment in (each for each in wanted if "pytest" in each.test):
        await shell.run(environment, _WARM_PYTEST, Mounts({}), _WARM_LIMIT_S)  # a failure is for the tests to report


async def run_installs(
    shell: RecipeShell, wanted: Sequence[Environment], registries: Registries, policy: InstallPolicy
) -> None:
    """Runs these `install` commands behind the proxy, in a HOME that has its tools. Raises as `install` does."""
    from devloop.environments.network.proxy import Proxy  # a quarter of the start of a check that installs nothing

    proxy = Proxy(registries, policy.hosts)
    (shell.scratch / "proxy.pem").write_bytes(proxy.certificate)
    folders = [shell.checkout.folder, shell.home, shell.scratch]
    max_bytes = await _size(folders) + int(policy.max_gb * 10**9)
    deadline = asyncio.get_running_loop().time() + policy.max_minutes * 60
    with await shell.isolation.listen() as listener:
        network = await asyncio.to_thread(_network, shell, listener.getsockname()[1], registries, max_bytes)
        async with proxy.serving(listener):
            for environment in wanted:
                time_left = deadline - asyncio.get_running_loop().time()
                command = with_virtual_environment(environment.install)
                running = asyncio.create_task(shell.run(environment, command, network, time_left))
                result = await _within_size(running, folders, max_bytes)
                if result is None or result.timed_out or result.exit_code:
                    raise _failure(environment, result, proxy, shell, policy)


def with_virtual_environment(command: str) -> str:
    """Makes a `.venv` first for a command that takes one for granted, as those copied from a CI file do."""
    if re.search(r"venv|virtualenv|uv sync", command) or not re.search(r"\bpip3? +install\b", command):
        return command
    needs_pip = re.search(r"(?<!uv )\bpip3? +install\b", command)
    return f"uv venv --quiet{' --seed' if needs_pip else ''}; {command}"


def _furnish_home(shell: RecipeShell, programs: Tree, registries: Registries) -> None:
    (folder := shell.home / TOOLS / "bin").mkdir(parents=True)
    links = {**shell.toolchains.programs, "uv": Path(shell.isolation.locate(UV, shell.toolchains.uv))}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    for name, script in {"uvx": b'#!/bin/sh\nexec uv tool run "$@"\n', **programs}.items():
        with (folder / name).open("xb") as file:  # never through one of the links
            file.write(script)
        (folder / name).chmod(0o755)
    (shell.home / ".config/pnpm").mkdir(parents=True)
    for name, text in {
        **installer_files(registries),
        ".config/pnpm/rc": f"store-dir={shell.temporary_path}/pnpm",
    }.items():
        (shell.home / name).write_text(text)


def _network(shell: RecipeShell, port: int, registries: Registries, max_bytes: int) -> Mounts:
    """Returns what an install is shown beyond what every command is."""
    certificate = shell.scratch / "proxy.pem"
    variables = {
        **installer_settings(registries),
        **dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{port}"),
        **dict.fromkeys(_CERTIFICATE_VARIABLES, shell.isolation.locate(_CERTIFICATES, certificate)),
        # Downloads are cached for this install alone, so that none can spoil what another installs.
        **{name: f"{shell.temporary_path}/{name}" for name in ("UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache")},
        "UV_LINK_MODE": "copy",
        "UV_COMPILE_BYTECODE": "1",
        "NODE_USE_ENV_PROXY": "1",
        "NODE_NO_WARNINGS": "1",
        **dict.fromkeys(("npm_config_audit", "npm_config_fund", "npm_config_update_notifier"), "false"),
    }
    folders = {str(each): each for index in local_indexes(registries) for each in (index, *_linked_folders(index))}
    return Mounts({}, {**folders, _CERTIFICATES: certificate}, env=variables, max_file_size=max_bytes)


def _linked_folders(index: Path) -> Iterator[Path]:
    """Yields the folders beside a local index in which it keeps its files."""
    for page in islice(index.glob("*/index.html"), 20):
        names = re.findall(rb'href="\.\./\.\./(\w[\w.-]*)/', page.read_bytes())
        yield from (index.parent / os.fsdecode(name) for name in set(names))


async def _within_size(
    running: asyncio.Task[CommandResult], folders: Sequence[Path], max_bytes: int
) -> CommandResult | None:
    """Waits for a command. Returns None, and ends it, if the folders grow past the limit."""
    try:
        while True:
            done, _ = await asyncio.wait([running], timeout=_MEASURE_EVERY_S)
            if await _size(folders) > max_bytes:
                return None
            if done:
                return running.result()
    finally:
        await stop_all([running])


async def _size(folders: Sequence[Path]) -> int:
    argv = [*process.ANNOUNCE, "/bin/sh", "-c", 'du -skc "$@" 2>/dev/null | tail -n 1', "sh", *map(str, folders)]
    result = await process.run(process.Launch(argv, {"PATH": "/usr/bin:/bin"}, Path("/")), b"", 600)
    return int((result.output.split() or ["0"])[0]) * 1024


def _failure(
    environment: Environment, result: CommandResult | None, proxy: "Proxy", shell: RecipeShell, policy: InstallPolicy
) -> Exception:
    if result is None:
        cause = f"was stopped at the limit of {policy.max_gb:g} GB, which DEVLOOP_INSTALL_MAX_GB sets."
    elif result.timed_out:
        cause = f"was stopped at the limit of {policy.max_minutes:g} minutes, which DEVLOOP_INSTALL_MAX_MINUTES sets."
    else:
        cause = f"failed with exit code {result.exit_code}."
    output = result.output.strip() if result else ""
    missing = missing_program(output, shell.toolchains)
    said = [f"{InstallFailed.subject(environment)} {cause}"]
    if missing:
        said.append(how_to_install(missing))
    if proxy.failures:
        said.append(f"It could not use {', '.join(proxy.failures)}. Check that host, and the credentials for it.")
    if proxy.blocked:
        hosts = ", ".join(sorted(proxy.blocked))
        said.append(f"It was kept from reaching {hosts}. The operator can allow a host in DEVLOOP_INSTALL_HOSTS.")
    transcript = f"$ {environment.install}\n{trimmed(output, _MAX_SHOWN)}".strip()
    return (EnvironmentFault if missing or proxy.failures else InstallFailed)(
        f"{' '.join(said)}\n\n{fenced(transcript)}"
    )
