"""In each suite, the tests named `test_weak_*` must survive, and no others."""

import pytest

from tests.stacks.examples import COUNT_COMMAND, NOTES_SERVICE, STACK, bench, design, unit

SHOP = """
import json, os, pathlib
RATE = 0.2
class Invalid(ValueError): pass
class Cart:
    def __init__(self): self.items = []
    def add(self, item): self.items.append(item)
def find(name): return None
def search(name): return []
def is_free(price): return price == 0
def item(name): return {"name": name, "tags": ["new"]}
def pair(): return 1, 2
def export(): return json.dumps([1])
def save(): pathlib.Path(os.environ["DATA_DIR"], "saved").write_text("yes")
def validate(name):
    if not name: raise Invalid(name)
async def later(): return 1
"""


async def assert_only_the_weak_survive(sandbox, subject):
    report = await STACK.test(subject, sandbox.run_job)
    assert {outcome.result for outcome in report.outcomes} == {"passed"}, report.output
    weak = [test for test in STACK.list_tests(subject.tests) if "::test_weak_" in test]
    assert await STACK.survivors(subject, sandbox.run_job) == weak


async def test_library_tests_must_object_to_hollow_exports(sandbox):
    tests = """
        import asyncio, json, pytest, shop_be
        from shop_be import RATE, Cart, Invalid, find, item, search as look_for

        @pytest.fixture
        def cart():
            cart = Cart()
            cart.add("a")
            assert len(cart.items) == 1
            return cart

        def is_one(value): assert value == [1]

        def test_none(): assert find("x") is None
        def test_not_none(): assert item("x") is not None
        def test_empty(): assert look_for("x") == []
        def test_no_length(): assert len(look_for("x")) == 0
        def test_falsy(): assert not shop_be.is_free(1)
        def test_truthy(): assert shop_be.is_free(0)
        def test_absent(): assert "secret" not in item("x")
        def test_differs(): assert item("x") != item("y")
        def test_constant(): assert RATE == pytest.approx(0.2)
        def test_object_from_a_fixture(cart): assert cart.items == ["a"]
        def test_async(): assert asyncio.run(shop_be.later()) == 1
        def test_through_a_helper():
            value = json.loads(shop_be.export())
            is_one(value)
        def test_unpacks():
            a, b = shop_be.pair()
            assert a < b
        def test_side_effect(data_dir):
            shop_be.save()
            text = (data_dir / "saved").read_text()
            assert text == "yes"
        @pytest.mark.parametrize(("call", "error"), [(shop_be.validate, Invalid)])
        def test_raises(call, error):
            with pytest.raises(error):
                call("")

        def test_weak_no_assertion(): item("x")
        def test_weak_indexes(): item("x")["tags"][0]
        def test_weak_parses(): json.loads(shop_be.export())
        def test_weak_ignores_the_code(): assert len("ab") == 2
        def test_weak_only_its_fixture_asserts(cart): cart.add("b")
        def test_weak_assert_true():
            a, b = shop_be.pair()
            assert True
        def test_weak_tautology():
            found = item("x")
            assert found == found
        def test_weak_swallows():
            try:
                assert item("x")["name"] == "x"
            except Exception:
                pass
    """
    await assert_only_the_weak_survive(sandbox, await bench(design(unit("shop-be")), {"shop-be": SHOP}, tests))


@pytest.mark.extended
async def test_http_tests_must_object_to_a_spoiled_last_reply(sandbox):
    tests = """
        import pytest

        @pytest.fixture
        def note(api):
            reply = api.post("/notes", json={"title": "a"})
            assert reply.status_code == 201
            yield reply.json()
            api.delete("/notes")

        def test_404(api): assert api.get("/nothing").status_code == 404
        def test_204(api, note): assert api.delete("/notes").status_code == 204
        def test_empty(api): assert len(api.get("/notes").json()) == 0
        def test_reply_from_a_fixture(note): assert note["title"] == "a"
        def test_body_alone(api, note):
            first = api.get("/notes").json()[0]
            assert first["id"] == note["id"]

        def test_weak_no_assertion(api): api.get("/notes")
        def test_weak_no_call(api): assert True
        def test_weak_only_indexes(api, note): api.get("/notes").json()[0]["title"]
        def test_weak_no_server_error(api): assert api.get("/notes").status_code < 500
        def test_weak_any_status(api):
            assert api.post("/notes", json={}).status_code == 201
            assert api.get("/notes").status_code in (200, 400, 404, 500)
    """
    subject = await bench(design(unit("notes-be", "service")), {"notes-be": NOTES_SERVICE}, tests)
    await assert_only_the_weak_survive(sandbox, subject)


async def test_command_tests_must_object_to_a_spoiled_last_result(sandbox):
    tests = """
        def test_output(cli): assert cli.run("-", stdin="a").stdout.strip() == "1"
        def test_failure(cli): assert cli.run().returncode != 0
        def test_weak_any_code(cli): assert cli.run().returncode in (0, 1, 2)
    """
    subject = await bench(design(unit("count-be", "command")), {"count-be": COUNT_COMMAND}, tests)
    await assert_only_the_weak_survive(sandbox, subject)


async def test_a_set_up_error_proves_nothing(sandbox):
    tests = "def test_lists(api):\n    assert api.get('/notes').status_code == 200\n"
    subject = await bench(design(unit("notes-be", "service")), {"notes-be": "raise SystemExit(1)"}, tests)
    assert await STACK.survivors(subject, sandbox.run_job) == ["test_it.py::test_lists"]
