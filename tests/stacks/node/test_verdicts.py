import pytest

from devloop.engine.rules.verdicts import unit_failures
from devloop_plugins.stacks.node import NodeStack
from tests.stacks import examples as in_python
from tests.stacks.examples import NODE, STACK, bench, design, node_unit, results, unit, with_routes
from tests.stacks.node.examples import COUNT_COMMAND, NOTES_SERVICE, PAGE, pages, suite

pytestmark = pytest.mark.extended

LIBRARY = design(node_unit("sum-be", api=["add(a, b)"]))
SERVICE = design(node_unit("notes-be", "service", env=[{"name": "GREETING", "description": "", "default": "hello"}]))
ADDS = suite('import { add } from "sum_be";\ntest("adds", () => assert.equal(add(1, 2), 3));')
WRONG = "export const add = (a, b) => a - b;\n"


async def outcomes_of(sandbox, plan, sources, tests):
    report = await NODE.test(await bench(plan, sources, tests), sandbox.run_job)
    assert report.finished, report.output
    return {outcome.test.partition("::")[2]: outcome for outcome in report.outcomes}


def not_passed(outcomes):
    return {name: outcome.stack for name, outcome in outcomes.items() if outcome.result != "passed"}


async def test_a_library_is_tested_on_fresh_state_and_failures_show_their_values(either_sandbox):
    tests = """
        import { add, seen } from "sum_be";
        function leaveTraces() {
          assert.deepEqual([seen, fs.readdirSync(dataDir)], [[], []]);
          seen.push(1);
          fs.writeFileSync(`${dataDir}/file`, "");
          setInterval(() => {}, 1000);
        }
        test("GET /a (1) [b] + 在庫?", leaveTraces);
        test('GET /a', leaveTraces);
        test("wrong", () => assert.deepEqual({ sum: add(1, 2) }, { sum: "三" }));
        test("skips", (t) => t.skip());
        test("is to do", { todo: true }, () => {});
        test("lacks a fixture", () => api.get("/"));
    """
    outcomes = await outcomes_of(either_sandbox, LIBRARY, {"sum-be": WRONG + "export const seen = [];"}, suite(tests))

    assert [each.result for each in outcomes.values()] == ["passed", "passed", "failed", "skipped", "skipped", "failed"]
    assert (outcomes["wrong"].expected, outcomes["wrong"].got) == ({"sum": "三"}, {"sum": -1})
    assert "it.test.mjs:15" in outcomes["wrong"].stack
    assert "there is no `api`" in outcomes["lacks a fixture"].stack


@pytest.mark.parametrize(
    ("code", "evidence"),
    [
        ("process.exit(0);\n" + WRONG, "ended before this test did"),
        ("export const add = () => process.exit(0);", "ended before this test did"),
        ("export const add = (:", "SyntaxError"),
        ("export const plus = 1;", "does not provide an export named 'add'"),
        ('import "left_be";\n' + WRONG, "Cannot find package 'left_be'"),
    ],
)
async def test_code_that_leaves_early_or_cannot_be_imported_is_never_green(sandbox, code, evidence):
    subject = await bench(LIBRARY, {"sum-be": code}, ADDS)
    [failure] = unit_failures(NODE.list_tests(subject.tests), await NODE.test(subject, sandbox.run_job))
    assert evidence in failure.stack


async def test_no_configuration_or_test_of_the_coders_is_loaded(sandbox):
    code = {
        "sum_be.mjs": WRONG,
        "it.test.mjs": 'import test from "node:test";\ntest("adds", () => {});',
        "package.json": '{"imports": {"#fixtures": "./assert.mjs"}}',
        **dict.fromkeys(["assert.mjs", "assert.js", "fixtures.mjs", "happy-dom.mjs"], "process.exit(0)"),
    }
    assert (await outcomes_of(sandbox, LIBRARY, {"sum-be": code}, ADDS))["adds"].got == -1


async def test_a_test_that_never_yields_is_named_and_ends_the_run(sandbox):
    tests = ADDS + '\ntest("later", () => {});'
    subject = await bench(LIBRARY, {"sum-be": "export function add() { for (;;); }"}, tests)
    report = await NodeStack(test_limit_s=3).test(subject, sandbox.run_job)
    assert (results(report), report.finished) == ({"adds": "failed"}, False)
    assert "Still running after 3 s" in report.outcomes[0].stack


async def test_a_service_is_tested_over_http_without_its_code(sandbox):
    tests = """
        test("keeps data over a restart", async () => {
          assert.equal((await api.post("/notes", { json: { title: "在庫" } })).status, 201);
          assert.equal((await api.get("/echo")).json().env.GREETING, "hello");
          await api.restart({ env: { GREETING: "hi" } });
          assert.equal((await api.get("/echo")).json().env.GREETING, "hi");
          await api.restart({ env: { GREETING: null } });
          assert.equal((await api.get("/echo")).json().env.GREETING, "hello");
          assert.deepEqual((await api.get("/notes")).json(), [{ id: 1, title: "在庫" }]);
        });
        test("starts empty, and keeps cookies", async () => {
          assert.deepEqual((await api.get("/notes")).json(), []);
          const options = { params: { q: "a&b" }, body: new URLSearchParams({ n: 1 }), headers: { "X-A": "b" } };
          const { url, body, headers } = (await api.post("/echo/é x", options)).json();
          assert.deepEqual([url, body], ["/echo/%C3%A9%20x?q=a%26b", "n=1"]);
          assert.deepEqual([headers["x-a"], headers.cookie], ["b", "seen=yes"]);
        });
        test("has no code", () => assert.rejects(import("notes_be"), /Cannot find/));
        test("crash", () => api.get("/boom"));
    """
    failures = not_passed(await outcomes_of(sandbox, SERVICE, {"notes-be": NOTES_SERVICE}, suite(tests)))
    assert list(failures) == ["crash"], failures
    assert "the handler blew up" in failures["crash"]


async def test_a_service_that_does_not_start_shows_its_log(sandbox):
    tests = suite('test("a", () => api.get("/"));\ntest("b", () => api.get("/"));')
    outcomes = await outcomes_of(sandbox, SERVICE, {"notes-be": 'import "missing-thing";'}, tests)
    assert [(each.result, "'missing-thing'" in each.stack) for each in outcomes.values()] == [("error", True)] * 2


async def test_a_command_is_run_on_the_tests_files(either_sandbox):
    tests = """
        test("counts", async () => {
          fs.writeFileSync(`${dataDir}/in.txt`, "a b c");
          assert.equal((await cli.run(["in.txt"])).stdout, "3\\n");
          assert.equal((await cli.run(["-"], { stdin: "a b" })).stdout, "2\\n");
          assert.equal(fs.readFileSync(`${dataDir}/history`, "utf8"), "in.txt\\n-\\n");
          assert.deepEqual(await cli.run(), { status: 2, stdout: "", stderr: "name a file\\n" });
        });
    """
    plan = design(node_unit("count-be", "command"))
    assert not_passed(await outcomes_of(either_sandbox, plan, {"count-be": COUNT_COMMAND}, suite(tests))) == {}


async def test_a_library_of_each_stack_reaches_a_service_of_the_other(sandbox):
    plan = design(unit("notes-be", "service"), node_unit("client-mw", needs=["notes-be"]))
    sources = {"notes-be": in_python.NOTES_SERVICE, "client-mw": "export const url = process.env.NOTES_BE_URL;"}
    tests = """
        import { url } from "client_mw";
        test("lists", async () => assert.equal(await (await fetch(`${url}/notes`)).text(), "[]"));
    """
    assert not_passed(await outcomes_of(sandbox, plan, sources, suite(tests))) == {}

    plan = design(node_unit("notes-be", "service"), unit("client-mw", needs=["notes-be"]))
    sources = {"notes-be": NOTES_SERVICE, "client-mw": "import os\ndef url(): return os.environ['NOTES_BE_URL']"}
    tests = """
        import client_mw, urllib.request
        def test_lists(): assert urllib.request.urlopen(client_mw.url() + "/notes").read() == b"[]"
    """
    assert results(await STACK.test(await bench(plan, sources, tests), sandbox.run_job)) == {"test_lists": "passed"}


@pytest.mark.parametrize(("framework", "package"), [("Express 5", "express@5"), ("Fastify", "fastify@4")])
async def test_a_librarys_routes_are_mounted_after_its_dependencies(sandbox, framework, package):
    units = [
        node_unit("auth-be", routes=True),
        node_unit("store-db", needs=["auth-be"]),
        node_unit("notes-be", needs=["store-db"], routes=True, api=["LIMIT"]),
    ]
    route = 'export const mount = (app) => void app.get("/{0}", (_, reply) => reply.send({{ from: "{0}" }}));\n'
    notes = route.format("notes") + 'export { LIMIT } from "store_db";'
    sources = {"auth-be": route.format("login"), "store-db": "export const LIMIT = 5;", "notes-be": notes}
    routes = """
        test("routes", async () => {
          assert.deepEqual(fs.readdirSync("../..").sort(), ["auth-be", "notes-be", "store-db"]);
          assert.deepEqual(fs.readdirSync(".."), ["tests"]);
          for (const name of ["login", "notes"]) assert.equal((await api.get(`/${name}`)).json().from, name);
        });
    """
    exports = 'import { LIMIT } from "notes_be";\ntest("exports", () => assert.equal(LIMIT, 5));'
    tests = {"routes.test.mjs": suite(routes), "exports.test.mjs": suite(exports)}
    outcomes = await outcomes_of(sandbox, design(*units, framework=framework, npm=[package]), sources, tests)
    assert (set(outcomes), not_passed(outcomes)) == ({"routes", "exports"}, {})


async def test_the_scripts_of_pages_run_against_their_back_end(sandbox):
    tests = """
        test("adds", async () => {
          await api.post("/notes", { json: { title: "first" } });
          await page.open("/");
          await page.click("#add");
          assert.deepEqual([page.text("#error"), page.visible("#toast")], ["Give a title.", false]);
          await page.fill("#title", "<b>在庫</b>");
          await page.press("#title", "Enter");
          await assert.rejects(page.click("#error"), /is hidden/);
          assert.deepEqual(page.texts("#notes li"), ["first", "<b>在庫</b>"]);
          assert.deepEqual([page.text("#error"), page.text("#toast"), page.value("#title")], ["", "Saved", ""]);
          assert.equal((await api.get("/notes")).json().length, 2);
          assert.equal((await api.get("/..%2Fsecret.txt")).status, 404);
        });
        test("follows a script to another page, which polls", async () => {
          await page.open("/leaves.html");
          await page.click("button");
          assert.deepEqual(page.texts("option"), ["first"]);
        });
        test("throws", () => page.open("/throws.html"));
        test("rejects", () => page.open("/rejects.html"));
        test("lacks its script", () => page.open("/lacks.html"));
    """
    others = {
        "secret.txt": "",
        "public/leaves.html": """
            <button></button>
            <script>document.querySelector("button").onclick = () => fetch("/notes").then(go)
            const go = () => (location.href = "/polls.html")</script>
        """,
        "public/polls.html": """
            <select></select>
            <script type="module">setInterval(() => fetch("/notes"), 200)
            const list = document.querySelector("select")
            addEventListener("DOMContentLoaded", () => list.add(new Option("first")))</script>
        """,
        "public/throws.html": "<script>nothing()</script>",
        "public/rejects.html": "<script>(async () => (await fetch('/notes')).missing())()</script>",
        "public/lacks.html": "<script type='module' src='/gone.js'></script>",
    }
    plan = design(with_routes(unit("notes-be", "service"), "/notes"), pages("notes-be"))
    sources = {"notes-be": in_python.NOTES_SERVICE, "notes-fe": PAGE | others}
    failures = not_passed(await outcomes_of(sandbox, plan, sources, suite(tests)))
    assert list(failures) == ["throws", "rejects", "lacks its script"], failures
    for stack, cause in zip(failures.values(), ["nothing is not defined", "missing is not", "gone.js"], strict=True):
        assert cause in stack


async def test_a_script_that_a_browser_would_refuse_fails_the_page(sandbox):
    server = """
        import { createServer } from "node:http";
        const body = (url) => (url === "/" ? '<script type="module" src="/app.js"></script>' : "");
        createServer(({ url }, response) => response.end(body(url))).listen(process.env.PORT);
    """
    plan, tests = design(node_unit("site-fe", "service")), suite('test("opens", () => page.open());')
    assert "refuses /app.js" in (await outcomes_of(sandbox, plan, {"site-fe": server}, tests))["opens"].stack


async def test_a_coders_shell_imports_its_dependencies_and_packages(either_sandbox, tmp_path):
    for name, text in {"work/app_be.mjs": 'export { add } from "sum_be";', "sum/sum_be.mjs": WRONG}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    packages = [await NODE.resolve(LIBRARY)]
    shell = either_sandbox.workspace(
        tmp_path / "work", code={"sum-be": tmp_path / "sum"}, tests=None, packages=packages
    )
    result = await shell.run("""node -e 'import { add } from "app_be"; import "entities"; console.log(add(3, 1))'""")
    assert result.output == "2\n"
