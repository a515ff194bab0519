"""The baseline's releases start in the sandbox, with the packages of either stack."""

import pytest

from devloop.api import Machine
from devloop.evaluation.baseline_workspace import BaselineWorkspace
from devloop.testing.scripted import ToolCall, reply, write
from tests.evaluation.support import FINISHED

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
async def test_the_baseline_can_build_on_node_with_packages(evaluate, script):
    script["coder/baseline"] = reply(
        ToolCall("use_packages", {"stack": "node", "packages": ["express@5"]}),
        write("app.mjs", EXPRESS),
        write("run", "#!/bin/sh\nexec node app.mjs"),
        FINISHED,
    )

    assert passed(await evaluate("baseline")) == [(None, None, 2)]


@pytest.mark.extended
async def test_the_baseline_can_start_a_packages_own_program(evaluate, script):
    script["coder/baseline"] = reply(
        ToolCall("use_packages", {"packages": ["flask>=3"]}),
        write("app.py", FLASK),
        write("run", "#!/usr/bin/env bash\nexec flask run --host $HOST --port $PORT"),
        FINISHED,
    )

    assert passed(await evaluate("baseline")) == [(None, None, 2)]


async def test_the_baseline_is_offered_no_stack_that_the_machine_lacks(services, tmp_path, monkeypatch):
    async def machine():
        return Machine(pythons=["3.11"])

    monkeypatch.setattr(services.environments, "machine", machine)
    await (workspace := BaselineWorkspace(tmp_path, services.environments)).prepare()

    assert workspace.stacks == ["python"]
