"""Provides a tiny library with a bug, and the replies that fix it.

Its tests need no install, and so no package index.
"""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from devloop.product.objects import ObjectStore
from devloop.product.origins import Tips
from devloop.product.sources import Source
from devloop.records.change.model import Coverage
from devloop.records.change.plan import Place, Plan, PlannedRequirement
from devloop.records.errors import UsageError
from devloop.records.roles.tasks import Done
from devloop.records.state.project import NewProject, Origin, Project
from devloop.testing.script import Script
from devloop.testing.scripted import ModelReply, ToolCall, reply, submit, write

CODE_PATH, TEST_PATH = "slugs.py", "tests/test_slugs.py"

CODE = '''\
"""Turns titles into the last part of a URL."""

import re


def slugify(title):
    return re.sub(r"[^a-z0-9]", "-", title.lower()).strip("-")
'''
FIXED = CODE.replace('0-9]"', '0-9]+"')

TESTS = """\
import unittest

import slugs


class SlugifyTest(unittest.TestCase):
    def test_words_are_joined(self):
        self.assertEqual(slugs.slugify("Hello World"), "hello-world")

    def test_ends_are_trimmed(self):
        self.assertEqual(slugs.slugify("(draft)"), "draft")
"""

_RUNNER = '''\
"""Runs the tests of the files that are named, or of all, and writes a JUnit report."""

import sys
import unittest
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

report, *files = sys.argv[1:]
cases = Element("testsuite")
for file in files or sorted(Path("tests").glob("test_*.py")):
    module = str(Path(file).with_suffix("")).replace("/", ".")
    for group in unittest.defaultTestLoader.loadTestsFromName(module):
        for test in group if isinstance(group, unittest.TestSuite) else [group]:
            result = test.run()
            owner, _, name = test.id().rpartition(".")
            case = SubElement(cases, "testcase", classname=owner, name=name)
            for kind, found in {"failure": result.failures, "error": result.errors, "skipped": result.skipped}.items():
                for _, text in found:
                    SubElement(case, kind, message=text.strip().rpartition("\\n")[2]).text = text
                    print(test.id(), text)
Path(report).write_bytes(tostring(cases))
sys.exit(cases.find("*/failure") is not None or cases.find("*/error") is not None)
'''

FILES = {
    ".github/devloop.yml": "environment:\n  test: python -S run_tests.py $JUNIT_XML $TEST_FILES\n",
    ".gitignore": "__pycache__/\n*.log\n",
    "README.md": "# slugs\n\n`slugify(title)` turns a title into the last part of a URL.\n",
    "run_tests.py": _RUNNER,
    CODE_PATH: CODE,
    TEST_PATH: TESTS,
}

ISSUE = 'Slugs have double hyphens\n\n`slugify("Hello, World")` gives `hello--world`. It should give `hello-world`.'

PLAN = Plan(
    title="Collapse runs of separators in slugify",
    summary="slugify wrote a hyphen for every separator. It now writes one for each run of them.",
    requirements=[PlannedRequirement(id="R1", text="slugify turns each run of separators into one hyphen.")],
    decisions=["A run of hyphens in the title also becomes one."],
    places=[Place(path=CODE_PATH), Place(path=TEST_PATH)],
)
RUN_TESTS = ToolCall("run_tests", {})


def method(name: str, title: str, slug: str) -> str:
    """Returns one more test, to be added to `TESTS`."""
    return f'\n    def test_{name}(self):\n        self.assertEqual(slugs.slugify("{title}"), "{slug}")\n'


def named(name: str) -> str:
    """Returns the id by which a Tester names a test of `method`."""
    return f"{TEST_PATH}::SlugifyTest::test_{name}"


NEW_TESTS = TESTS + method("runs_are_collapsed", "Hello, World", "hello-world")
COVERAGE = Coverage(tests={"R1": [named("runs_are_collapsed")]})


def codes(source: str = FIXED, *also: ToolCall, message: str = PLAN.title) -> ModelReply:
    return reply(write(CODE_PATH, source), *also, submit(Done(summary=message)))


def writes_tests(source: str = NEW_TESTS, coverage: Coverage = COVERAGE, *also: ToolCall) -> ModelReply:
    return reply(write(TEST_PATH, source), *also, submit(coverage))


def script_the_fix(script: Script) -> None:
    """Sets the replies that take `ISSUE` to a proven change."""
    script["pm/plan"] = PLAN
    script["coder/implement"] = codes(FIXED, RUN_TESTS)
    script["tester/write"] = writes_tests()


@dataclass(frozen=True)
class Library:
    """Makes a git repository in a folder.

    It is also a source for the engine, which fetches from it and never pushes.
    """

    path: Path
    ORIGIN = "library"

    @classmethod
    def create(cls, path: Path, files: Mapping[str, str | None] = FILES) -> Self:
        path.mkdir(parents=True)
        library = cls(path)
        library.git("init", "--quiet", "--template=", "--initial-branch=main")
        library.commit(files, "Add slugify")
        return library

    def git(self, *args: str) -> str:
        argv = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *args]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run(argv, cwd=self.path, env=env, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files: Mapping[str, str | None], message: str) -> str:
        """Commits files to the branch that is checked out, even ignored ones. None removes a file."""
        for name, content in files.items():
            (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.write_text(content)
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--message", message)
        return self.git("rev-parse", "HEAD")

    def request(self, text: str = ISSUE) -> NewProject:
        """Returns a request for a change, for an engine that has this as the source of `Library.ORIGIN`."""
        origin = Origin(kind=self.ORIGIN)
        return NewProject(text=text, owner="ann", mode="linked-existing", origin=origin, repository=str(self.path))

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        """Fetches `main`, and `devloop/PID` if a test has made that branch."""
        source, branch = Source.in_folder(self.path), f"refs/heads/devloop/{project.id}"
        if (base := await store.fetch(source, "refs/heads/main")) is None:
            raise UsageError(f"{self.path} has no commit.")
        own = await store.fetch(source, branch) if (self.path / ".git" / branch).exists() else None
        return Tips("main", base, own.commit if own else None)
