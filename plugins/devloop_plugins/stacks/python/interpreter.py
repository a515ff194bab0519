"""Gives generated code the Python that DevLoop runs on, without any of the packages installed in it."""

import os
import platform
import site
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from devloop.api import Toolchain

_NAME = f"python{sys.version_info.major}.{sys.version_info.minor}"


def executable() -> Path:
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def make_venv(folder: Path) -> None:
    """Makes a virtual environment of only what still works when the folder is moved or mounted elsewhere."""
    (folder / "lib" / _NAME / "site-packages").mkdir(parents=True)
    (folder / "lib64").symlink_to("lib")
    (folder / "bin").mkdir()
    for name in ("python", "python3"):
        (folder / "bin" / name).symlink_to(executable())
    settings = {
        "home": executable().parent,
        "version": platform.python_version(),
        "include-system-site-packages": "false",
        "relocatable": "true",
    }
    (folder / "pyvenv.cfg").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))


def toolchain(packages: str, code: Sequence[str]) -> Toolchain:
    env = {
        "PATH": f"{packages}/bin",
        "PYTHONPATH": os.pathsep.join(code),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHON_PACKAGES_READY": "1",  # a release's setup has nothing to do
    }
    return Toolchain(folders=_folders(), env=env, hidden=_site_packages())


@cache
def _folders() -> tuple[Path, ...]:
    libraries = [Path(sys.base_prefix).resolve() / name for name in ("lib", "lib64")]
    return (executable(), *(folder for folder in libraries if folder.is_dir() and not folder.is_symlink()))


@cache
def _site_packages() -> tuple[Path, ...]:
    system = [str(path) for name in ("lib", "lib64") for path in Path("/usr", name).glob("python3*/*-packages")]
    folders = {Path(folder).resolve() for folder in (*site.getsitepackages([sys.base_prefix]), *system)}
    shown = (*_folders(), Path("/usr/lib"), Path("/usr/lib64"))
    return tuple(sorted(path for path in folders if path.is_dir() and any(map(path.is_relative_to, shown))))
