"""`devloop check --base` by the rules alone, with this machine's Node, Go and npm registry."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from devloop.cli.main import app
from devloop.proof.formats import read_cases
from devloop_plugins.recipes.node.rule import NodeRule
from tests.proof.conftest import Repository
from tests.support.tools import npm_package

pytestmark = pytest.mark.extended


@pytest.fixture
def judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEVLOOP_CACHE_DIR", str(tmp_path / "cache"))

    def check(base, change):
        repository = Repository(tmp_path / "repository")
        repository.commit(base)
        repository.commit(change)
        result = CliRunner().invoke(app, ["check", str(repository.folder), "--base", "HEAD~1", "--json"])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return check


def test_a_fix_is_proven_under_a_pinned_pnpm_a_build_and_a_test_that_reads_its_arguments(judge):
    manifest = {
        "packageManager": "pnpm@9.15.9",
        "main": "dist/add.js",
        "scripts": {"build": "cp -r src dist", "test": "jest --coverage", "posttest": "pnpm audit"},
        "devDependencies": {"jest": "29.7.0"},
    }
    test = "const add = require('..'); test('%s', () => expect(add(%d, 1)).toBe(%d));"
    base = {
        "package.json": json.dumps(manifest),
        "src/add.js": "module.exports = (a, b) => Math.abs(a) + b;",
        "test/add.test.js": "if (process.argv.length > 2) process.exit(2);" + test % ("one", 1, 2),
    }
    change = {"src/add.js": "module.exports = (a, b) => a + b;", "test/(new).test.js": test % ("negative", -1, 0)}

    said = judge(base, change)

    assert "pnpm@9.15.9" in said["recipe"]["environments"][0]["install"]
    assert (said["baseline"]["passed"], said["baseline"]["failed"]) == (1, 0)
    assert said["verdict"]["proven"] == ["test/(new).test.js::negative"]


def test_a_fix_is_proven_in_a_go_module_with_a_vendored_dependency(judge):
    code = 'package sum\n\nimport "example.com/one"\n\nfunc Next(a int) int { return %s + one.One }\n'
    test = 'package sum\n\nimport "testing"\n\nfunc Test%s(t *testing.T) { if Next(%d) != %d { t.Error("wrong") } }\n'
    base = {
        "go.mod": "module example.com/m\n\ngo 1.18\n\nrequire example.com/one v1.0.0\n",
        "vendor/modules.txt": "# example.com/one v1.0.0\n## explicit\nexample.com/one\n",
        "vendor/example.com/one/one.go": "package one\n\nconst One = 1\n",
        "sum/sum.go": code % "a*a",
        "sum/sum_test.go": test % ("One", 1, 2),
    }

    said = judge(base, {"sum/sum.go": code % "a", "sum/new_test.go": test % ("Negative", -1, 0)})

    assert said["baseline"].items() >= {"passed": 1, "failed": 0, "failing_checks": []}.items()
    assert said["verdict"]["proven"] == ["example.com/m/sum::TestNegative"]


def test_a_tape_test_that_throws_fails_alone(tmp_path):
    (tmp_path / "guard.cjs").write_bytes(NodeRule().programs["tape-guard.cjs"])
    (tmp_path / "node_modules").symlink_to(npm_package("tape", "5.9.0").parent)
    tests = "const test = require('tape'); test('throws', t => null.a); test('next', t => { t.pass(); t.end() })"

    ran = subprocess.run(["node", "-r", "./guard.cjs", "-e", tests], cwd=tmp_path, capture_output=True)

    report = read_cases(ran.stdout)
    assert (ran.returncode, report.finished) == (1, True)
    assert [(each.id, each.status) for each in report.cases] == [("throws", "failed"), ("next", "passed")]
