"""Gives generated code this machine's Node.js, without its global packages."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

from devloop.api import EnvironmentFault, Toolchain, digest

OLDEST = "20.19"
_FIX = f"Install Node.js {OLDEST} or later, with npm, on the PATH that DevLoop is started with."


@dataclass(frozen=True)
class Node:
    executable: Path
    version: str


def find() -> Node:
    """Finds Node.js. Raises EnvironmentFault, with the fix."""
    return _examined(program("node"))


def program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise EnvironmentFault(f"The stack node needs `{name}`, which this machine doesn't have. {_FIX}")


def prepare(folder: Path) -> None:
    """Writes what an installed folder holds besides packages."""
    (folder / "bin").mkdir()
    (folder / "bin/node").symlink_to(find().executable)
    name, source = _import_hook()
    (folder / name).write_bytes(source)


def toolchain(packages: str, code: Sequence[str]) -> Toolchain:
    env = {
        "PATH": f"{packages}/bin",
        "NODE_PATH": os.pathsep.join(code),
        "NODE_OPTIONS": f'--require "{packages}/{_import_hook()[0]}"',
        "NODE_PACKAGES": packages,
        "NODE_PACKAGES_READY": "1",  # a release's setup has nothing to do
    }
    executable = find().executable
    libraries = executable.parent.parent / "lib"
    if not any(libraries.glob("libnode.so*")):  # Node's own builds are one file
        return Toolchain(folders=[executable], env=env)
    return Toolchain(folders=[executable, libraries], env=env, hidden=list(libraries.glob("node_modules")))


@lru_cache(maxsize=256)
def syntax_error(source: bytes) -> str | None:
    """Returns what Node says of a module that it can't parse. None of the module is run."""
    argv = [str(find().executable), "--input-type=module", "--check"]
    result = subprocess.run(argv, input=source, capture_output=True, env={}, cwd="/")
    return result.stderr.decode(errors="replace") if result.returncode else None


@cache  # a fault is not kept, so a Node that is installed later is found
def _examined(path: str) -> Node:
    """Asks a Node.js where it really is. The one on PATH may be a version manager's stand-in."""
    env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    script = "process.versions.node + ' ' + process.execPath"
    result = subprocess.run([path, "-p", script], capture_output=True, text=True, env=env, cwd="/")
    if result.returncode:
        raise EnvironmentFault(f"{path} does not run: {result.stderr.strip()[:500]} {_FIX}")
    version, _, executable = result.stdout.strip().partition(" ")
    if numbers(version) < numbers(OLDEST):
        raise EnvironmentFault(f"{path} is Node.js {version}, which is too old for the stack node. {_FIX}")
    return Node(Path(executable).resolve(), version)


@cache
def _import_hook() -> tuple[str, bytes]:
    """Names the import hook for its content, so that a folder installed by an earlier DevLoop is not reused."""
    source = files("devloop_plugins.stacks.node").joinpath("runtime/imports.cjs").read_bytes()
    return f"imports-{digest(source)[-8:]}.cjs", source


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]
