"""Releases of each stack start in the sandbox, whoever built them."""

import pytest

from devloop.evaluation.baseline_workspace import BaselineWorkspace
from devloop.testing import greeter
from devloop.testing.script import DONE
from devloop.testing.scripted import ToolCall, reply, write
from tests.evaluation.support import FINISHED
from tests.stacks.node.examples import suite

EXPRESS = """
import express from "express";

express()
  .get("/greet/:name", (request, response) => response.json({ text: `Hello, ${request.params.name}` }))
  .listen(process.env.PORT, process.env.HOST);
"""
FLASK = """
import flask

app = flask.Flask(__name__)
app.get("/greet/<name>")(lambda name: {"text": f"Hello, {name}"})
"""


def passed(report):
    return [
        (result.stop, result.score.trouble, len(result.score.passed)) for result in report.tasks[0].results.values()
    ]


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_both_can_build_on_node_with_packages(evaluate, script):
    [unit] = greeter.DESIGN.units
    script["architect/generate"] = greeter.DESIGN.but(
        units=[unit.but(stack="node", runtime=unit.runtime.but(start="node greet_be.mjs"))],
        conventions=greeter.DESIGN.conventions.but(framework="express", packages={"node": ["express@5"]}),
    )
    script["coder"] = reply(write("greet_be.mjs", EXPRESS), DONE)
    test = 'test("AC1 greets", async () => assert.equal((await api.get("/greet/Ann")).status, 200));'
    script["tester"] = reply(write("it.test.mjs", suite(test)), DONE)
    script["coder/baseline"] = reply(
        ToolCall("use_packages", {"stack": "node", "packages": ["express@5"]}),
        write("app.mjs", EXPRESS),
        write("run", "#!/bin/sh\nexec node app.mjs"),
        FINISHED,
    )

    assert passed(await evaluate("devloop", "baseline")) == [(None, None, 2)] * 2


async def test_the_baseline_can_start_a_packages_own_program(evaluate, script):
    script["coder/baseline"] = reply(
        ToolCall("use_packages", {"packages": ["flask>=3"]}),
        write("app.py", FLASK),
        write("run", "#!/usr/bin/env bash\nexec flask run --host $HOST --port $PORT"),
        FINISHED,
    )

    assert passed(await evaluate("baseline")) == [(None, None, 2)]


def test_the_baseline_is_offered_no_stack_that_the_machine_lacks(services, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    assert list(BaselineWorkspace(tmp_path, services).stacks) == ["python"]
