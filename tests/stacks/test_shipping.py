"""Whole projects through the real engine, with only the model scripted, and then used from a clean clone."""

from contextlib import asynccontextmanager
from textwrap import dedent

import aiohttp
import pytest
from playwright.async_api import expect
from tests.stacks.node import examples as in_node
from tests.stacks.node.examples import PAGE, suite

from devloop.api import DesignPatch, Exports, PrdRevision
from devloop.testing.driver import Driver
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write
from tests.stacks import examples as in_python
from tests.stacks.examples import node_unit, unit
from tests.support import shell
from tests.support.browser import browser

FLASK_ROUTES = """
    import os, sqlite3
    from contextlib import closing
    from flask import request

    def query(sql, *values):
        with closing(sqlite3.connect(os.environ["DATA_DIR"] + "/notes.db")) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS notes (title)")
            return db.execute(sql, values).fetchall()

    def mount(app):
        @app.get("/notes")
        def notes():
            return [{"title": title} for (title,) in query("SELECT title FROM notes")]

        @app.post("/notes")
        def add():
            query("INSERT INTO notes VALUES (?)", request.json["title"])
            return request.json, 201
"""
FLASK_ENTRY = """
    import os, flask, notes_be

    app = flask.Flask(__name__, static_folder=os.environ["NOTES_FE_DIR"], static_url_path="")
    notes_be.mount(app)
    app.get("/")(lambda: app.send_static_file("index.html"))
    app.run(os.environ["HOST"], int(os.environ["PORT"]))
"""
NODE_ENTRY = """
    import { readFile } from "node:fs/promises";
    import { createServer, request as send } from "node:http";

    const TYPES = { html: "text/html", css: "text/css", js: "text/javascript" };

    createServer(async (request, response) => {
      const { url, method, headers } = request;
      if (url === "/notes") {
        const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
        return request.pipe(send(process.env.NOTES_BE_URL + url, { method, headers }, relay));
      }
      const [name, type] = (url === "/" ? "index.html" : url).match(/\\w+\\.(\\w+)$/) ?? [];
      const content = await readFile(`${import.meta.dirname}/public/${name}`).catch(() => null);
      response.writeHead(content ? 200 : 404, { "Content-Type": TYPES[type] ?? "text/plain" }).end(content);
    }).listen(process.env.PORT, process.env.HOST);
"""
API_TEST = """
    def test_ac1_keeps_a_note(api):
        api.post("/notes", json={"title": "a"})
        assert [note["title"] for note in api.get("/notes").json()] == ["a"]
"""
PAGE_TEST = suite("""
    test("AC1 shows a note that was added", async () => {
      await page.open("/");
      await page.fill("#title", "Buy milk");
      await page.click("#add");
      assert.deepEqual(page.texts("#notes li"), ["Buy milk"]);
    });
""")
NOTES_ROUTES = [("GET", "/notes", "200"), ("POST", "/notes", "201")]
NOTES_STEPS = [
    {"unit": "notes-fe", "call": "GET /", "expect": {"status": 200, "json": {"$pattern": "app.js"}}},
    {"unit": "notes-be", "call": "POST /notes", "body": {"title": "a"}, "expect": {"status": 201}},
    {"unit": "notes-be", "call": "GET /notes", "expect": {"status": 200, "json": [{"title": "a"}]}},
]


def exporting(subject, *routes):
    http = [{"method": method, "path": path, "responses": {status: {}}} for method, path, status in routes]
    return subject.but(exports=Exports(http=http))


def by_unit(folders):
    def answer(request):
        return reply(*(write(path, dedent(text)) for path, text in folders[request.call.unit_id].items()), DONE)

    return answer


@pytest.fixture
def ship(engine, script, tmp_path):
    """Gives the project, and a clone of its tag."""

    async def ship(units, steps, code, tests, **conventions):
        cases = [{"id": "journey", "requirements": ["R1"], "steps": steps}]
        script["architect/generate"] = in_python.design(*units, cases=cases, **conventions)
        script["coder"], script["tester"] = by_unit(code), by_unit(tests)
        project = await Driver.build(engine)
        assert project.outcome == "shipped", project.told
        project.git("clone", "--quiet", "--branch", "shipped-v1-1", ".", str(tmp_path / "clone"))
        return project, tmp_path / "clone"

    return ship


def person_runs(*argv, cwd, **options):
    return shell.run(*argv, cwd=cwd, PATH=shell.path_without_devloop(), **options)


@asynccontextmanager
async def serving(clone):
    port = shell.free_port()
    async with shell.started("./run", cwd=clone, PORT=port, PATH=shell.path_without_devloop()) as process:
        async with aiohttp.ClientSession() as session:
            await shell.until_serving(process, session, url := f"http://127.0.0.1:{port}/")
        yield url


async def assert_the_page_keeps_a_note(clone):
    async with serving(clone) as url, browser() as chromium:
        page, errors = await chromium.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(url)
        await page.get_by_label("Title").fill("<b>牛乳</b>")
        await page.get_by_role("button", name="Add").click()
        await expect(page.get_by_role("listitem")).to_have_text(["<b>牛乳</b>"], timeout=60_000)
        await page.reload()
        await expect(page.get_by_role("listitem")).to_have_text(["<b>牛乳</b>"], timeout=60_000)
        assert errors == []


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_a_python_entry_serves_node_pages_that_call_a_python_back_end(ship, script, model):
    units = [
        exporting(unit("notes-be"), *NOTES_ROUTES),
        exporting(node_unit("notes-fe", "pages", needs=["notes-be"]), ("GET", "/", "200")),
        unit("app-be", "service", needs=["notes-be", "notes-fe"], health="/"),
    ]
    forgetful = PAGE | {"public/app.js": PAGE["public/app.js"].replace("await save(note);", "")}
    code = {"notes-be": {"notes_be.py": FLASK_ROUTES}, "notes-fe": forgetful, "app-be": {"app_be.py": FLASK_ENTRY}}
    serves = "def test_ac1_serves_the_script(api):\n    assert api.get('/app.js').status_code == 200"
    tests = {
        "notes-be": {"test_it.py": API_TEST},
        "notes-fe": {"it.test.mjs": PAGE_TEST},
        "app-be": {"test_it.py": serves},
    }
    script["coder/retry"] = by_unit({"notes-fe": PAGE})

    project, clone = await ship(units, NOTES_STEPS, code, tests, framework="flask", packages=["flask>=3"])

    failures = [result["first_failure"] for result in project.events("unit.result") if not result["ok"]]
    assert failures == ['it.test.mjs::AC1 shows a note that was added: expected ["Buy milk"], got []']
    assert {request.call.unit_id for request in model.requests if "NOTES_FE_DIR" in request.prompt} == {"app-be"}
    await assert_the_page_keeps_a_note(clone)
    assert not (clone / ".node").exists(), "only its tests need Node"
    tested = await person_runs("./test", cwd=clone)
    assert (tested.code, tested.out.count("1 passed")) == (0, 3), tested.out + tested.err
    assert (await person_runs("git", "status", "--porcelain", cwd=clone)).out == ""
    assert "://" not in (clone / "runtime/node/package-lock.json").read_text()


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_feedback_puts_a_node_entry_with_a_page_in_front_of_a_shipped_python_service(ship, script):
    back = exporting(unit("notes-be", "service", health="/notes"), *NOTES_ROUTES)
    front = exporting(node_unit("notes-fe", "service", needs=["notes-be"], health="/"), ("GET", "/", "200"))
    code = {"notes-be": {"notes_be.py": in_python.NOTES_SERVICE}, "notes-fe": {"notes_fe.mjs": NODE_ENTRY, **PAGE}}
    tests = {"notes-be": {"test_it.py": API_TEST}, "notes-fe": {"it.test.mjs": PAGE_TEST}}
    project, clone = await ship([back], NOTES_STEPS[1:], code, tests)
    script["pm/incremental"] = PrdRevision(change="A page", background="People want a page.")
    cases = [{"id": "page", "steps": NOTES_STEPS[:1]}]
    script["architect/revise"] = DesignPatch(summary="A page", units=[front], entry=front.id, cases=cases)

    await project.say("Add a page, served by Node.")

    assert project.tags[-1] == "shipped-v2-2", project.told
    assert project.calls("coder") == [("implement", "notes-be"), ("implement", "notes-fe")]
    assert (await person_runs("git", "pull", "--quiet", "origin", "shipped-v2-2", cwd=clone)).code == 0
    await assert_the_page_keeps_a_note(clone)


@pytest.mark.parametrize(
    ("make", "code", "tests"),
    [
        pytest.param(
            unit,
            {"count_be.py": in_python.COUNT_COMMAND},
            {"test_it.py": "def test_ac1_counts(cli):\n    assert cli.run('-', stdin='a b').stdout == '2\\n'"},
            id="python",
        ),
        pytest.param(
            node_unit,
            {"count_be.mjs": in_node.COUNT_COMMAND},
            {"it.test.mjs": suite('test("AC1 needs a file", async () => assert.equal((await cli.run()).status, 2));')},
            id="node",
            marks=pytest.mark.extended,
        ),
    ],
)
async def test_a_command_line_tool_ships(ship, tmp_path, make, code, tests):
    steps = [
        {"call": "$ echo a b > in.txt && ./run in.txt", "expect": {"status": 0, "stdout": "2\n"}},
        {"call": "$ ./run -", "body": "{{step1}} more words", "expect": {"status": 0, "stdout": "3\n"}},
    ]
    steps = [{"unit": "count-be", **step} for step in steps]

    await ship([make("count-be", "command")], steps, {"count-be": code}, {"count-be": tests})

    (tmp_path / "words.txt").write_text("one two three four")
    assert await person_runs("clone/run", "words.txt", cwd=tmp_path) == shell.Ended(0, "4\n", "")


@pytest.mark.parametrize(
    ("make", "code", "tests", "call", "program"),
    [
        pytest.param(
            unit,
            {"sum_db.py": "def add(a, b):\n    return a + b"},
            {"test_it.py": "import sum_db\ndef test_ac1_adds():\n    assert sum_db.add(1, 1) == 2"},
            "python -c",
            "from sum_db import add; print(add(2, 3))",
            id="python",
        ),
        pytest.param(
            node_unit,
            {"sum_db.mjs": "export const add = (a, b) => a + b;"},
            {"it.test.mjs": suite('import { add } from "sum_db";\ntest("AC1", () => assert.equal(add(1, 1), 2));')},
            "node -e",
            "import { add } from 'sum_db'; console.log(add(2, 3))",
            id="node",
            marks=pytest.mark.extended,
        ),
    ],
)
async def test_a_library_ships(ship, tmp_path, make, code, tests, call, program):
    steps = [{"unit": "sum-db", "call": f'$ {call} "{program}"', "expect": {"status": 0, "stdout": "5\n"}}]

    _, clone = await ship([make("sum-db", api=["add(a, b)"])], steps, {"sum-db": code}, {"sum-db": tests})

    assert "./run SCRIPT" in (clone / "README.md").read_text()
    (tmp_path / "mine.mjs").write_text(program)  # Python doesn't mind the name
    assert await person_runs("clone/run", "mine.mjs", cwd=tmp_path) == shell.Ended(0, "5\n", "")
