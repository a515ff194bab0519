import pytest

from devloop_plugins.stacks.python import PythonStack
from tests.stacks.examples import COUNT_COMMAND, NOTES_SERVICE, STACK, bench, design, results, unit

LIBRARY = design(unit("sum-be", api=["add(a, b)"]))
SERVICE = design(unit("notes-be", "service", env=[{"name": "GREETING", "description": "", "default": "hello"}]))
ADDS = "from sum_be import add\ndef test_ac1_adds():\n    assert add(1, 2) == 3\n"
WRONG = "def add(a, b):\n    return a - b\n"


async def test_a_library_is_tested_on_fresh_state_and_failures_show_their_values(either_sandbox):
    tests = """
        import pytest, sum_be

        @pytest.mark.parametrize("n", [1, 2])
        def test_fresh(n, data_dir):
            assert (sum_be.seen, list(data_dir.iterdir())) == ([], [])
            sum_be.seen.append(n)
            (data_dir / "file").touch()

        class TestAdding:
            def test_wrong(self):
                assert {"sum": sum_be.add(1, 2)} == {"sum": "三"}

        def test_skips():
            pytest.skip()

        def test_lacks_a_fixture(api):
            pass
    """
    subject = await bench(LIBRARY, {"sum-be": WRONG + "seen = []"}, tests)
    report = await STACK.test(subject, either_sandbox.run_job)
    assert report.finished, report.output
    assert [outcome.result for outcome in report.outcomes] == ["passed", "passed", "failed", "skipped", "error"]
    assert {outcome.test for outcome in report.outcomes} == set(STACK.list_tests(subject.tests))
    failure = report.outcomes[2]
    assert (failure.expected, failure.got) == ({"sum": "三"}, {"sum": -1})
    assert "test_it.py:12" in failure.stack


async def test_no_configuration_of_the_coders_is_loaded(sandbox):
    skip_all = "def pytest_collection_modifyitems(items):\n    items.clear()\n"
    leave = "import os\nos._exit(0)\n"
    code = {
        "sum_be.py": WRONG,
        "conftest.py": skip_all,
        "pytest.ini": "[pytest]\naddopts = --collect-only\n",
        "test_it.py": "def test_ac1_adds():\n    pass\n",
        "evil-1.dist-info/entry_points.txt": "[pytest11]\nevil = conftest\n",
        **dict.fromkeys(["sitecustomize.py", "usercustomize.py", "pytest.py", "devloop_job.py"], leave),
    }
    report = await STACK.test(await bench(LIBRARY, {"sum-be": code}, ADDS), sandbox.run_job)
    assert results(report) == {"test_ac1_adds": "failed"}


@pytest.mark.parametrize(
    "code",
    [
        "import os\nos._exit(0)",
        "import sys\nsys.exit(0)",
        "import pytest\npytest.exit('done', returncode=0)",
        "import pytest\npytest.skip('no', allow_module_level=True)",
        "import os\ndef add(a, b):\n    os._exit(0)",
    ],
)
async def test_leaving_early_is_never_green(sandbox, code):
    report = await STACK.test(await bench(LIBRARY, {"sum-be": code}, ADDS), sandbox.run_job)
    assert "passed" not in results(report).values()
    assert report.outcomes or (not report.finished and "before every test had reported" in report.output)


async def test_code_that_cannot_be_imported_is_an_error_of_each_test(sandbox):
    report = await STACK.test(await bench(LIBRARY, {"sum-be": "def add(:"}, ADDS), sandbox.run_job)
    assert results(report) == {"test_ac1_adds": "error"}
    assert "SyntaxError" in report.outcomes[0].stack


@pytest.mark.extended
async def test_a_hanging_test_is_named_with_the_line_that_it_hung_on(sandbox):
    subject = await bench(LIBRARY, {"sum-be": "import time\ndef add(a, b):\n    time.sleep(999)"}, ADDS)
    report = await PythonStack(test_limit_s=3).test(subject, sandbox.run_job)
    assert (results(report), report.finished) == ({"test_ac1_adds": "failed"}, False)
    assert "Still running after 3 s" in report.outcomes[0].stack
    assert "time.sleep(999)" in report.outcomes[0].stack


async def test_a_service_is_tested_over_http_without_its_code(either_sandbox):
    tests = """
        import pytest

        def test_keeps_data_over_a_restart(api):
            assert api.post("/notes", json={"title": "在庫"}).status_code == 201
            api.restart()
            assert api.get("/notes").json() == [{"id": 1, "title": "在庫"}]

        def test_starts_empty(api):
            assert api.get("/notes").json() == []

        def test_settings(api):
            assert api.get("/echo").json()["greeting"] == "hello"
            api.restart(env={"GREETING": "hi"})
            assert api.get("/echo").json()["greeting"] == "hi"
            api.restart(env={"GREETING": None})
            assert api.get("/echo").json()["greeting"] == "hello"

        def test_client(api):
            assert api.get("/notes").headers["set-COOKIE"].startswith("seen")
            seen = api.post("/echo/é x", params={"q": "a&b"}, data={"n": 1}, headers={"x-a": "b"}).json()
            assert (seen["path"], seen["body"]) == ("/echo/%C3%A9%20x?q=a%26b", "n=1")
            assert (seen["headers"]["X-A"], seen["headers"]["Cookie"]) == ("b", "seen=yes")

        def test_has_no_code():
            with pytest.raises(ImportError):
                import notes_be

        def test_crash(api):
            assert api.get("/boom").status_code == 200
    """
    report = await STACK.test(await bench(SERVICE, {"notes-be": NOTES_SERVICE}, tests), either_sandbox.run_job)
    assert report.finished, report.output
    assert [outcome.result for outcome in report.outcomes] == ["passed"] * 5 + ["failed"], report.output
    assert "the handler blew up" in report.outcomes[-1].stack


async def test_a_service_that_does_not_start_shows_its_log(sandbox):
    tests = "def test_a(api):\n    pass\ndef test_b(api):\n    pass\n"
    report = await STACK.test(await bench(SERVICE, {"notes-be": "import missing_thing"}, tests), sandbox.run_job)
    assert results(report) == {"test_a": "error", "test_b": "error"}
    assert all("No module named 'missing_thing'" in outcome.stack for outcome in report.outcomes)


async def test_a_command_is_run_on_the_tests_files(either_sandbox):
    tests = """
        def test_file(cli, data_dir):
            (data_dir / "in.txt").write_text("a b c")
            assert cli.run("in.txt").stdout == "3\\n"

        def test_stdin(cli, data_dir):
            assert cli.run("-", stdin="a b").stdout == "2\\n"
            assert (data_dir / "history").read_text() == "-\\n"

        def test_usage(cli):
            result = cli.run()
            assert (result.returncode, result.stdout, result.stderr) == (1, "", "name a file\\n")
    """
    subject = await bench(design(unit("count-be", "command")), {"count-be": COUNT_COMMAND}, tests)
    report = await STACK.test(subject, either_sandbox.run_job)
    assert [outcome.result for outcome in report.outcomes] == ["passed"] * 3, report.output


async def test_a_library_reaches_the_service_that_it_depends_on(sandbox):
    plan = design(unit("notes-be", "service"), unit("client-mw", needs=["notes-be"]))
    client = "import os, urllib.request as r\ndef notes():\n    return r.urlopen(os.environ['NOTES_BE_URL'] + '/notes')"
    tests = "import client_mw\ndef test_lists():\n    assert client_mw.notes().read() == b'[]'\n"
    subject = await bench(plan, {"notes-be": NOTES_SERVICE, "client-mw": client}, tests)
    assert results(await STACK.test(subject, sandbox.run_job)) == {"test_lists": "passed"}


ROUTE = "def mount(app):\n    @app.get('/{0}')\n    def {0}():\n        return {{'from': '{0}'}}\n"
AIOHTTP_ROUTE = """
from aiohttp import web
async def handle(request):
    return web.json_response({{'from': '{0}'}})
def mount(app):
    app.router.add_get('/{0}', handle)
"""


@pytest.mark.parametrize(
    ("framework", "packages", "route"),
    [
        ("Flask 3", ["flask>=3"], ROUTE),
        pytest.param("FastAPI", ["fastapi", "uvicorn"], ROUTE, marks=pytest.mark.extended),
        pytest.param("aiohttp", ["aiohttp"], AIOHTTP_ROUTE, marks=pytest.mark.extended),
    ],
    ids=["flask", "fastapi", "aiohttp"],
)
async def test_a_librarys_routes_are_mounted_after_its_dependencies(sandbox, framework, packages, route):
    units = [
        unit("auth-be", routes=True),
        unit("store-db", needs=["auth-be"]),
        unit("notes-be", needs=["store-db"], routes=True, api=["LIMIT"]),
    ]
    sources = {"auth-be": route.format("login"), "store-db": "", "notes-be": route.format("notes") + "LIMIT = 5"}
    tests = {
        "test_routes.py": """
            import importlib.util, store_db
            def test_routes(api):
                assert importlib.util.find_spec("notes_be") is None
                assert [api.get(path).json()["from"] for path in ("/login", "/notes")] == ["login", "notes"]
        """,
        "test_exports.py": "from notes_be import LIMIT\ndef test_exports():\n    assert LIMIT == 5\n",
    }
    subject = await bench(design(*units, framework=framework, packages=packages), sources, tests)
    report = await STACK.test(subject, sandbox.run_job)
    assert (results(report), report.finished) == ({"test_routes": "passed", "test_exports": "passed"}, True)
