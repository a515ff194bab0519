"""What the stack says of suites and designs. Only the check of syntax needs Node."""

from textwrap import dedent

import pytest

from devloop.api import EnvironmentFault, Packages, Rejected
from devloop.testing.driver import Driver
from devloop.testing.greeter import DESIGN
from devloop_plugins.stacks.node import NodeStack, lock
from devloop_plugins.stacks.node.design import requirements
from devloop_plugins.stacks.node.suite import names
from tests.stacks.examples import NODE, design, node_unit, tree, unit
from tests.stacks.node.examples import pages


def test_tests_are_listed_by_file_and_name():
    source = """
        import test from "node:test";
        /* Left out:
        test("in a comment", () => {});
        */
        // test("in another", () => {});
        test("AC1 空白 isn't a title", () => assert.ok(/a/.test("before(")));
        await test(
          'AC2 says "no" to /api/*',
          async () => {},
        );
    """
    files = tree(
        {"sub/a.test.mjs": dedent(source).replace("\n", "\r\n"), "helpers.mjs": "export {}", "data_test.json": "("}
    )
    assert names(files) == ["sub/a.test.mjs::AC1 空白 isn't a title", 'sub/a.test.mjs::AC2 says "no" to /api/*']


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.test.mjs": 'test("a", f);\ntest("a", g);'}, "more than once.*a.test.mjs::a"),
        ({"a.test.mjs": 'describe("a", () => {\n  test("b", f);\n});'}, "calls `describe"),
        ({"a.test.mjs": 'for (const n of [1, 2]) test("a" + n, f);'}, "loops inside a test"),
        ({"a.test.mjs": 'test.skip("a", f);'}, "calls `test.skip"),
        ({"a.test.mjs": "beforeEach(f);"}, "calls `beforeEach"),
        ({"a.test.mjs": "test(`a ${n}`, f);"}, "one plain string"),
        ({"a.test.mjs": 'test("a" + n, f);'}, "one plain string"),
        ({"a.test.mjs": r"test('isn\'t', f);"}, "one plain string"),
        ({"a.test.js": 'test("a", f);'}, r"End its name in \.test\.mjs"),
        ({"a[1].test.mjs": ""}, "can't load"),
    ],
)
def test_a_suite_that_could_not_run_as_written_is_refused(files, message):
    with pytest.raises(Rejected, match=message):
        names(tree(files))


@pytest.mark.extended
def test_a_syntax_error_goes_back_to_the_tester_and_nothing_is_run(tmp_path):
    writes = f'import fs from "node:fs";\nfs.writeFileSync("{tmp_path}/ran", "");\ntest("a", f);'
    assert NODE.list_tests(tree({"a.test.mjs": writes})) == ["a.test.mjs::a"]
    assert not (tmp_path / "ran").exists()
    with pytest.raises(Rejected, match=r"helpers\.mjs, line 2: SyntaxError"):
        NODE.list_tests(tree({"helpers.mjs": "\nconst = 1;"}))


@pytest.mark.parametrize(
    ("package", "wanted"),
    [
        (" express ", {"express": "*"}),
        ("express@5", {"express": "5"}),
        ("express>=4.18", {"express": ">=4.18"}),
        ("express ^5.1.0", {"express": "^5.1.0"}),
        ("@scope/a.b@>=1 <3 || 4.x", {"@scope/a.b": ">=1 <3 || 4.x"}),
        ("zod@latest", {"zod": "latest"}),
    ],
)
def test_a_package_is_read_as_people_write_it(package, wanted):
    assert requirements(design(node_unit("a-be"), npm=[package])) == wanted


@pytest.mark.parametrize(
    "package",
    [
        "",
        "-g",
        "./here",
        "ann/repo",
        "a.tgz",
        "a@.",
        "a@1-b.tgz",
        "a@file:b",
        "a@npm:b",
        "a@git+ssh://b",
        "a b",
        "a\nb",
    ],
)
async def test_a_package_is_a_name_and_a_version_only(package):
    plan = design(node_unit("a-be"), npm=[package])
    assert "must be a name" in NODE.design_problems(plan)[0]
    with pytest.raises(Rejected, match="must be a name"):
        await NODE.resolve(plan)


@pytest.mark.parametrize(
    "plan",
    [
        design(node_unit("a-be", "service", start="node ./a_be.mjs --port $PORT")),
        design(node_unit("a-be", routes=True), framework="Express.js 5", npm=["express"]),
        design(unit("a-be", "service"), node_unit("a-fe", "service", needs=["a-be"]), framework="flask"),
        design(unit("a-be", routes=True), pages("a-be"), framework="flask"),
    ],
)
def test_a_design_that_can_be_built_has_no_problems(plan):
    assert NODE.design_problems(plan) == []


@pytest.mark.parametrize(
    ("plan", "problem"),
    [
        (design(node_unit("a-be", routes=True)), "only if the framework is one of express"),
        (design(node_unit("a-be", "service"), framework="express"), "packages.node must list express"),
        (design(node_unit("a-be", "service", start="npm start")), "`node a_be.mjs`"),
        (design(node_unit("a-be", "command", start="node a_be.mjs && ls")), "`node a_be.mjs`"),
        (design(node_unit("a-db"), npm=["a_db"]), "shadow"),
        (design(unit("a-db"), node_unit("a-be", needs=["a-db"])), "can't use a-db, a library of the stack python"),
    ],
)
def test_a_design_that_cannot_be_built_says_why(plan, problem):
    [found] = NODE.design_problems(plan)
    assert problem in found


@pytest.mark.parametrize(("engines", "oldest"), [(">= 18", "20.19"), ("^22.12 || >=24", "22.12"), ("<30", "20.19")])
def test_a_release_names_the_node_that_its_packages_need(engines, oldest):
    pins = lock.pinned({"packages": {"": {}, "node_modules/a": {"version": "1.0.0", "engines": {"node": engines}}}})
    assert NODE.release(design(node_unit("a-be")), pins, {}).needs == f"Node.js {oldest} or later, with npm"


@pytest.mark.parametrize(
    ("node", "problem"),
    [(None, "needs `node`"), ("echo 18.19.0 /bin/node", "is Node.js 18.19.0"), ("echo oh >&2; exit 1", "not run: oh")],
)
async def test_a_node_that_cannot_be_used_is_the_environments_fault(tmp_path, monkeypatch, node, problem):
    if node:
        (tmp_path / "node").write_text(f"#!/bin/sh\n{node}\n")
        (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "not installed on this machine" in NODE.guide("architect", None)
    with pytest.raises(EnvironmentFault, match=f"{problem}.*Install Node.js 20.19 or later"):
        await NodeStack().resolve(design(node_unit("a-be")))
    with pytest.raises(EnvironmentFault, match=problem):
        await NodeStack().install(Packages(stack="node", pins=[]), tmp_path)


async def test_without_node_a_project_that_needs_it_stops_and_says_what_to_install(
    engine, script, tmp_path, monkeypatch
):
    (tmp_path / "node").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "node").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    [greeter] = DESIGN.units
    in_node = greeter.but(stack="node", runtime=greeter.runtime.but(start="node greet_be.mjs"))
    script["architect/generate"] = DESIGN.but(units=[in_node])

    project = await Driver.build(engine)

    assert (project.outcome, project.calls("coder")) == ("environment", [])
    assert all(words in project.told for words in ("Install Node.js 20.19 or later", "/resume"))
