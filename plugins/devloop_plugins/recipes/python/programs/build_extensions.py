"""`build-extensions` compiles a setuptools project's extensions in place, if their sources have changed.

It goes by content, since the times of a checkout's files mean nothing. It fails if an extension does not compile, even
an optional one: tests would otherwise run on the old binary or the fallback, and pass for the wrong reason.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_STATE = Path(".venv/extensions.json")
_CYTHON = (".pyx", ".pxd", ".pxi")
_SOURCE = re.compile(r".*\.(c|cc|cpp|cxx|h|hh|hpp|inc|in|pyx|pxd|pxi)|setup\.py|.*build.*\.py")


def main() -> int | str:
    """Returns the exit code, or the message to fail with."""
    state = json.loads(_STATE.read_bytes()) if _STATE.exists() else {"built": [], "sources": None}
    if state["sources"] == _digests(state["built"]) and all(map(os.path.exists, state["built"])):
        return 0
    for name in state["built"]:
        Path(name).unlink(missing_ok=True)
    for path in _files():
        if path.suffix in _CYTHON:
            path.touch()  # Cython goes by times
    before = _binaries()
    script = ["setup.py"] if Path("setup.py").exists() else ["-c", "import setuptools; setuptools.setup()"]
    with tempfile.TemporaryDirectory() as scratch:
        command = [".venv/bin/python", *script, "build_ext", "--inplace", "--force", "-b", scratch, "-t", scratch]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    print(result.stdout, flush=True)
    built = sorted(name for name, changed in _binaries().items() if before.get(name) != changed)
    modules = {Path(name).name.partition(".")[0] for name in built}
    tried = re.findall(r"^building '([\w.]+)' extension", result.stdout, re.MULTILINE)
    if missing := [name for name in tried if name.rpartition(".")[2] not in modules]:
        return f"The extension {missing[0]} did not compile."
    if not result.returncode:
        _STATE.write_text(json.dumps({"built": built, "sources": _digests(built)}))
    return result.returncode


def _files() -> Iterator[Path]:
    for parent, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        yield from filter(Path.is_file, (Path(parent, name) for name in names))


def _binaries() -> dict[str, int]:
    return {str(path): path.stat().st_ctime_ns for path in _files() if path.suffix == ".so"}


def _digests(built: list[str]) -> dict[str, str]:
    compiled = {Path(name).with_name(f"{Path(name).name.partition('.')[0]}.py") for name in built}  # as by mypyc
    sources = (path for path in _files() if _SOURCE.fullmatch(path.name) or path in compiled)
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in sources}


if __name__ == "__main__":
    sys.exit(main())
