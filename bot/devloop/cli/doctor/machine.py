"""Checks this machine: folders, secrets' files, git and the sandbox."""

import os
import re
import shlex
import shutil
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

from devloop.cli.doctor.findings import Finding, failed, ok, unchecked
from devloop.records.errors import EnvironmentFault
from devloop.sandbox.sandbox import Sandbox

_OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`
_LEAST_FREE = 256 * 2**20
_NAMES_A_SECRET = re.compile(rb"(?im)^.*(secret|_key|token)['\"]?\s*=")


def check_folder(subject: str, folder: Path, setting: str) -> Finding:
    """Checks a folder without making it: one made by whoever runs the doctor might not be the server's to write in."""
    there = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        with TemporaryFile(dir=there):
            free = shutil.disk_usage(there).free
    except OSError as error:
        fix = f"Give this user a folder there that it can write in, or set {setting}."
        return failed(subject, f"can't write in {there}: {error.strerror}", fix)
    if free < _LEAST_FREE:
        return failed(subject, f"only {free >> 20} MiB are free in {there}", f"Make room, or set {setting}.")
    return ok(subject, f"{folder} {'is writable' if there == folder else 'can be made'}, {free / 2**30:.1f} GiB free")


def check_secret_files(key: Path | None) -> Iterator[Finding]:
    settings = [path for path in (Path(".env"), Path("devloop.toml")) if _holds_secret(path)]
    for path in [*settings, *([key] if key and os.access(key, os.F_OK) else [])]:
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & 0o077:
            yield failed("secrets", f"{path} is open to others (mode {mode:o})", f"chmod 600 {shlex.quote(str(path))}")
        else:
            yield ok("secrets", f"{path} is private (mode {mode:o})")


def _holds_secret(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file() and bool(_NAMES_A_SECRET.search(path.read_bytes()))


def check_git() -> Finding:
    fix = f"Install git {'.'.join(map(str, _OLDEST_GIT))} or later, with `apt install git` or `dnf install git`."
    try:
        said = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError) as error:
        return failed("git", f"it can't be run: {error}", fix)
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        return failed("git", f"{said} is too old", fix)
    return ok("git", said)


async def check_sandbox(*, isolated: bool) -> Finding:
    if not isolated:
        return unchecked("sandbox", '`sandbox = "none"` turns it off, so generated code can read your keys')
    try:
        await Sandbox().check()
    except EnvironmentFault as fault:
        *seen, advice, last_resort = str(fault).splitlines()
        return failed("sandbox", " ".join(seen), f"{advice} {last_resort}")
    return ok("sandbox", "bubblewrap ran a command" + (", but as root it can't limit processes" * (os.getuid() == 0)))
