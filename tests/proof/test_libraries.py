"""Forty sound tests of a library that does not exist yet are all proven, by the language's real test runner."""

import os
import shutil
import subprocess
import sys

import pytest

from devloop.proof.evidence import Change, Evidence, Run
from devloop.proof.mutations import mutants, mutated
from devloop.proof.plan import run_to_prove_again
from devloop.proof.report import read_report
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import CheckResult, RootResult
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.reports import Report

pytestmark = [pytest.mark.extended, pytest.mark.usefixtures("long_way")]

# Each has a head, and then five functions or tests that are repeated eight times. The last test is hollow.
PYTHON = (
    f"{sys.executable} -m pytest -qp no:cacheprovider --junitxml=report",
    "lib.py",
    "from dataclasses import dataclass\n\n@dataclass(frozen=True)\nclass Point:\n    x: int\n\n"
    "def _key(text):\n    return text.lower()\n",
    """
def is_even#(n):
    return n % 2 == 0
def is_odd#(n):
    return not is_even#(n)
def point#(text):
    if not text:
        raise ValueError("empty")
    return Point(
        x={"one": 1}[_key(text)],
    )
class Store#:
    def add(self, url):
        self.urls = {"a": url}
        return "a"
    def get(self, code):
        return self.urls[code]
""",
    "test_lib.py",
    "import pytest, lib\ndef test_hollow():\n    assert lib.is_even0(2) is not None\n",
    """
def test_even#(): assert lib.is_even#(2) is True
def test_odd#(): assert lib.is_odd#(2) is False
def test_point#(): assert lib.point#("One").x == 1
def test_empty#():
    with pytest.raises(ValueError): lib.point#("")
def test_store#():
    store = lib.Store#()
    assert store.get(store.add("x")) == "x"
""",
)
JAVASCRIPT = (
    "node --test --test-reporter=tap lib.test.mjs > report",
    "lib.mjs",
    "function key(text) {\n  return text.toLowerCase();\n}\n",
    """
export const isEven# = (n) => n % 2 === 0;
export function isOdd#(n) {
  return !isEven#(n);
}
export async function point#(text) {
  if (!text) throw new Error("empty");
  return {
    x: { one: 1 }[key(text)],
  };
}
export class Store# {
  add(url) {
    this.urls = { a: { url } };
    return "a";
  }
  get(code) {
    return this.urls[code].url;
  }
}
""",
    "lib.test.mjs",
    'import test from "node:test"; import assert from "node:assert"; import * as lib from "./lib.mjs";\n'
    'test("hollow", () => assert.notEqual(lib.isEven0(2), undefined));\n',
    """
test("even#", () => assert.equal(lib.isEven#(2), true));
test("odd#", () => assert.equal(lib.isOdd#(2), false));
test("point#", async () => assert.equal((await lib.point#("One")).x, 1));
test("empty#", () => assert.rejects(lib.point#("")));
test("store#", () => { const store = new lib.Store#(); assert.equal(store.get(store.add("x")), "x"); });
""",
)
GO = (
    "go test -vet=off -json > report",
    "lib.go",
    'package lib\n\nimport (\n\t"errors"\n\t"strings"\n)\n\ntype Point struct{ X int }\n\n'
    "func key(text string) string {\n\treturn strings.ToLower(text)\n}\n",
    """
func IsEven#(n int) bool { return n%2 == 0 }
func IsOdd#(n int) (odd bool) {
	return !IsEven#(n)
}
func Parse#(text string) (*Point, error) {
	if text == "" {
		return nil, errors.New("empty")
	}
	return &Point{X: map[string]int{"one": 1}[key(text)]}, nil
}
type Store# struct{ urls map[string]string }
func (s *Store#) Add(url string) string {
	s.urls = map[string]string{"a": url}
	return "a"
}
func (s *Store#) Get(code string) string {
	return s.urls[code]
}
""",
    "lib_test.go",
    'package lib\n\nimport "testing"\n\nfunc Test_hollow(t *testing.T) { IsEven0(2) }\n',
    """
func TestEven#(t *testing.T) { if !IsEven#(2) { t.Error("odd") } }
func TestOdd#(t *testing.T) { if IsOdd#(2) { t.Error("odd") } }
func TestPoint#(t *testing.T) { if p, _ := Parse#("One"); p.X != 1 { t.Error(p) } }
func TestEmpty#(t *testing.T) { if _, err := Parse#(""); err == nil { t.Error("none") } }
func TestStore#(t *testing.T) { s := Store#{}; if s.Get(s.Add("x")) != "x" { t.Error("lost") } }
""",
)


@pytest.mark.parametrize("language", [PYTHON, JAVASCRIPT, GO], ids=["python", "javascript", "go"])
def test_each_sound_test_objects_to_one_of_the_first_mutants_and_a_hollow_one_to_none(tmp_path, language):
    command, path, head, functions, test_path, test_head, tests = language
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")

    def eight_times(text):
        return "".join(text.replace("#", str(number)) for number in range(8))

    def run(code):
        (tmp_path / path).write_text(code)
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        ended = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, check=False)
        test = CommandResult(exit_code=ended.returncode, output="")
        result = CheckResult(roots=[RootResult(root=".", test=test, junit=(tmp_path / "report").read_bytes())])
        return read_report(result, Recipe(environments=[Environment(test=command)], source="rules"), [path, test_path])

    (tmp_path / "go.mod").write_text("module lib\n\ngo 1.19\n")
    (tmp_path / test_path).write_text(test_head + eight_times(tests))
    sources = {path: ("", head + eight_times(functions))}
    spoiled, passing = mutants(sources), run(sources[path][1]).having("passed")
    [hollow], sound = [test for test in passing if "hollow" in test], [test for test in passing if "hollow" not in test]

    evidence = Evidence(Report(), Change(mutants=len(spoiled)), {Run("before"): Report()})
    while due := run_to_prove_again(evidence, sound, Run("before"), is_new=True):
        report = run(mutated(spoiled[due.mutant], sources)[path])
        evidence = Evidence(Report(), evidence.change, {**evidence.runs, due: report})

    assert len(sound) == 40
    assert [test for test in sound if not evidence.can_fail(test)] == []
    assert len(evidence.of("mutant")) <= 8
    assert not evidence.can_fail(hollow)
