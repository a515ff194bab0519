"""Small designs."""

from devloop.api import Case, Design, UnitDesign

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


def unit(unit_id, kind="library", *, needs=(), routes=(), api=(), tables=(), paths=(), summary="A unit", **runtime):
    return UnitDesign(
        id=unit_id,
        summary=summary,
        depends_on=list(needs),
        paths=list(paths),
        runtime={"kind": kind, **({"health": "/health"} if kind == "service" else {}), **runtime},
        exports={
            "http": [{"method": "GET", "path": path, "responses": {"200": {}}} for path in routes],
            "api": list(api),
            "tables": list(tables),
        },
        acceptance=[{"id": "AC1", "text": "It works"}],
    )


def case(name, *steps):
    steps = [{"call": step} if isinstance(step, str) else step for step in steps]
    return Case(id=name, steps=[{"unit": "any-be", "expect": {"status": 200}, **step} for step in steps])


def design(*units, name="note-book", framework="none", packages=(), web=(), services=(), cases=None):
    """The last unit is the entry."""
    packages = {"python": list(packages), "web": list(web)}
    return Design(
        name=name,
        conventions={"framework": framework, "errors": "", "packages": packages, "services": list(services)},
        units=list(units),
        entry=units[-1].id,
        cases=cases or [case("any", "GET /")],
        readme="An example",
    )
