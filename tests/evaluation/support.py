"""A task that the scripted greeter meets, and what the baseline answers for it."""

import json

from devloop.evaluation.baseline import Finished
from devloop.evaluation.packages import recipe_with
from devloop.evaluation.results import Candidate
from devloop.testing import greeter
from devloop.testing.scripted import reply, submit, write

SECRET = "zebra_quartz"  # is only ever in hidden files
FINISHED = submit(Finished(summary="Done."))
PYTEST = f"python -m pytest tests --junitxml=$JUNIT_XML -p no:{SECRET}"

GREETINGS = f"""
import json, os
from urllib.request import urlopen

def greeting(name):
    return json.load(urlopen(os.environ["BASE_URL"] + "/greet/" + name, timeout=60))["text"]

def test_{SECRET}_is_named():
    assert "{SECRET}" in greeting("{SECRET}")

def test_says_hello():
    assert greeting("Eve") == "Hello, Eve"
"""


def write_task(folder, tests=GREETINGS, *, requirement=greeter.REQUIREMENT, feedback=(), **manifest):
    (folder / "tests").mkdir(parents=True, exist_ok=True)
    (folder / "tests" / f"test_{SECRET}.py").write_text(tests)
    (folder / "requirement.md").write_text(requirement)
    for number, text in enumerate(feedback, start=1):
        (folder / f"feedback-{number}.md").write_text(text)
    manifest = {"kind": "service", "test": PYTEST, "count": tests.count("def test_")} | manifest
    (folder / "task.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in manifest.items()))
    return folder


def run_script(*expression, **preamble):
    return f"#!/usr/bin/env python\n{greeter.service(*expression, **preamble)}"


def candidate(files, **packages):
    return Candidate(files={path: text.encode() for path, text in files.items()}, recipe=recipe_with(packages))


def works_alone(*expression, first=(), **preamble):
    return reply(*first, write("run", run_script(*expression, **preamble)), FINISHED)
