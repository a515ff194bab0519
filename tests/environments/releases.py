"""Small releases with written recipes, which need no package index, and ways to play cases on them."""

from textwrap import dedent

from devloop.api import Case, Environment, PlayJob
from devloop.records.change.patch import File, Patch
from devloop.records.integration.job import Release
from devloop.records.proof.recipe import Recipe

NOTES = """
    import json, os, pathlib, threading
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    FILE = pathlib.Path(os.environ["DATA_DIR"], "notes.json")

    def load():
        return json.loads(FILE.read_text()) if FILE.exists() else []

    def add(note):
        notes = load()
        FILE.write_text(json.dumps([*notes, note := {"id": len(notes) + 1, **note}]))
        return note

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, reply, page = 200, None, pathlib.Path("public", self.path[1:] or "index.html")
            match self.command, self.path.split("/")[1]:
                case "GET", "notes": reply = load()
                case "POST", "notes": status, reply = 201, add(json.loads(body))
                case "POST", "later": threading.Timer(0.5, add, [json.loads(body)]).start()
                case _, "echo": reply = {"body": body, "headers": dict(self.headers)}
                case _, "boom": raise RuntimeError("the handler blew up")
                case _ if not page.is_file(): status, reply = 404, {"error": "not found"}
            kind = {".html": "text/html", ".js": "text/javascript"}.get(page.suffix, "application/json")
            content = page.read_bytes() if page.is_file() else json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Set-Cookie", "seen=yes")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = answer

    ThreadingHTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
"""
ADD = {"call": "POST /notes", "body": {"title": "a b/c", "tags": [7]}, "expect": {"status": 201}}


def case(name, *steps):
    """Makes a case. A step that is only a call expects to succeed."""
    steps = [{"call": step} if isinstance(step, str) else step for step in steps]
    usual = [{"unit": "app-be", "expect": {"status": 0 if step["call"][0] == "$" else 200}} for step in steps]
    return Case(id=name, steps=[defaults | step for defaults, step in zip(usual, steps, strict=True)])


async def release(store, files, *, health=None, **environment):
    """Commits files, of which those that begin with `#!` are executable."""
    texts = {path: dedent(text).lstrip("\n") for path, text in files.items()}
    written = {
        path: File(blob=await store.add_blob(text.encode()), mode="100755" if text.startswith("#!") else "100644")
        for path, text in texts.items()
    }
    commit = await store.commit(None, Patch(written=written, removed=[]), "A release", "someone")
    recipe = Recipe(environments=[Environment(**{"test": "true", "start": "./run", **environment})], source="written")
    return Release(commit=commit, recipe=recipe, health=health)


async def service(store, source=NOTES, files=None, **environment):
    files = {"app.py": source, "run": "#!/bin/sh\nexec python -S app.py", **(files or {})}
    return await release(store, files, health="/notes", **environment)


def job(new, *cases, previous=None, previous_cases=None, timeout_s=120):
    old_cases = cases if previous and previous_cases is None else previous_cases or []
    return PlayJob(
        base=new.commit, release=new, cases=cases, previous=previous, previous_cases=old_cases, timeout_s=timeout_s
    )
