"""In each suite, the tests named `weak: …` must survive, and no others."""

import pytest

from tests.stacks.examples import NODE, bench, design, node_unit, with_routes
from tests.stacks.node.examples import COUNT_COMMAND, NOTES_SERVICE, PAGE, pages, suite

pytestmark = pytest.mark.extended

SHOP = """
export const RATE = 0.2;
export class Invalid extends Error {}
export class Cart { items = []; add(item) { this.items.push(item); } }
export const find = () => null;
export const item = (name) => ({ name, tags: ["new"] });
export const dump = async () => "[1]";
export async function validate(name) { if (!name) throw new Invalid(name); }
"""
SERVICE = with_routes(node_unit("notes-be", "service"), "/notes")


async def assert_only_the_weak_survive(sandbox, plan, sources, tests):
    subject = await bench(plan, sources, suite(tests))
    report = await NODE.test(subject, sandbox.run_job)
    assert [outcome.stack for outcome in report.outcomes if outcome.result != "passed"] == []
    weak = [outcome.test for outcome in report.outcomes if "::weak: " in outcome.test]
    assert weak
    assert await NODE.survivors(subject, sandbox.run_job) == weak


async def test_library_tests_must_object_to_hollow_exports(sandbox):
    tests = """
        import { Cart, Invalid, RATE, dump, find, item, validate } from "shop_be";

        const cart = new Cart();
        function isOne(value) {
          assert.deepEqual(value, [1]);
        }

        test("null", () => assert.equal(find("x"), null));
        test("truthy", () => assert.ok(item("x").tags.includes("new")));
        test("has", () => assert("name" in item("x")));
        test("compares", () => assert.ok(RATE < 1));
        test("rejects", () => assert.rejects(validate(""), Invalid));
        test("an object made at the top", () => {
          cart.add("a");
          assert.deepEqual(cart.items, ["a"]);
        });
        test("trips before a helper", async () => {
          const value = JSON.parse(await dump());
          isOne(value);
        });

        test("weak: indexes", () => item("x").tags[0]);
        test("weak: parses", async () => {
          JSON.parse(await dump());
          assert.ok(true);
        });
        test("weak: tautology", () => {
          const found = item("x");
          assert.equal(found, found);
        });
    """
    await assert_only_the_weak_survive(sandbox, design(node_unit("shop-be")), {"shop-be": SHOP}, tests)


async def test_http_tests_must_object_to_a_spoiled_last_reply(sandbox):
    tests = """
        test("404", async () => assert.equal((await api.get("/nothing")).status, 404));
        test("the body alone", async () => assert.equal((await api.get("/notes")).json().length, 0));
        test("weak: no call", () => assert.ok(true));
        test("weak: no server error", async () => {
          assert.equal((await api.post("/notes", { json: {} })).status, 201);
          assert.ok((await api.get("/notes")).status < 500);
        });
    """
    await assert_only_the_weak_survive(sandbox, design(SERVICE), {"notes-be": NOTES_SERVICE}, tests)


async def test_command_tests_must_object_to_a_spoiled_last_result(sandbox):
    tests = """
        test("output", async () => assert.match((await cli.run(["-"], { stdin: "a" })).stdout, /1/));
        test("weak: any status", async () => assert.ok([0, 1, 2].includes((await cli.run()).status)));
    """
    plan = design(node_unit("count-be", "command"))
    await assert_only_the_weak_survive(sandbox, plan, {"count-be": COUNT_COMMAND}, tests)


async def test_page_tests_must_object_to_a_spoiled_last_reading(sandbox):
    tests = """
        test("is empty", async () => {
          await page.open();
          assert.deepEqual(page.texts("li"), []);
        });
        test("weak: only opens", () => page.open());
    """
    sources = {"notes-be": NOTES_SERVICE, "notes-fe": PAGE}
    await assert_only_the_weak_survive(sandbox, design(SERVICE, pages("notes-be")), sources, tests)


async def test_a_set_up_error_proves_nothing(sandbox):
    tests = suite('test("lists", async () => assert.equal((await api.get("/notes")).status, 200));')
    subject = await bench(design(SERVICE), {"notes-be": "process.exit(1)"}, tests)
    assert await NODE.survivors(subject, sandbox.run_job) == ["it.test.mjs::lists"]
