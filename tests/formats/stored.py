"""Looks at stored projects without opening them, and scripts roles for the layout of format 1."""

import json
import subprocess

from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write
from tests.support import words


def roots(data):
    return {json.loads(path.read_bytes())["name"]: path.parent for path in data.path.glob("*/*/*/p-*/project.json")}


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def git(folder, *args):
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def codes(word, unit_id=words.UNIT, root="."):
    path = f"{root}/units/{unit_id}/code/{unit_id.replace('-', '_')}.py"
    return reply(write(path, words.source(repr(word))), DONE)


def checks(word, unit_id=words.UNIT, root="."):
    suite = words.suite(unit_id, f"word() == {word!r}").replace("words.", "")
    return reply(write(f"{root}/units/{unit_id}/tests/test_word.py", suite), DONE)
