"""Shows an agent's own program the workspace, but nothing that would make it load files of the draft."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from devloop.api import Toolchain
from devloop.sandbox.isolation import WORK, Isolation, Mounts

START = "/start"
_SHELL_SETUP = "/shell-setup"
_HOST = "/host"


def for_an_agent(mounts: Mounts, isolation: Isolation, scratch: Path, env: Mapping[str, str]) -> Mounts:
    """Returns the mounts for an agent, which starts in an empty folder.

    The variables that make the draft importable are set only in its shells. So are the folders of PATH that a draft
    or an install can write in, or a `git` or `node` that was left there would run as part of the agent.
    """
    start, setup = scratch / "start", scratch / "shell-setup"
    start.mkdir(mode=0o555)
    for_shells = {name: value for each in mounts.toolchains for name, value in each.env.items() if name != "PATH"}
    places = isolation.locate(START, start), isolation.locate(WORK, mounts.writable[WORK])
    setup.write_text(_shell_setup({**for_shells, **mounts.env}, *places))
    script = isolation.locate(_SHELL_SETUP, setup)
    env = {name: value.replace("${BASH_ENV}", script) for name, value in env.items()}
    writable = [isolation.locate(*mount) for mount in mounts.writable.items()]
    return Mounts(
        mounts.writable,
        {**mounts.readable, START: start, _SHELL_SETUP: setup},
        [replace(each, env=_path_outside(each, writable)) for each in mounts.toolchains],
        # A top-level bash whose input is a socket takes itself for a remote login, and skips BASH_ENV.
        {"BASH_ENV": script, "SHLVL": "1", **env},
        cwd=START,
        for_agent=True,
        overlays=mounts.overlays,
    )


def with_program(
    mounts: Mounts, isolation: Isolation, argv: Sequence[str], folders: Sequence[Path]
) -> tuple[Mounts, list[str]]:
    """Adds a program's folders to the mounts.

    Its folders keep their paths, unless this machine has them in a /work of its own, which the draft would cover.
    """
    covered = [folder for folder in folders if folder.is_relative_to(WORK)]
    moved = [
        isolation.locate(_HOST + word, Path(word)) if any(map(Path(word).is_relative_to, covered)) else word
        for word in argv
    ]
    own = Toolchain([folder for folder in folders if folder not in covered], env={})
    readable = {**mounts.readable, **{f"{_HOST}{folder}": folder for folder in covered}}
    # Its own come last: a stack hides the packages that are installed beside its interpreter, and it may be one.
    return replace(mounts, readable=readable, toolchains=[*mounts.toolchains, own]), moved


def _path_outside(toolchain: Toolchain, folders: Sequence[str]) -> dict[str, str]:
    entries = filter(None, toolchain.env.get("PATH", "").split(os.pathsep))
    kept = [entry for entry in entries if not any(map(Path(entry).is_relative_to, folders))]
    return {"PATH": os.pathsep.join(kept)} if kept else {}


def _shell_setup(variables: Mapping[str, str], start: str, work: str) -> str:
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return f'unset BASH_ENV\n{exports}if [ "$PWD" = {shlex.quote(start)} ]; then cd {shlex.quote(work)}; fi\n'
