"""What an agent's own program is shown: the workspace, but nothing that would make it load files of the draft."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from devloop.api import Toolchain
from devloop.sandbox.walls import WORK, View, Walls

START = "/start"
_SHELL_SETUP = "/shell-setup"
_HOST = "/host"


def for_an_agent(view: View, walls: Walls, scratch: Path, env: Mapping[str, str]) -> View:
    """It starts in an empty folder. The variables that make the draft importable are set only in its shells."""
    start, setup = scratch / "start", scratch / "shell-setup"
    start.mkdir(mode=0o555)
    for_shells = {name: value for each in view.toolchains for name, value in each.env.items() if name != "PATH"}
    places = walls.locate(START, start), walls.locate(WORK, view.writable[WORK])
    setup.write_text(_shell_setup({**for_shells, **view.env}, *places))
    return View(
        view.writable,
        {**view.readable, START: start, _SHELL_SETUP: setup},
        [replace(each, env={"PATH": each.env["PATH"]} if "PATH" in each.env else {}) for each in view.toolchains],
        # A top-level bash whose input is a socket takes itself for a remote login, and skips BASH_ENV.
        {"BASH_ENV": walls.locate(_SHELL_SETUP, setup), "SHLVL": "1", **env},
        cwd=START,
        for_agent=True,
    )


def with_program(view: View, walls: Walls, argv: Sequence[str], folders: Sequence[Path]) -> tuple[View, list[str]]:
    """Its folders keep their paths, unless this machine has them in a /work of its own, which the draft would cover."""
    covered = [folder for folder in folders if folder.is_relative_to(WORK)]
    moved = [
        walls.locate(_HOST + word, Path(word)) if any(map(Path(word).is_relative_to, covered)) else word
        for word in argv
    ]
    own = Toolchain([folder for folder in folders if folder not in covered], env={})
    readable = {**view.readable, **{f"{_HOST}{folder}": folder for folder in covered}}
    # Its own come last: a stack hides the packages that are installed beside its interpreter, and it may be one.
    return replace(view, readable=readable, toolchains=[*view.toolchains, own]), moved


def _shell_setup(variables: Mapping[str, str], start: str, work: str) -> str:
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    return f'unset BASH_ENV\n{exports}if [ "$PWD" = {shlex.quote(start)} ]; then cd {shlex.quote(work)}; fi\n'
