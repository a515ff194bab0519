"""Finds this machine's interpreters and compilers, and what a sandbox needs in order to run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

from devloop.api import Machine, Toolchain
from devloop.records.errors import EnvironmentFault

# What compilers, browsers and other programs of the system read, beside what every sandbox has.
_SYSTEM = (
    *("usr/include", "etc/chromium.d", "etc/fonts", "var/cache/fontconfig", "etc/java*", "etc/maven"),
    *("etc/os-release", "etc/protocols", "etc/services"),
)
_BROWSERS = ("chromium", "google-chrome", "chromium-browser")
_PACKAGES = {
    **dict.fromkeys(("node", "npm", "npx", "corepack", "pnpm", "yarn"), "nodejs npm"),
    **dict.fromkeys(("go", "gofmt"), "golang-go"),
    **dict.fromkeys(("cc", "gcc", "g++", "c++", "make"), "build-essential"),
    "Python.h": "python3-dev",
    "msgfmt": "gettext",
    "postgres": "postgresql",
    "redis-server": "redis-server",
    "chromium": "chromium",
}
_NOT_FOUND = re.compile(r"([\w.+-]+)'?: (?:command not found|not found|No such file or directory)")


@dataclass(frozen=True)
class Toolchains:
    """Holds the programs that every recipe finds on its PATH, before the system's."""

    machine: Machine
    programs: Mapping[str, Path]  # by name
    mounts: Toolchain
    uv: Path
    chromium: Path | None = None  # commands find it at $CHROMIUM_PATH

    @staticmethod
    def own_python() -> Path:
        """Returns the interpreter that DevLoop's own virtual environment was made from."""
        return Path(getattr(sys, "_base_executable", sys.executable)).resolve()

    def browser(self) -> Path:
        """Returns Chromium's program. Raises EnvironmentFault, with the command that installs it."""
        if self.chromium is None:
            elsewhere = "If it is there but not on PATH, they can name its program in CHROMIUM_PATH."
            raise EnvironmentFault(f"Pages are tested in a browser. {how_to_install('chromium')} {elsewhere}")
        return self.chromium

    def identity(self) -> str:
        """Returns text that changes when a toolchain does, since what was installed with it may then not work."""
        programs = {**self.programs, "uv": self.uv}
        return repr([(name, str(path), path.stat().st_mtime_ns) for name, path in sorted(programs.items())])


def find_toolchains(environ: Mapping[str, str]) -> Toolchains:
    """Looks for Python, Node, Go and Chromium. It blocks, and raises EnvironmentFault for one that is broken."""
    pythons = _pythons(environ)
    node, node_programs, node_mounts = _node(environ)
    go, go_programs, go_mounts = _go(environ)
    chromium, chromium_mounts = _chromium(environ)
    default = Toolchains.own_python()
    programs = {"python": default, "python3": default, **pythons, **node_programs, **go_programs}
    system = Toolchain([path for pattern in _SYSTEM for path in Path("/").glob(pattern)], {})
    parts = [system, *map(_python_mounts, pythons.values()), node_mounts, go_mounts, chromium_mounts]
    mounts = Toolchain(
        folders=list(dict.fromkeys(folder for part in parts for folder in part.folders)),
        env={name: value for part in parts for name, value in part.env.items()},
        hidden=list(dict.fromkeys(folder for part in parts for folder in part.hidden)),
    )
    machine = Machine(pythons=[name.removeprefix("python") for name in pythons], node=node, go=go)
    return Toolchains(machine, programs, mounts, Path(find_uv_bin()), chromium)


def how_to_install(program: str) -> str:
    """Returns a sentence that names a missing program, and the command that installs it."""
    return f"This machine has no `{program}`. Its operator can install it with `{install_command(program)}`."


def install_command(program: str) -> str:
    return f"apt install {_PACKAGES[program]}"


def missing_program(output: str, toolchains: Toolchains) -> str | None:
    """Returns the toolchain that a failed command's output says it lacked, if the machine lacks it indeed."""
    named = (name for name in _NOT_FOUND.findall(output) if name in _PACKAGES and name not in toolchains.programs)
    return next((name for name in named if not shutil.which(name, path="/usr/bin:/bin")), None)


def ask(argv: Sequence[str | Path], environ: Mapping[str, str]) -> str:
    """Returns what one of the operator's tools prints. It runs in no repository, so it reads nobody's settings."""
    try:
        return subprocess.run(
            argv, env=environ, cwd="/", input="", capture_output=True, text=True, check=True, timeout=60
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError) as error:
        command = " ".join(map(str, argv))
        raise EnvironmentFault(f"`{command}` fails on this machine. Run it as DevLoop's user to see why.") from error


def _pythons(environ: Mapping[str, str]) -> dict[str, Path]:
    """Returns one interpreter for each minor version: DevLoop's own, and then the others from the newest down."""
    found: dict[str, Path] = {}
    for path in (Toolchains.own_python(), *_python_candidates(environ)):
        real = path.resolve()
        # A version manager's stand-in has no standard library beside it.
        has_library = any(real.parent.parent.glob(f"lib*/{real.name}/os.py"))
        if re.fullmatch(r"python3\.\d+", real.name) and has_library:
            found.setdefault(real.name, real)
    own = Toolchains.own_python().name
    return dict(sorted(found.items(), key=lambda item: (item[0] != own, -int(item[0].partition(".")[2]))))


def _python_candidates(environ: Mapping[str, str]) -> Iterator[Path]:
    home = Path(environ.get("HOME", "/nonexistent"))
    uv = environ.get("UV_PYTHON_INSTALL_DIR") or Path(
        environ.get("XDG_DATA_HOME") or home / ".local/share", "uv/python"
    )
    managers = (Path(uv), Path(environ.get("PYENV_ROOT") or home / ".pyenv", "versions"))
    for folder in os.get_exec_path(environ):
        yield from sorted(Path(folder).glob("python3.*"))
    for folder in map(str, managers):
        yield from sorted(Path(folder).glob("*/bin/python3.*"), reverse=True)


def _python_mounts(python: Path) -> Toolchain:
    """Shows an interpreter with its headers, and without the packages that the operator installed in it."""
    prefix = python.parent.parent
    if prefix == Path("/usr"):
        return Toolchain([], {})
    folders = [prefix / name for name in ("lib", "lib64", "include") if (prefix / name).is_dir()]
    return Toolchain([python, *folders], {}, hidden=sorted(prefix.glob("lib*/python3*/site-packages")))


def _node(environ: Mapping[str, str]) -> tuple[str | None, dict[str, Path], Toolchain]:
    path = environ.get("PATH", "")
    if not (on_path := shutil.which("node", path=path)):
        return None, {}, Toolchain([], {})
    # The one on PATH may be a version manager's stand-in.
    version, executable = ask([on_path, "-p", "process.versions.node + ' ' + process.execPath"], environ).split(" ", 1)
    node = Path(executable).resolve()
    prefix = node.parent.parent
    found = {name: shutil.which(name, path=f"{node.parent}:{path}") for name in ("npm", "npx", "corepack")}
    programs = {name: Path(script).resolve() for name, script in found.items() if script}
    for name in ("pnpm", "yarn"):  # corepack's stand-ins fetch the version that a repository pins
        script = programs["corepack"].with_name(f"{name}.js") if "corepack" in programs else None
        if chosen := script if script and script.exists() else shutil.which(name, path=path):
            programs[name] = Path(chosen).resolve()
    folders = [_package_of(script) for script in programs.values()]
    if prefix != Path("/usr") and any(prefix.glob("lib/libnode.so*")):
        folders.insert(0, prefix / "lib")
    headers = list(prefix.glob("include/node"))  # with them, node-gyp downloads none
    env = {"npm_config_nodedir": str(prefix)} if headers else {}
    return version, {"node": node, **programs}, Toolchain([node, *folders, *headers], env)


def _package_of(script: Path) -> Path:
    return next((folder for folder in script.parents[:2] if (folder / "package.json").exists()), script)


def _go(environ: Mapping[str, str]) -> tuple[str | None, dict[str, Path], Toolchain]:
    if not (on_path := shutil.which("go", path=environ.get("PATH", ""))):
        return None, {}, Toolchain([], {})
    said = json.loads(ask([on_path, "env", "-json", "GOROOT", "GOVERSION"], environ))
    root = Path(said["GOROOT"]).resolve()
    found = {name: shutil.which(name, path=f"{root}/bin:{Path(on_path).parent}") for name in ("go", "gofmt")}
    programs = {name: Path(program).resolve() for name, program in found.items() if program}
    # Without the flag, Go makes its module cache read-only, and a copy of it can't be removed.
    mounts = Toolchain([root, *programs.values()], {"GOROOT": str(root), "GOFLAGS": "-modcacherw"})
    return said["GOVERSION"].removeprefix("go"), programs, mounts


def _chromium(environ: Mapping[str, str]) -> tuple[Path | None, Toolchain]:
    names = [named] if (named := environ.get("CHROMIUM_PATH")) else _BROWSERS
    if not (found := next(filter(None, (shutil.which(name, path=environ.get("PATH", "")) for name in names)), None)):
        return None, Toolchain([], {})
    program = Path(found).resolve()
    # Its folder is shown only if that is the browser's own, and not one with the operator's other files.
    shown = program.parent if (program.parent / "icudtl.dat").exists() else program
    return program, Toolchain([shown], {"CHROMIUM_PATH": str(program)})
