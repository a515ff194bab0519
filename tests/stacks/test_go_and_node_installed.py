"""Scaffolds for Go and TypeScript that are installed and run in the sandbox."""

import os
import subprocess

import pytest

from devloop.api import Coverage
from devloop.environments.environments import Environments
from devloop.environments.policy import InstallPolicy
from devloop.product.objects import ObjectStore
from devloop.proof.report import read_report
from devloop.records.integration.job import PlayJob, Release
from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Recipe
from devloop.testing.driver import Driver
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, submit, write
from devloop_plugins.recipes import devloop_recipe_rules
from devloop_plugins.stacks.node import NodeStack
from tests.stacks.examples import case, unit
from tests.stacks.shapes import APP, COMMAND, PAGES, ROUTES, STORE, design

pytestmark = pytest.mark.extended

GO_CODE = {
    "count-be": write(
        "internal/count/count.go",
        'package count\n\nimport "strings"\n\nfunc Words(text string) int {\n'
        "\tif len(text) > 0 {\n\t\treturn len(strings.Fields(text))\n\t}\n\treturn 0\n}\n",
    ),
    "cli-be": write(
        "internal/cli/cli.go",
        'package cli\n\nimport ("fmt"; "io"; "example.com/note-book/internal/count")\n\n'
        "func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {\n"
        "\tfmt.Fprintln(stdout, count.Words(args[0]))\n\treturn 0\n}\n",
    ),
}
GO_TESTS = {
    "count-be": (
        "internal/count/count_test.go",
        'package count_test\n\nimport ("testing"; "example.com/note-book/internal/count")\n\n'
        'func TestCounts(t *testing.T) { if count.Words("a b") != 2 { t.Error("want 2") } }\n',
    ),
    "cli-be": (
        "internal/cli/cli_test.go",
        'package cli_test\n\nimport ("testing"; "example.com/note-book/internal/test/apptest")\n\n'
        'func TestCounts(t *testing.T) { if apptest.New(t).Run("", "a b").Stdout != "2\\n" { t.Error("want 2") } }\n',
    ),
}
TYPESCRIPT = {
    "migrations/0001_notes.sql": "CREATE TABLE notes (title TEXT); -- one; two",
    "src/notes.ts": """
        import type { Express } from "express";
        import type { Context } from "./context.ts";

        export function mount(app: Express, { db }: Context): void {
          app.get("/api/notes", (_, response) => response.json(db.prepare("SELECT * FROM notes").all()));
          app.post("/api/notes", ({ body }, response) =>
            response.json(db.prepare("INSERT INTO notes VALUES (?)").run(body.title)));
          app.get("/rarely", () => import("supertest"));
        }
    """,
    "tests/notes.test.ts": """
        import { unwritten } from "../src/notes-store.ts";
        import { expect, test } from "./fixtures.ts";

        test("keeps a note", async ({ api, start }) => {
          await api.post("/api/notes").send({ title: "a" });
          expect((await (await start()).get("/api/notes")).body).toEqual([{ title: "a" }]);
        });
        test("starts empty", async ({ api }) => expect((await api.get("/api/notes")).body).toEqual([]));
        test("lacks a name", () => expect(unwritten()).toBe(1));
    """,
    "web/public/broken.html": '<script type="module">undeclared = 1;</script>',
    "web/tests/broken.spec.ts": """
        import { test } from "./fixtures.ts";

        test("meets a script error", async ({ page }) => void (await page.goto("/broken.html")));
    """,
}


async def test_a_go_command_of_two_units_ships_proven_and_works_in_a_clone(engine, script, tmp_path):
    step = {"unit": "cli-be", "call": "$ ./run 'a b c'", "expect": {"status": 0, "stdout": "3"}}
    cases = [{"id": "counts", "requirements": ["R1"], "steps": [step]}]
    script["architect/generate"] = design("go", unit("count-be"), COMMAND.but(depends_on=["count-be"]), cases=cases)
    script["coder"] = lambda request: reply(GO_CODE[request.call.unit_id], DONE)

    def tests(request):
        path, text = GO_TESTS[unit_id := request.call.unit_id]
        return reply(write(path, text), submit(Coverage(tests={f"{unit_id}.AC1": [f"{path}::TestCounts"]})))

    script["tester"] = tests

    project = await Driver.build(engine)

    assert project.outcome == "shipped", project.told
    assert [proof.result.status for proof in project.state.change.proofs.values()] == ["proven", "proven"]
    clone = project.clone(tmp_path / "a clone")
    person = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GOPROXY": "off"}
    used = subprocess.check_output("./test >&2 && ./run 'x y' && git status --short", shell=True, cwd=clone, env=person)
    assert used == b"2\n"


@pytest.mark.timeout(600)
async def test_a_typescript_web_app_is_tested_by_the_rules_recipe_and_starts_without_its_tools(tmp_path, cache_dir):
    environments = Environments(cache_dir, devloop_recipe_rules(), policy=InstallPolicy(is_shared=True))
    plan = design("node", STORE, PAGES, ROUTES, APP, framework="express")
    scaffold, store = NodeStack().scaffold(plan, await environments.machine()), ObjectStore(tmp_path / "a.git")
    files = {**scaffold.files, **{path: text.encode() for path, text in TYPESCRIPT.items()}}
    commit = await store.commit(None, await store.add_files(files), "Start", "coder")
    for path in scaffold.locks:
        lock = await environments.make_lock(
            store, Recipe(environments=scaffold.environments, source="rules"), commit, path
        )
        commit = await store.commit(commit, lock, "Lock", "coder")
    recipe, *_ = await environments.candidates(store, commit)

    job = CheckJob(base=commit, commit=commit, recipe=recipe, timeout_s=200, with_checks=True)
    report = read_report(await environments.run(store, job), recipe, list(files))

    assert report.problems == []
    assert {name.rpartition("::")[2]: each.failure for name, each in report.tests.items()} == {
        **dict.fromkeys(["the service answers", "keeps a note", "starts empty", "every page opens"]),
        "lacks a name": "missing_name",
        "meets a script error": "assertion",
    }
    lint, types = report.checks.values()
    assert lint.exit_code
    assert "supertest" in lint.output
    assert types.output.count("error") == types.output.count("unwritten") == 1

    release = Release(commit=commit, recipe=Recipe(environments=scaffold.environments[:1], source="rules"), health="/")
    steps = case("uses", {"call": "POST /api/notes", "body": {"title": "a"}}, "GET /api/notes", "GET /rarely")
    [played] = (
        await environments.play(store, PlayJob(base=commit, release=release, cases=[steps], timeout_s=200))
    ).cases

    assert [step.status for step in played.steps] == [200, 200, 500], played.log
    assert "Cannot find package 'supertest'" in played.log
