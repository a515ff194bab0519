"""Measures the verdict and the proof of a new service's HTTP tests, against one plain run of them."""

import time
import tracemalloc
from dataclasses import replace

from benchmarks.plain import plain_run_s, runs_counted
from benchmarks.rig import Row, engine_with
from devloop.proof.evidence import Change, Evidence
from devloop.proof.plan import runs_due
from devloop.proof.report import read_report
from devloop.proof.verdict import judge
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckResult, RootResult
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.reports import Report
from devloop.records.proof.verdict import Claims, Criterion
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.script import Script, codes, writes_tests

SERVICE = """\
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

NOTES = []


def add(note):
    if not note.get("text"):
        return 422, {"error": "A note needs a text."}
    NOTES.append({"id": len(NOTES) + 1, "text": note["text"]})
    return 201, NOTES[-1]


def find(path):
    _, kind, *rest = path.split("/")
    if kind == "greet":
        return 200, {"text": "Hello, " + rest[0]}
    if not rest:
        return 200, {"notes": NOTES}
    if int(rest[0]) > len(NOTES):
        return 404, {"error": "There is no such note."}
    return 200, NOTES[int(rest[0]) - 1]


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.answer(*find(self.path))

    def do_POST(self):
        self.answer(*add(json.loads(self.rfile.read(int(self.headers["Content-Length"])))))


HTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
"""
# Seven in ten fail on the scaffold by an assertion. Of the others, two raise an error there and one passes.
_TESTS = {
    "greets": 'reply = api.get("/greet/N@")\n    assert reply.status_code == 200\n'
    '    assert reply.json() == {"text": "Hello, N@"}',
    "adds": 'assert api.post("/notes", json={"text": "@"}).status_code == 201',
    "numbers": 'reply = api.post("/notes", json={"text": "@"})\n    assert reply.status_code == 201\n'
    '    assert reply.json()["id"] == 1',
    "refuses_no_text": 'assert api.post("/notes", json={"title": "@"}).status_code == 422',
    "refuses_empty_text": 'assert api.post("/notes", json={"text": "", "title": "@"}).status_code == 422',
    "begins_empty": 'reply = api.get("/notes")\n    assert reply.status_code == 200\n'
    '    assert reply.json() == {"notes": []}',
    "keeps": 'api.post("/notes", json={"text": "@"})\n    assert api.get("/notes/1").status_code == 200',
    "reads": 'note = api.post("/notes", json={"text": "@"}).json()\n'
    '    assert api.get("/notes/1").json() == note == {"id": 1, "text": "@"}',
    "lists": 'api.post("/notes", json={"text": "@"})\n'
    '    assert api.get("/notes").json() == {"notes": [{"id": 1, "text": "@"}]}',
    "lacks": 'assert api.get("/notes/1@").status_code == 404',
}


def suite(count):
    """Returns tests that each start the service, as the scaffold's fixture does, and so keep a core busy."""
    return "".join(
        f"\ndef test_ac1_{name}_{number}(api):\n    {body.replace('@', str(number))}\n"
        for number in range(count // len(_TESTS))
        for name, body in _TESTS.items()
    )


async def measure(folder):
    rows = [await _build(folder / str(count), count) for count in (30, 300)]
    _decide(10)  # which builds the records' validators
    for name, few, many in zip(("CPU time", "peak memory"), _decide(1000), _decide(10_000), strict=True):
        measured = f"DevLoop's {name} for each test of a verdict, at 10,000 tests over 1,000"
        rows.append(Row(measured, many / few / 10, at_most=1.5))
    return rows


def _decide(count):
    """Returns the CPU time and the memory that it takes to read a new suite's reports, plan its runs and judge it."""
    path, recipe = greeter.TESTS, Recipe(environments=[Environment(test="pytest $JUNIT_XML")], source="rules")
    names = [f"test_ac{number % 10}_{number}_" for number in range(count)]

    def report(run):
        def failure(name):
            kind = "KeyError" if run.tree == "before" and name.startswith("test_ac1") else "AssertionError"
            return f'<failure message="{kind}">{"E  " * 100}</failure>' * (run.tree in ("before", "mutant"))

        cases = (f'<testcase file="{path}" name="{name}">{failure(name)}</testcase>' for name in run.names or names)
        junit, ended = f"<testsuite>{''.join(cases)}</testsuite>".encode(), CommandResult(exit_code=0, output="")
        return read_report(CheckResult(roots=[RootResult(root=".", test=ended, junit=junit)]), recipe, [path])

    claims = Claims(criteria=[Criterion(id=f"AC{n}", tests=[f"{path}::AC{n}"], is_new=True) for n in range(10)])
    evidence = Evidence(Report(), Change(tests=[path], code=[greeter.CODE], mutants=8), {}, claims)
    tracemalloc.start()
    began = time.process_time()
    while due := runs_due(evidence):
        evidence = replace(evidence, runs={**evidence.runs, due[0]: report(due[0])})
    assert judge(evidence).is_proven
    spent = time.process_time() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return spent


async def _build(folder, count):
    script, moments = Script(), {}

    def hand_in(_):
        runs.clear()
        moments["written"] = time.monotonic()
        return writes_tests(suite(count))

    def note(event):
        if event.name == "unit.result":
            moments["judged"], moments["runs"] = time.monotonic(), str(runs)

    script["coder"], script["tester"] = codes(SERVICE), hand_in
    async with engine_with(script, folder / "data") as (engine, _):
        engine.subscribe(note)
        with runs_counted() as runs:
            project = await Driver.build(engine, greeter.REQUIREMENT)
        assert project.outcome == "shipped", project.told
        assert (len(project.calls("tester")), project.state.units["greet-be"].suite.unproven) == (1, [])
        plain_s = await plain_run_s(project.clone(folder / "clone"))
    took_s = moments["judged"] - moments["written"]
    measured = f"The verdict and proof of {count} new HTTP tests, over a plain run of them"
    detail = f"{took_s:.1f} s; plain run {plain_s:.1f} s; {moments['runs']}"
    return Row(measured, took_s / plain_s, at_most=2.5, detail=detail)
