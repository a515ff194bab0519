"""Fetches, once, the npm packages and conda-forge programs that the extended tests need. Every function blocks."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(__file__).parents[2] / ".tools" / "fetched"


def npm_package(name, version, *, only=None):
    """The package's folder, with its dependencies installed. Or, if `only` names some of its files, with just those."""
    spec = f"{name}@{version}"
    if only:
        return _once(" ".join([spec, *only]), lambda folder: _unpack(spec, only, folder)) / "package"
    flags = ("--no-save", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund")
    return _once(spec, lambda folder: _npm("install", "--prefix", folder, *flags, spec)) / "node_modules" / name


def conda_program(package, binary):
    """The path of a program from conda-forge. `package` is such as `nodejs=24`."""

    def create(folder):
        micromamba = _program("micromamba", f"micromamba, to fetch {package} from conda-forge")
        where = ("--root-prefix", CACHE / "mamba", "--prefix", folder / "env")
        with FileLock(CACHE / "mamba.lock"):  # its downloads are shared
            _run(micromamba, "create", "--yes", "--quiet", *where, "--override-channels", "-c", "conda-forge", package)

    return _once(package, create) / "env" / "bin" / binary


def chromium():
    return os.environ.get("CHROMIUM_PATH") or _program("chromium", "Chromium (apt install chromium)")


def _once(name, fill):
    folder = CACHE / "".join(letter if letter.isalnum() or letter == "." else "-" for letter in name).strip("-")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / "complete").touch()
    return folder


def _unpack(spec, paths, folder):
    _npm("pack", "--pack-destination", folder, spec)
    (archive,) = folder.glob("*.tgz")
    with tarfile.open(archive, "r|gz") as members:
        for member in members:
            if member.name.removeprefix("package/") in paths:
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(members.extractfile(member).read())
    archive.unlink()


def _npm(*args):
    _run(_program("npm", "Node.js, which comes with npm"), *args, "--loglevel=error")


def _program(name, what):
    if path := shutil.which(name):
        return path
    pytest.fail(f"`{name}` is not on PATH. Install {what}, or run `./dev test` without --all.", pytrace=False)


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(f"`{' '.join(map(os.fspath, command))}` failed:\n{done.stdout}{done.stderr}", pytrace=False)
