"""The scaffolds for Go and TypeScript as files, and the recipes that the rules find in what all three stacks ship."""

import json

import pytest
import yaml

from devloop.api import EnvironmentFault, Machine
from devloop.environments.finding import find_recipes
from devloop_plugins.recipes import devloop_recipe_rules
from devloop_plugins.stacks import devloop_stacks
from tests.plugins.recipes.test_node import Files
from tests.stacks import test_python
from tests.stacks.examples import unit
from tests.stacks.shapes import APP, COMMAND, GO, NODE, PAGES, ROUTES, STORE, design

STACKS = {each.name: each for each in devloop_stacks()}
MACHINE = Machine(pythons=["3.11"], node="20.19.0", go="1.19.8")
SHAPES = {f"{stack} {name}": plan for stack, table in (("go", GO), ("node", NODE)) for name, plan in table.items()}
READERS = {"json": json.loads, "yml": yaml.safe_load, "yaml": yaml.safe_load}


def stack_of(plan):
    return STACKS[plan.unit(plan.entry).stack]


def texts(plan, machine=MACHINE):
    return {path: content.decode() for path, content in stack_of(plan).scaffold(plan, machine).files.items()}


@pytest.mark.parametrize("plan", SHAPES.values(), ids=SHAPES)
def test_a_scaffold_is_well_formed_and_each_unit_owns_a_file_that_no_other_does(plan):
    files, paths = texts(plan), stack_of(plan).scaffold(plan, MACHINE).paths

    assert stack_of(plan).design_problems(plan) == []
    for path, text in files.items():
        READERS.get(path.rpartition(".")[2] if path != "tsconfig.build.json" else "", str)(text)
        assert "devloop" not in text.lower()
        assert not any(each.id in text or each.id in path for each in plan.units)
    owned = [{path for path in files if path.startswith(tuple(paths[each.id]))} for each in plan.units]
    assert all(owned)
    assert sum(map(len, owned)) == len(set().union(*owned))


@pytest.mark.parametrize(
    ("shape", "names"),
    [
        ("go library", "go.mod notebook.go smoke_test.go"),
        ("go command", "go.mod main.go cli.go count.go apptest.go smoke_test.go"),
        (
            "go chi",
            "go.mod Dockerfile main.go app.go routes.go json.go platform.go database.go README.md deps.go notes.go "
            "notesstore.go apptest.go smoke_test.go",
        ),
        ("node library", "index.ts"),
        ("node command with data", "main.ts cli.ts notes.ts context.ts database.ts README.md compose.yaml"),
    ],
)
def test_a_scaffold_holds_only_what_the_design_uses(shape, names):
    always = "run test .gitignore .gitattributes ci.yml"
    if shape.startswith("node"):
        always += (
            " package.json biome.json tsconfig.json tsconfig.build.json vitest.config.ts fixtures.ts smoke.test.ts"
        )

    assert sorted(path.rpartition("/")[2] for path in texts(SHAPES[shape])) == sorted(f"{always} {names}".split())


@pytest.mark.parametrize(
    ("stack", "subject", "path"),
    [
        ("go", unit("x-be", paths=["internal/links/"]), "internal/links/links.go"),
        ("go", unit("short-links-be"), "internal/shortlinks/shortlinks.go"),
        ("go", unit("import-be"), "internal/importapi/importapi.go"),
        ("go", unit("x-db", paths=["internal/platform/x.go"]), "internal/x/x.go"),
        ("node", unit("x-be", paths=["./src/links.ts"]), "src/links.ts"),
        ("node", unit("database-db", paths=["../a.ts"]), "src/database-store.ts"),
    ],
)
def test_a_units_module_is_its_first_path_or_else_a_free_name(stack, subject, path):
    assert path in texts(design(stack, subject, APP))


@pytest.mark.parametrize(
    ("stack", "wiring", "call"),
    [("go", "internal/app/app.go", "notes.Mount(router, env)"), ("node", "src/app.ts", "mountNotes(app, context)")],
)
def test_routes_are_wired_in_by_a_file_that_no_unit_owns(stack, wiring, call):
    entry = APP.but(paths=[wiring, wiring.rpartition("/")[0], "LICENSE"])
    plan = design(stack, ROUTES, entry, framework={"go": "net/http", "node": "express"}[stack])

    paths = stack_of(plan).scaffold(plan, MACHINE).paths[entry.id]

    assert call in texts(plan)[wiring]
    assert "LICENSE" in paths
    assert not wiring.startswith(tuple(paths))


@pytest.mark.parametrize(("go", "router"), [("1.21.9", "&httpx.Router{}"), ("1.22rc1", "http.NewServeMux()")])
def test_go_gets_a_router_only_if_its_own_cannot_match_parameters(go, router):
    files = texts(GO["service"], Machine(pythons=[], go=go))

    assert router in files["internal/app/app.go"]
    assert ("internal/httpx/router.go" in files) == ("httpx" in router)


def test_the_designs_versions_win_and_what_the_scaffold_needs_is_added():
    go = design("go", STORE, COMMAND, packages=["github.com/mattn/go-sqlite3@v1.14.24", "a.example/b/c@latest"])
    node = design("node", APP, framework="express", packages=["express@^4", "zod", "@types/d3"])

    manifest = json.loads(texts(node)["package.json"])
    assert "\tgithub.com/mattn/go-sqlite3 v1.14.24\n)" in texts(go)["go.mod"]
    assert '(\n\t_ "a.example/b/c"\n)' in texts(go)["internal/deps/deps.go"]
    assert [STACKS["go"].scaffold(plan, MACHINE).locks for plan in (go, GO["command"])] == [["go.sum"], []]
    assert manifest["dependencies"] == {"express": "^4", "zod": "*"}
    assert {"@types/d3", "@types/express", "vitest"} <= manifest["devDependencies"].keys()


@pytest.mark.parametrize("stack", ["go", "node"])
def test_design_text_stays_text(stack):
    text = '*/ "\nescaped\\\r\u2028escaped'
    entry = unit("app-be", "service", summary=text, env=[{"name": "A", "description": text, "default": text}])

    for content in texts(design(stack, unit("a-be", summary=text), entry)).values():
        assert not any(line.startswith("escaped") or "/** */" in line for line in content.splitlines())


@pytest.mark.parametrize(
    ("plan", "problem"),
    [
        *((design("go", APP, packages=[text]), "import path") for text in ["fmt", "../a", 'a.b/c"', "a.b/c@main"]),
        *((design("node", APP, packages=[text]), "must be a name") for text in ["a@file:../a", "someone/a"]),
        (design("node", APP, framework="express", name="express"), "choose another name"),
        (design("go", unit("a-b-be"), unit("ab-be"), APP), "another unit is the package ab"),
        (design("node", unit("a-be"), unit("b-be", paths=["src/a/"]), APP), "another unit is the module a"),
        (design("go", unit("other-be", "command"), APP), "only the entry is a command"),
        (design("go", unit("cli-be", "command", routes=["/"])), "can't export routes"),
        (design("go", ROUTES, APP, framework="fiber"), "only beneath a service on chi, gin, none"),
        (design("node", ROUTES, APP), "only beneath a service on express, fastify"),
        (design("node", unit("home-fe", "pages", routes=["/{id}"]), APP), "can't be a page's address"),
    ],
)
def test_a_design_that_cannot_be_laid_out_is_told_why(plan, problem):
    found = stack_of(plan).design_problems(plan)

    assert found
    assert all(problem in each for each in found)


@pytest.mark.parametrize(
    ("plan", "machine", "command"),
    [
        (GO["command"], Machine(pythons=[]), "golang-go"),
        (GO["command"], Machine(pythons=[], go="1.18.1"), "golang-go"),
        (design("go", PAGES, APP), Machine(pythons=[], go="1.24.0"), "nodejs npm"),
        (NODE["command"], Machine(pythons=[], node="18.20.4"), "nodejs npm"),
    ],
)
def test_a_missing_toolchain_is_named_with_the_command_that_installs_it(plan, machine, command):
    with pytest.raises(EnvironmentFault, match=f"apt install {command}"):
        texts(plan, machine)


@pytest.mark.parametrize(
    ("shape", "said", "unsaid"),
    [
        ("go command", ["a.Run(", "internal/count"], ["Serve", "migrations", "Chromium", "platform"]),
        ("go react", ["gin router", "PostgreSQL", "redigo", "react-router"], ["a.Run(", "SQLite", "PathValue"]),
        ("node library", ["src/index.ts"], ["supertest", "`cli`", "migrations", "context"]),
        ("node another framework", ["stand-in", "better-sqlite3"], ["mount(", "pg.Pool", "Chromium"]),
    ],
)
def test_guides_say_only_what_the_design_uses(shape, said, unsaid):
    stack, plan = stack_of(SHAPES[shape]), SHAPES[shape]
    guides = stack.guide("coder", plan) + stack.guide("tester", plan)

    assert [words for words in (*said, *unsaid) if words in guides] == said
    assert "conventions.services" in stack.guide("architect", None), "it is shown without the others' guides"


ALL_SHAPES = SHAPES | {f"python {name}": plan for name, (plan, _) in test_python.SHAPES.items()}


@pytest.mark.parametrize(
    ("shape", "folder"),
    [
        *((shape, "") for shape in ALL_SHAPES),
        *((shape, "devloop-issue-2/") for shape in ("go react", "node fastify", "python react")),
    ],
)
async def test_the_rules_find_a_scaffolds_recipe_even_without_its_workflow(shape, folder):
    plan = ALL_SHAPES[shape]
    scaffold = stack_of(plan).scaffold(plan, MACHINE)
    files = {path: text for path, text in texts(plan).items() if not path.startswith(".github/")}
    locks = dict.fromkeys(scaffold.locks, 'name = "ruff"\nname = "deptry"\n')
    placed = {folder + path: text for path, text in (files | locks).items()}

    found, *_ = await find_recipes(Files(placed), devloop_recipe_rules(), MACHINE)

    def essentials(each):
        return (
            f"{each.root}/".removeprefix(folder).strip("./"),
            each.services,
            each.browser,
            len(each.checks),
            "$JUNIT_XML" in each.test,
        )

    assert list(map(essentials, found.environments)) == list(map(essentials, scaffold.environments))
    assert [bool(each.build) for each in found.environments[1:]] == [bool(e.build) for e in scaffold.environments[1:]]
    assert found.omitted == []
