"""A change across a Node root and a Go root, whose recipe comes from the rules."""

import json
import shutil

import pytest

from devloop.api import Coverage, Done
from devloop.testing import library as slugs
from devloop.testing.scripted import reply, submit, write
from tests.engine.parts import in_the_sandbox

pytestmark = [in_the_sandbox, pytest.mark.extended, pytest.mark.skipif(not shutil.which("go"), reason="needs Go")]

JS, JS_TEST, GO, GO_TEST = "web app/half.js", "web app/test/größe.test.js", "api/half.go", "api/half_test.go"
JS_TESTS = 'const test = require("node:test"), assert = require("node:assert"), half = require("../half");\n'
JS_CASE = 'test("{}", () => assert.equal(half({}), 2));\n'
GO_TESTS = 'package api\n\nimport "testing"\n'
GO_CASE = '\nfunc Test{}(t *testing.T) {{\n\tif Half({}) != 2 {{\n\t\tt.Errorf("want 2")\n\t}}\n}}\n'
FILES = dict.fromkeys(slugs.FILES) | {
    "web app/package.json": json.dumps({"name": "web", "scripts": {"test": "node --test"}}),
    JS: "module.exports = (n) => Math.floor(n / 2);\n",
    JS_TEST: JS_TESTS + JS_CASE.format("even", 4),
    "api/go.mod": "module api\n\ngo 1.19\n",
    GO: "package api\n\nfunc Half(n int) int { return n / 2 }\n",
    GO_TEST: GO_TESTS + GO_CASE.format("Even", 4),
}


@pytest.mark.parametrize("files", [FILES])
async def test_each_root_proves_its_own_requirement(change, script):
    requirements = [{"id": "R1", "text": "The page rounds up."}, {"id": "R2", "text": "The server rounds up."}]
    script["pm/plan"] = slugs.PLAN.but(requirements=requirements, places=[{"path": JS}, {"path": GO}])
    script["tester/write"] = reply(
        write(JS_TEST, FILES[JS_TEST] + JS_CASE.format("odd", 3)),
        write(GO_TEST, FILES[GO_TEST] + GO_CASE.format("Odd", 3)),
        submit(Coverage(tests={"R1": [f"{JS_TEST}::odd"], "R2": [f"{GO_TEST}::TestOdd"]})),
    )
    script["coder/implement"] = reply(
        write(JS, FILES[JS].replace("floor", "ceil")),
        write(GO, FILES[GO].replace("n / 2", "(n + 1) / 2")),
        submit(Done(summary="Round up")),
    )

    project = await change()

    assert project.statuses == {"R1": "proven", "R2": "proven"}
    assert (project.shipped.verdict.after.passed, project.modes("tester")) == (4, ["write"])
    assert project.product("diff", "--name-only", project.shipped.base.commit, project.shipped.commit).count("\n") == 4


@pytest.mark.parametrize("files", [{path: text for path, text in FILES.items() if not path.startswith("web app/")}])
async def test_a_root_that_the_change_adds_is_tested_too(change, script):
    requirements = [{"id": "R1", "text": "A new page halves."}, {"id": "R2", "text": "The server rounds up."}]
    script["pm/plan"] = slugs.PLAN.but(requirements=requirements, places=[{"path": GO}])
    script["tester/write"] = reply(
        write(JS_TEST, FILES[JS_TEST]),
        write(GO_TEST, FILES[GO_TEST] + GO_CASE.format("Odd", 3)),
        submit(Coverage(tests={"R1": [f"{JS_TEST}::even"], "R2": [f"{GO_TEST}::TestOdd"]})),
    )
    script["coder/implement"] = reply(
        *(write(path, FILES[path]) for path in ("web app/package.json", JS)),
        write(GO, FILES[GO].replace("n / 2", "(n + 1) / 2")),
        submit(Done(summary="Add a page")),
    )

    project = await change()

    assert project.statuses == {"R1": "proven", "R2": "proven"}
    assert (project.shipped.verdict.after.passed, project.modes("tester")) == (3, ["write"])
