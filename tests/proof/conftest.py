import io
import os
import subprocess
import zipfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.pythons import HURRY

RECIPE = "environment:\n  test: PYTHONPATH=pytest.zip python -m pytest -q --junitxml=$JUNIT_XML\n"
LIBRARY = {
    ".github/devloop.yml": RECIPE,
    "lib.py": "def add(a, b):\n    return abs(a) + b\n",
    "tests/test_add.py": "from lib import add\n\ndef test_one():\n    assert add(1, 1) == 2\n\n"
    "def test_zero():\n    assert add(0, 0) == 0\n",
    "tests/test_other.py": "def test_other():\n    pass\n",
}


@cache
def zipped_pytest():
    """Returns this very pytest, compiled, so that a repository which holds it needs no install and no index."""
    with zipfile.PyZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py"):
            origin = Path(find_spec(name).origin)
            archive.writepy(
                origin if name == "py" else origin.parent,
                filterfunc=lambda path: "lexers/_" not in path or "_mapping" in path or "__init__" in path,
            )
        archive.writepy(HURRY)
    return buffer.getvalue()


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *args):
        argv = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *args]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run(argv, cwd=self.folder, env=env, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files):
        for name, content in files.items():
            (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=A change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.fixture
def library(repository):
    """A repository whose `add` is wrong for a negative number, with three tests that pass."""
    repository.commit({**LIBRARY, "pytest.zip": zipped_pytest()})
    return repository
