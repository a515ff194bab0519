"""Runs a recipe's commands, and decides what they are shown. Installs, test runs and agents all get the same."""

import os
import posixpath
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from devloop.environments.services import server_folder
from devloop.environments.toolchains import Toolchains
from devloop.product.checkouts import Checkout
from devloop.records.jobs import CommandResult
from devloop.records.proof.recipe import Environment
from devloop.sandbox import process
from devloop.sandbox.isolation import WORK, Isolation, Mounts, Overlay
from devloop.sandbox.scratch import reopen

HOME = "/home/sandbox"
TOOLS = ".tools"  # in HOME
UV = "/toolchains/uv"
_TEMPORARY = "/var/tmp"  # on disk, since compilers and installers write more than /tmp holds


@dataclass(frozen=True)
class RecipeShell:
    """Runs commands with a tree at /work, a private HOME and the toolchains.

    Each command is a new sandbox around them.
    """

    isolation: Isolation
    toolchains: Toolchains
    checkout: Checkout
    scratch: Path
    home: Path
    home_overlay: Overlay | None
    variables: Mapping[str, str]

    def __post_init__(self) -> None:
        # Many programs look their user up, and stop if there is none.
        (self.scratch / "passwd").write_text(f"sandbox:x:{os.getuid()}:{os.getgid()}::{HOME}:/bin/sh\n")
        (self.scratch / "group").write_text(f"sandbox:x:{os.getgid()}:\n")

    @property
    def tree_path(self) -> str:
        """Says where commands find the tree."""
        return self.isolation.locate(WORK, self.checkout.folder)

    @property
    def home_path(self) -> str:
        """Says where commands find HOME."""
        return self.isolation.locate(HOME, self.home)

    @property
    def temporary_path(self) -> str:
        """Says where commands find TMPDIR."""
        return self.isolation.locate(_TEMPORARY, self.scratch / "tmp")

    def mounts(self, environments: Sequence[Environment], extra: Mounts) -> Mounts:
        """Returns the mounts that have these roots' programs on its PATH, and the folders and variables of `extra`."""
        tools = f"{self.home_path}/{TOOLS}"
        roots = [posixpath.normpath(f"{self.tree_path}/{each.root}") for each in environments]
        path = [f"{root}/{each}" for root in (*roots, self.tree_path) for each in (".venv/bin", "node_modules/.bin")]
        path += [
            f"{tools}/node_modules/.bin",
            f"{tools}/bin",
        ]  # a pnpm that the recipe installs comes before corepack's
        path += [str(server_folder(name)) for each in environments for name in each.services]
        variables = {
            "PATH": os.pathsep.join(dict.fromkeys([*path, "/usr/bin", "/bin"])),
            "HOME": self.home_path,
            "TMPDIR": self.temporary_path,
            "TOOLS": tools,
            "GOBIN": f"{tools}/bin",
            "CI": "true",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "PIPENV_VENV_IN_PROJECT": "1",
            "COREPACK_ENABLE_AUTO_PIN": "0",
            "COREPACK_DEFAULT_TO_LATEST": "0",
            "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
        }
        writable = {HOME: self.home, _TEMPORARY: self.scratch / "tmp"}
        for folder in writable.values():
            reopen(folder)
        users = {"/etc/passwd": self.scratch / "passwd", "/etc/group": self.scratch / "group"}
        toolchain = self.toolchains.mounts
        return self.checkout.mounted(
            replace(
                extra,
                writable={**writable, **extra.writable},
                readable={**users, UV: self.toolchains.uv, **extra.readable},
                toolchains=[replace(toolchain, env={**toolchain.env, "PATH": f"{tools}/bin"})],
                env={**variables, **self.variables, **extra.env},
                overlays={HOME: self.home_overlay} if self.home_overlay else {},
            )
        )

    async def run(self, environment: Environment, command: str, extra: Mounts, timeout_s: float) -> CommandResult:
        """Runs one of a recipe's commands in its root. As in CI, the first step or pipe that fails ends it."""
        script = f"cd {shlex.quote(f'./{environment.root}')}; {command}"
        if problem := process.argument_problem([script]):
            return CommandResult(exit_code=126, output=problem)
        argv = ["/bin/bash", "-e", "-o", "pipefail", "-c", script]
        launch = self.isolation.launch(self.mounts([environment], extra), argv, self.scratch / "tmp")
        return await process.run(launch, b"", timeout_s)
