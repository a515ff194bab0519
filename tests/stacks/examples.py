"""Small units and designs, and the real sandbox to run them in."""

from textwrap import dedent

from devloop.api import Bench, Case, Design, Exports, UnitDesign, under
from devloop.engine.rules.release import scripts
from devloop_plugins.stacks.node import NodeStack
from devloop_plugins.stacks.python import PythonStack

STACK, NODE = PythonStack(), NodeStack()
STACKS = {"python": STACK, "node": NODE}

NOTES_SERVICE = """
import json, os, pathlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILE = pathlib.Path(os.environ["DATA_DIR"], "notes.json")

class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        notes = json.loads(FILE.read_text()) if FILE.exists() else []
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/boom":
            raise RuntimeError("the handler blew up")
        if self.path.startswith("/echo"):
            return self.reply(200, {"path": self.path, "headers": dict(self.headers), "body": body.decode(),
                                    "greeting": os.environ.get("GREETING")})
        if self.path != "/notes":
            return self.reply(404, {"error": "not found"})
        if self.command == "GET":
            return self.reply(200, notes)
        if self.command == "DELETE":
            FILE.write_text("[]")
            return self.reply(204, None)
        notes.append({"id": len(notes) + 1, **json.loads(body)})
        FILE.write_text(json.dumps(notes))
        self.reply(201, notes[-1])

    do_GET = do_POST = do_DELETE = handle_any

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Set-Cookie", "seen=yes; Path=/")
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

ThreadingHTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
"""

COUNT_COMMAND = """
import os, pathlib, sys
if len(sys.argv) < 2:
    sys.exit("name a file")
with pathlib.Path(os.environ["DATA_DIR"], "history").open("a") as history:
    history.write(sys.argv[1] + "\\n")
print(len((sys.stdin.read() if sys.argv[1] == "-" else open(sys.argv[1]).read()).split()))
"""


def unit(unit_id, kind="library", *, needs=(), routes=False, api=(), **runtime):
    start = {} if kind in ("library", "pages") else {"start": f"python -m {unit_id.replace('-', '_')}"}
    return UnitDesign(
        id=unit_id,
        summary="A unit",
        depends_on=list(needs),
        runtime={"kind": kind, **start, **runtime},
        exports={"http": [{"method": "GET", "path": "/notes"}] if routes else [], "api": list(api)},
        acceptance=[{"id": "AC1", "text": "It works"}],
    )


def node_unit(unit_id, kind="library", **details):
    start = {"start": f"node {unit_id.replace('-', '_')}.mjs"} if kind in ("service", "command") else {}
    return unit(unit_id, kind, **start | details).but(stack="node")


def with_routes(subject, *paths):
    return subject.but(exports=Exports(http=[{"method": "GET", "path": path} for path in paths]))


def case(name, *steps):
    steps = [{"call": step} if isinstance(step, str) else step for step in steps]
    return Case(id=name, steps=[{"unit": "any-be", "expect": {"status": 200}, **step} for step in steps])


def design(*units, framework="none", packages=(), npm=(), cases=None):
    """The last unit is the entry."""
    return Design(
        conventions={"framework": framework, "errors": "", "packages": {"python": list(packages), "node": list(npm)}},
        units=list(units),
        entry=units[-1].id,
        cases=cases or [case("any", "GET /")],
        readme="An example",
    )


def tree(files):
    return {path: dedent(text).encode() for path, text in files.items()}


def code_of(plan, sources):
    """`sources` holds, by unit, a module's text or a whole folder."""
    return {name: _files(source, plan.unit(name), "{}.py", "{}.mjs") for name, source in sources.items()}


def _files(source, subject, in_python, in_node):
    name = (in_python if subject.stack == "python" else in_node).format(subject.module)
    return tree({name: source} if isinstance(source, str) else source)


async def pinned(plan):
    return {name: await STACKS[name].resolve(plan) for name in plan.stacks}


async def bench(plan, sources, tests):
    tests = _files(tests, plan.unit(plan.entry), "test_it.py", "it.test.mjs")
    return Bench(design=plan, unit_id=plan.entry, code=code_of(plan, sources), tests=tests, packages=await pinned(plan))


async def release_files(plan, sources, tests=None, waived=None):
    parts = {name: STACKS[name].release(plan, pins, waived or {}) for name, pins in (await pinned(plan)).items()}
    files = {path: content for part in parts.values() for path, content in part.files.items()}
    files |= scripts(parts, plan.unit(plan.entry).stack)
    for name, code in code_of(plan, sources).items():
        files |= under(f"units/{name}/code", code)
    for name, text in (tests or {}).items():
        files |= under(f"units/{name}/tests", _files(text, plan.unit(name), "test_it.py", "it.test.mjs"))
    return files


def results(report):
    return {outcome.test.partition("::")[2]: outcome.result for outcome in report.outcomes}
