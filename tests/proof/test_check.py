"""`devloop check`, as people run it."""

import json

import pytest
from typer.testing import CliRunner

from devloop.cli.main import app
from devloop.store.data_dir import DataDir

TAP = "environment:\n  test: sh run.sh > $JUNIT_XML\n"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DEVLOOP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("DEVLOOP_DATA_DIR", str(tmp_path / "data"))
    with DataDir(tmp_path / "data").owned():  # as by a server
        yield lambda *args: CliRunner().invoke(app, ["check", *map(str, args)], catch_exceptions=False)


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_fix_is_proven_and_the_repository_is_only_read(check, library):
    test = "from lib import add\n\ndef test_negative():\n    assert add(-1, 1) == 0\n"
    library.commit({"lib.py": "def add(a, b):\n    return a + b\n", "tests/test_new.py": test})
    (library.folder / "lib.py").write_text("not committed")
    (library.folder / "tests/test_add.py").touch()  # so that git would like to refresh its index
    untouched = contents(library.folder)

    result = check(library.folder, "--base", "HEAD~1", "--json")

    said = json.loads(result.stdout)
    assert result.exit_code == 0
    assert said["recipe"]["source"] == "written"
    assert said["baseline"].items() >= {"passed": 3, "failed": 0, "skipped": 0}.items()
    verdict = {"green": True, "proven": ["tests.test_new::test_negative"], "unproven": [], "broken": []}
    assert said["verdict"].items() >= {**verdict, "edited_tests": []}.items()
    assert "Uncommitted edits were not judged" in said["notes"][0]
    assert contents(library.folder) == untouched


@pytest.mark.extended
def test_settings_that_stop_at_a_failure_hide_no_later_test(check, library):
    library.commit({"pytest.ini": "[pytest]\naddopts = -lx\n", "tests/test_a.py": "def test_a():\n    assert 0\n"})
    library.commit({"lib.py": "def add(a, b):\n    return 0\n"})

    verdict = json.loads(check(library.folder, "--base", "HEAD~1", "--json").stdout)["verdict"]

    assert verdict["broken"] == ["tests.test_add::test_one"]


@pytest.mark.extended
def test_a_subtest_that_fails_already_hides_no_other(check, library):
    sums = "import unittest\nfrom lib import add\n\nclass Sums(unittest.TestCase):\n    def test_sums(self):\n"
    sums += "        for a, b, total in [(0, 0, 1), (7, 0, 7)]:\n            with self.subTest(a):\n"
    sums += "                assert add(a, b) == total\n"
    library.commit({"tests/test_sums.py": sums})
    code = (library.folder / "lib.py").read_text()
    library.commit({"lib.py": f"{code}\nold = add\n\ndef add(a, b):\n    return 0 if a == 7 else old(a, b)\n"})

    verdict = json.loads(check(library.folder, "--base", "HEAD~1", "--json").stdout)["verdict"]

    assert verdict["broken"] == ["tests.test_sums.Sums::test_sums"]


def test_a_branch_is_judged_from_where_it_began_by_the_recipe_of_its_base(check, repository):
    repository.commit({".github/devloop.yml": TAP, "run.sh": "echo 1..1; echo ok 1 sums"})
    repository.git("branch", "work")
    repository.commit({"run.sh": "echo 1..2; echo ok 1 sums; echo ok 2 later"})
    repository.git("switch", "work")
    repository.commit(
        {".github/devloop.yml": "environment:\n  test: exit 0\n", "run.sh": "echo 1..1; echo not ok 1 sums"}
    )

    result = check(repository.folder, "--base", "main")

    assert result.exit_code == 3
    assert "Red: sums\n  It did not fail in the baseline" in result.stdout
    assert "later" not in result.stdout
    assert "were changed. Read these edits:\n  .github/devloop.yml" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Red at ")


@pytest.mark.extended
def test_the_rules_do_not_take_a_recipe_from_files_that_the_base_gained_later(check, repository):
    repository.commit({"package.json": '{"scripts": {"test": "node test/a.js"}}', "test/a.js": ""})
    repository.git("branch", "work")
    repository.commit({"package.json": '{"scripts": {"test": "node test/b.js"}}', "test/b.js": ""})
    repository.git("switch", "work")

    result = check(repository.folder, "--base", "main")

    assert (result.exit_code, "node test/a.js" in result.stdout) == (0, True), result.output


@pytest.mark.parametrize(
    ("files", "args", "code", "words"),
    [
        ({".github/devloop.yml": TAP, "run.sh": "echo 1..1; echo not ok 1 a"}, [], 0, "0 passed, 1 failed, 0 skipped"),
        ({".github/devloop.yml": "environment:\n  test: exit 0\n"}, [], 0, "its exit code alone decides"),
        ({".github/devloop.yml": "environment:\n  test: exit 0\n"}, ["--base", "HEAD"], 0, "no change to judge"),
        ({"README": ""}, [], 3, "No test runner was found"),
        ({"README": ""}, ["--json"], 3, '"baseline": null'),
        ({".github/devloop.yml": "environment:\n  tset: x\n"}, [], 3, "line 2"),
        ({"README": ""}, ["--base", "nowhere"], 2, "nowhere"),
        (None, [], 2, "has no commit yet"),
    ],
)
def test_the_exit_code_and_the_words(check, repository, files, args, code, words):
    if files:
        repository.commit(files)

    result = check(repository.folder, *args)

    assert (result.exit_code, words in result.output) == (code, True), result.output


@pytest.mark.parametrize("name", ["absent", "data"])
def test_what_is_no_repository_is_refused(check, name):
    result = check(name)

    assert (result.exit_code, name in result.stderr) == (2, True)


@pytest.mark.extended
def test_every_language_in_a_folder_is_run_or_named(check, repository):
    script = "require('node:test')('%s', () => require('node:assert').equal(require('../web.js')(%d), %d))\n"
    repository.commit(
        {
            "lib.py": "def add(a, b):\n    return abs(a) + b\n",
            "tests/test_add.py": "from lib import add\n\ndef test_add():\n    assert add(1, 1) == 2\n",
            "package.json": '{"scripts": {"test": "node --test tests/*.test.js"}}',
            "web.js": "module.exports = (n) => n * 2\n",
            "tests/web.test.js": script % ("doubles", 1, 2),
            "admin/package.json": '{"scripts": {"test": "node broken.test.js"}}',
            "admin/broken.test.js": "process.exit(1)\n",
        }
    )
    test = "from lib import add\n\ndef test_negative():\n    assert add(-1, 1) == 0\n"
    repository.commit({"lib.py": "def add(a, b):\n    return a + b\n", "tests/test_new.py": test})
    repository.commit({"web.js": "module.exports = (n) => n * 3\n", "tests/zero.test.js": script % ("zero", 0, 0)})

    verdict = json.loads(check(repository.folder, "--base", "HEAD~2", "--json").stdout)["verdict"]

    assert verdict["proven"] == ["(python)::tests.test_new::test_negative"]
    assert [(test.partition("::")[0], test.rpartition("::")[2]) for test in verdict["broken"]] == [
        ("(node)", "doubles")
    ]

    repository.commit({"web.js": "module.exports = (n) => n * 2\n", "admin/page.js": "// new\n"})

    said = check(repository.folder, "--base", "HEAD~3").stdout

    assert "The tests in admin were not run. They gave no baseline." in said
    assert "tests which were not run:\n  admin/page.js" in said
    assert said.splitlines()[-1].startswith("Green, but not proven")
