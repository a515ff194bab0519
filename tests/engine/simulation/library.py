"""A library whose code and tests are labels, and what runs them in this process. Nothing of DevLoop's is imported.

`tests/NAME.txt` tests `lib/NAME.txt`. Each file has three lines: what it says, its kind, and who wrote it. A `fair`
test passes if the code says the same. A `weak` one always passes, and an `unfair` one never does. `subtle` code passes
its test, and fails every case.
"""

import io
import subprocess
import tarfile
from functools import lru_cache
from pathlib import Path

CONFIG = ".github/devloop.yml"
COMMAND = "run-tests $JUNIT_XML $TEST_FILES"
RECIPE = f"environment:\n  test: {COMMAND}\n"
PROBE, BROKEN = "probe-the-code", "it is broken"  # a reviewer's command, and what it sometimes prints
CHANGELOG = "CHANGES"  # which everyone writes in, so that merges conflict


def label(says, kind="fair", by="ann"):
    return f"{says}\n{kind}\nby {by}\n"


def code_path(name):
    return f"lib/{name.replace('.', '/')}.txt"


def path_of_test(name):
    return f"tests/{name.replace('.', '/')}.txt"


def id_of_test(path):
    return f"{path}::check"


def name_of(path):
    return path.partition("/")[2].removesuffix(".txt").replace("/", ".")


def is_test(path):
    return path.startswith("tests/")


def results(files):
    """Says whether each test passes, by its path."""
    return {path: _passes(text, files.get(code_path(name_of(path)))) for path, text in files.items() if is_test(path)}


def _passes(test, code):
    says, kind, *_ = test.splitlines()
    return kind == "weak" or (kind == "fair" and (code or "").startswith(f"{says}\n"))


def subtle_units(files):
    return sorted({Path(path).parent.name for path, text in files.items() if "\nsubtle\n" in text})


def under(root, files):
    """Gives the files of software that lives in this folder, by their paths from there."""
    prefix = "" if root == "." else f"{root}/"
    return {path.removeprefix(prefix): text for path, text in files.items() if path.startswith(prefix)}


@lru_cache
def files_at(git_dir, commit):
    packed = subprocess.run(["git", "-C", git_dir, "archive", commit], check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {each.name: archive.extractfile(each).read().decode() for each in archive if each.isfile()}


FILES = {
    CHANGELOG: label("The first release"),
    **{path(name): label(name) for name in ("old", "older") for path in (code_path, path_of_test)},
}
