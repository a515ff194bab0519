"""A release, run as a person would: outside any sandbox, with only python3."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from devloop.sandbox.trees import write_tree
from tests.stacks.examples import COUNT_COMMAND, NOTES_SERVICE, design, release_files, unit

ENV = {**os.environ, "PATH": f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin"}
FRONT = """
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(dict(os.environ)).encode())
HTTPServer((os.environ["HOST"], int(os.environ["PORT"])), Handler).serve_forever()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run(*argv, cwd=None, **env):
    return subprocess.run(argv, cwd=cwd, env=ENV | env, capture_output=True, text=True)


@contextmanager
def serving(folder, port, ending=signal.SIGTERM, host="127.0.0.1", **env):
    with subprocess.Popen([folder / "run"], env=ENV | env) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex((host, port)) == 0:
                        break
                time.sleep(0.05)
            yield f"http://{host}:{port}"
        finally:
            process.send_signal(ending)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
async def test_run_starts_the_services_that_the_entry_needs_and_ends_them(tmp_path, ending):
    port, folder = free_port(), tmp_path / "my release"
    plan = design(unit("notes-be", "service"), unit("front-be", "service", needs=["notes-be"], port=port))
    write_tree(folder, await release_files(plan, {"notes-be": NOTES_SERVICE, "front-be": FRONT}))
    with serving(folder, port, ending) as url:
        given = json.load(urlopen(url))
        assert (given["HOST"], given["DATA_DIR"]) == ("127.0.0.1", str(folder / "data"))
        assert json.load(urlopen(given["NOTES_BE_URL"] + "/notes")) == []
    for ended in (url, given["NOTES_BE_URL"]):
        with pytest.raises(OSError, match="refused"):
            urlopen(ended)


async def check_the_designs_host(folder, make_unit, code):
    port, host = free_port(), {"name": "HOST", "description": "Where it listens", "default": "127.0.0.2"}
    plan = design(make_unit("front-be", "service", port=port, env=[host]))
    write_tree(folder, await release_files(plan, {"front-be": code}))
    for address, env in [("127.0.0.2", {}), ("127.0.0.3", {"HOST": "127.0.0.3"})]:
        with serving(folder, port, host=address, **env) as url:
            assert f'"{address}"' in urlopen(f"{url}/echo").read().decode()


async def test_run_listens_where_the_design_says_unless_told_otherwise(tmp_path):
    await check_the_designs_host(tmp_path / "r", unit, FRONT)


async def test_run_says_which_dependency_did_not_start(tmp_path):
    plan = design(unit("notes-be", "service"), unit("front-be", "service", needs=["notes-be"]))
    write_tree(tmp_path / "r", await release_files(plan, {"notes-be": "1 / 0", "front-be": FRONT}))
    result = run(tmp_path / "r/run")
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "notes-be did not start.")
    assert "PORT must be a number" in run(tmp_path / "r/run", PORT="eighty").stderr


async def test_a_command_gets_its_arguments_and_the_persons_folder(tmp_path):
    write_tree(tmp_path / "r", await release_files(design(unit("count-be", "command")), {"count-be": COUNT_COMMAND}))
    (tmp_path / "$PORT words.txt").write_text("a b c")
    result = run("r/run", "$PORT words.txt", cwd=tmp_path, DATA_DIR="here")
    assert (result.returncode, result.stdout, result.stderr) == (0, "3\n", "")
    assert (tmp_path / "here/history").exists()


@pytest.mark.extended
async def test_a_flask_release_installs_serves_and_tests_itself(tmp_path):
    units = [unit("count-be", "command"), unit("notes-be", routes=True), unit("app-be", "service", needs=["notes-be"])]
    sources = {
        "count-be": COUNT_COMMAND,
        "notes-be": """
            from flask import request
            def mount(app):
                app.post("/notes")(lambda: {"text": request.files["f"].read().decode(), "n": request.form["n"]})
        """,
        "app-be": """
            import os, flask, notes_be
            notes_be.mount(app := flask.Flask(__name__))
            app.get("/", endpoint="home")(lambda: "home")
            app.run(os.environ["HOST"], int(os.environ["PORT"]))
        """,
    }
    tests = {
        "count-be": "def test_counts(cli):\n    assert cli.run('-', stdin='a b').stdout == '2\\n'",
        "notes-be": """
            def test_uploads(api):
                api.restart()
                reply = api.post("/notes", files={"f": ("a.txt", b"hi")}, data={"n": 1})
                assert reply.json() == {"text": "hi", "n": "1"}
        """,
        "app-be": "def test_home(api):\n    assert api.get('/').text == 'home'\ndef test_waived():\n    assert False",
    }
    plan, folder = design(*units, framework="flask", packages=["flask>=3"]), tmp_path / "release"
    write_tree(folder, await release_files(plan, sources, tests, {"app-be": ["test_it.py::test_waived"]}))
    with serving(folder, port := free_port(), PORT=str(port)) as url:
        assert urlopen(url).read() == b"home"

    (folder / "data/mine").touch()
    passing = run(folder / "test", DATA_DIR=str(folder / "data"))
    assert (passing.returncode, passing.stdout.count("1 passed")) == (0, 3), passing.stdout + passing.stderr
    assert (folder / "data/mine").exists()

    (folder / "units/count-be/code/count_be.py").write_text("print(0)")
    failing = run(folder / "test")
    assert (failing.returncode, failing.stdout.splitlines()[-1]) == (1, "Failed: count-be")
    assert "Installing" not in failing.stderr
