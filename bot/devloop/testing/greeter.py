"""Holds what each role would answer for a small project that ships."""

from devloop.records.design.model import Design
from devloop.records.prd.model import PrdDraft

REQUIREMENT = "A service that greets people by name at GET /greet/{name}."
CODE = "src/greeter/__main__.py"
TESTS = "tests/test_greet.py"

PRD = PrdDraft.model_validate(
    {
        "language": "en",
        "title": "Greeter",
        "summary": "Greets people by name.",
        "background": "A greeting is needed.",
        "personas": [{"name": "Caller", "need": "A greeting"}],
        "scope": {"included": ["Greeting"]},
        "success_metrics": ["A name is greeted"],
        "features": [{"name": "Greeting", "requirements": [{"id": "R1", "text": "A name is greeted."}]}],
        "flows": [{"name": "Greet", "steps": ["Call GET /greet/Ann"]}],
        "prototypes": [{"view": "api", "title": "Calls", "example": "GET /greet/Ann"}],
    }
)

DESIGN = Design.model_validate(
    {
        "name": "greeter",
        "conventions": {"framework": "none", "errors": "none"},
        "units": [
            {
                "id": "greet-be",
                "summary": "Serves greetings.",
                "paths": [CODE],
                "runtime": {"kind": "service", "health": "/greet/x", "port": 8123},
                "exports": {
                    "http": [{"method": "GET", "path": "/greet/{name}", "responses": {"200": {"text": "string"}}}]
                },
                "acceptance": [{"id": "AC1", "text": "It answers 'Hello, NAME'.", "requirements": ["R1"]}],
            }
        ],
        "entry": "greet-be",
        "cases": [
            {
                "id": "greets",
                "requirements": ["R1"],
                "steps": [
                    {
                        "unit": "greet-be",
                        "call": "GET /greet/Bob",
                        "expect": {"status": 200, "json": {"text": "Hello, Bob"}},
                    }
                ],
            }
        ],
        "readme": "Greets people.",
    }
)


def service(text: str = '"Hello, " + name', preamble: str = "") -> str:
    """Returns the service's code. `text` is the expression for its greeting."""
    return f"""{preamble}
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def greeting(self, name):
        return {text}

    def do_GET(self):
        body = json.dumps({{"text": self.greeting(self.path.rpartition("/")[2])}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
"""


def greeting_test(name: str = "Ann", text: str | None = None, test: str = "test_ac1_greets") -> str:
    return f"""
def {test}(api):
    reply = api.get("/greet/{name}")
    assert reply.status_code == 200
    assert reply.json()["text"] == "{text or "Hello, " + name}"
"""
