"""A release, run as a person would: outside any sandbox."""

import asyncio
import json
import os
import signal
from urllib.request import urlopen

import pytest

from devloop.sandbox.trees import write_tree
from tests.stacks import examples as in_python
from tests.stacks.examples import design, node_unit, release_files, unit
from tests.stacks.node.examples import COUNT_COMMAND, NOTES_SERVICE, suite
from tests.stacks.test_release import ENV, check_the_designs_host, free_port, run, serving
from tests.support.tools import conda_program

pytestmark = pytest.mark.extended


@pytest.fixture(autouse=True)
def _with_this_node(monkeypatch):
    monkeypatch.setitem(ENV, "PATH", os.environ["PATH"])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
async def test_run_starts_the_services_that_the_entry_needs_and_ends_them(tmp_path, ending):
    port, folder = free_port(), tmp_path / "my release #1"
    plan = design(unit("notes-be", "service"), node_unit("front-be", "service", needs=["notes-be"], port=port))
    write_tree(folder, await release_files(plan, {"notes-be": in_python.NOTES_SERVICE, "front-be": NOTES_SERVICE}))
    with serving(folder, port, ending) as url:
        given = json.load(urlopen(f"{url}/echo"))["env"]
        assert (given["HOST"], given["DATA_DIR"]) == ("127.0.0.1", str(folder / "data"))
        assert json.load(urlopen(given["NOTES_BE_URL"] + "/notes")) == []
    for ended in (url, given["NOTES_BE_URL"]):
        with pytest.raises(OSError, match="refused"):
            urlopen(ended)


async def test_run_listens_where_the_design_says_unless_told_otherwise(tmp_path):
    await check_the_designs_host(tmp_path / "r", node_unit, NOTES_SERVICE)


async def test_run_says_what_is_missing(tmp_path):
    plan = design(node_unit("notes-be", "service"), node_unit("front-be", "service", needs=["notes-be"]))
    write_tree(tmp_path / "r", await release_files(plan, {"notes-be": "nothing()", "front-be": NOTES_SERVICE}))
    result = run(tmp_path / "r/run")
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "notes-be did not start.")
    assert "PORT must be a number" in run(tmp_path / "r/run", PORT="eighty").stderr
    (tmp_path / "dirname").symlink_to("/usr/bin/dirname")
    assert run(tmp_path / "r/run", PATH=str(tmp_path)).stderr == "Node.js 20.19 or later is needed, with npm.\n"


@pytest.mark.parametrize("newer", [None, "nodejs=24"])
async def test_a_command_installs_runs_in_the_persons_folder_and_tests_itself(tmp_path, newer):
    folders = [str((await asyncio.to_thread(conda_program, newer, "node")).parent)] if newer else []
    path = os.pathsep.join([*folders, os.environ["PATH"]])
    units = [node_unit("time-mw"), node_unit("count-be", "command", needs=["time-mw"])]
    sources = {"time-mw": 'export { default as ms } from "ms";', "count-be": 'import "time_mw";' + COUNT_COMMAND}
    tests = {
        "time-mw": suite('import { ms } from "time_mw";\ntest("parses", () => assert.equal(ms("1s"), 1000));'),
        "count-be": suite("""
            test("counts", async () => assert.equal((await cli.run(["-"], { stdin: "a b" })).stdout, "2\\n"));
            test("is waived", () => assert.fail());
        """),
    }
    waived = {"count-be": ["it.test.mjs::is waived"]}
    write_tree(tmp_path / "r", await release_files(design(*units, npm=["ms@2"]), sources, tests, waived))
    (tmp_path / "package.json").write_text('{"type": "commonjs"}')  # of a repository that holds the release
    (tmp_path / "$PORT words.txt").write_text("a b c")

    result = run("r/run", "$PORT words.txt", cwd=tmp_path, DATA_DIR="here", PATH=path)
    assert (result.returncode, result.stdout) == (0, "3\n"), result.stderr
    assert (tmp_path / "here/history").exists()
    result = run("r/run", cwd=tmp_path, PATH=path)
    assert (result.returncode, result.stderr) == (2, "name a file\n")

    passing = run(tmp_path / "r/test", PATH=path)
    assert (passing.returncode, "1 passed, 1 waived" in passing.stdout) == (0, True), passing.stdout + passing.stderr
    (tmp_path / "r/units/time-mw/code/time_mw.mjs").write_text("export const ms = () => process.exit(0);")
    failing = run(tmp_path / "r/test", PATH=path)
    assert (failing.returncode, failing.stdout.splitlines()[-1], failing.stderr) == (1, "Failed: time-mw", "")


async def test_a_failure_in_one_stack_does_not_hide_the_others_tests(tmp_path):
    plan = design(node_unit("notes-be", "service"), unit("client-mw", needs=["notes-be"]))
    tests = {
        "notes-be": suite('test("lists", async () => assert.deepEqual((await api.get("/notes")).json(), [1]));'),
        "client-mw": "import os\ndef test_has_the_url(): assert os.environ['NOTES_BE_URL']",
    }
    write_tree(tmp_path / "r", await release_files(plan, {"notes-be": NOTES_SERVICE, "client-mw": ""}, tests))
    result = run(tmp_path / "r/test")
    assert result.returncode == 1
    for line in ("GET /notes -> 200 []", "Failed: notes-be", "All Python units passed."):
        assert line in result.stdout.splitlines(), result.stdout + result.stderr
