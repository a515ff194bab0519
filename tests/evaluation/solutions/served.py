"""What the reference services share: routes, JSON, and a state that is saved before each reply.

The reference solutions are model-written. They are here to prove the hidden tests, not to be imitated.
"""

import json
import os
import re
import threading
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

FILE = Path(os.environ["DATA_DIR"], "state.json")
ROUTES = {}
LOCK = threading.Lock()


class Refusal(Exception):
    """Its arguments are the status and the body."""


def route(call):
    return lambda handle: ROUTES.setdefault(re.sub(r"{\w+}", "([^/]+)", call), handle)


def is_integer(value, least, most=float("inf")):
    return type(value) is int and least <= value <= most


def is_text(value, most=float("inf")):
    return isinstance(value, str) and 0 < len(value) <= most


class Handler(StreamRequestHandler):
    """Speaks just enough HTTP, since importing `http.server` would be half of each of the suites' many starts."""

    def handle(self):
        if not (first := self.rfile.readline().decode()):
            return
        method, target, _ = first.split()
        lines = iter(lambda: self.rfile.readline().decode().strip().lower(), "")
        headers, url = dict(line.split(":", 1) for line in lines), urlsplit(target)
        self.query = dict(parse_qsl(url.query))
        try:
            self.body = json.loads(self.rfile.read(int(headers.get("content-length", 0))))
        except ValueError:
            self.body = None
        self.body = self.body if isinstance(self.body, dict) else {}
        with LOCK:
            status, body = self.act(f"{method} {url.path}")
        self.wfile.write(f"HTTP/1.0 {status} -\r\n\r\n{'' if status == 204 else json.dumps(body)}".encode())

    def act(self, call):
        """A refused request saves nothing."""
        self.state = json.loads(FILE.read_text() if FILE.exists() else "{}")
        for pattern, handle in ROUTES.items():
            if match := re.fullmatch(pattern, call):
                try:
                    result = handle(self, *map(unquote, match.groups()))
                except Refusal as refusal:
                    return refusal.args
                FILE.write_text(json.dumps(self.state))
                return result
        return 404, {}


def serve():
    ThreadingTCPServer.allow_reuse_address = True
    ThreadingTCPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
