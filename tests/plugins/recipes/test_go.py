"""The rule for Go."""

import subprocess

import pytest

from devloop.api import EnvironmentFault
from devloop_plugins.recipes.go import GoRule, propose


def module(root="", go="1.19"):
    return {f"{root}go.mod": f"module m\n\ngo {go}\n", f"{root}a_test.go": ""}


def environments(files, go="1.21.3"):
    return propose(list(files), files, go)


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        (module() | module("sub/"), [".", "sub"]),
        (module() | module("examples/a/") | module("x/testdata/b/") | module("_old/"), ["."]),
        ({"go.mod": ""} | module("sub/"), ["sub"]),
        ({"go.mod": "", "vendor/x/a_test.go": "", "testdata/a_test.go": ""}, []),
    ],
)
def test_roots_are_the_modules_that_have_tests(files, roots):
    assert [each.root for each in environments(files)] == roots


@pytest.mark.parametrize(
    ("files", "downloads"),
    [
        (module(), True),
        (module() | {"vendor/modules.txt": ""}, False),
        (module("a/") | {"go.work": "use ./a", "vendor/modules.txt": ""}, False),
    ],
)
def test_vendored_modules_are_not_downloaded(files, downloads):
    assert ("go mod download" in environments(files)[0].install) == downloads


def test_a_module_that_its_workspace_leaves_out_is_tested_alone():
    files = module() | module("a/") | module("b/") | {"go.work": "go 1.19\nuse (\n\t.\n\t./a\n\t// ./b\n)\n"}
    assert ["GOWORK=off" in each.test for each in environments(files)] == [False, False, True]


@pytest.mark.parametrize(
    ("files", "go", "words"),
    [
        (module("a/", "1.21.4"), "1.21.3", "a/go.mod asks for Go 1.21.4, and this machine has 1.21.3"),
        (module() | {"go.work": "go 1.22\nuse ."}, "1.21.3", "go.work asks for Go 1.22"),
        (module(), None, "apt install golang-go"),
    ],
)
def test_a_go_that_is_missing_or_too_old_is_named(files, go, words):
    with pytest.raises(EnvironmentFault, match=words):
        environments(files, go)


@pytest.mark.parametrize(("wanted", "go"), [("1.9", "1.21.3"), ("1.21.0", "1.21"), ("1.30", "devel go1.31-abc")])
def test_a_go_that_is_new_enough_is_used(wanted, go):
    assert environments(module(go=wanted), go)


@pytest.mark.parametrize(
    ("files", "packages"),
    [
        ("", "./..."),
        ("a_test.go p/a_test.go p/b_test.go", "./. ./p"),
        ("p/a_test.go p/testdata/a_test.go", "./..."),
        ("tests/data.json", "./..."),
        ("gone/a_test.go", "./..."),
    ],
)
def test_a_run_keeps_to_the_packages_of_the_test_files(tmp_path, files, packages):
    for name in (name for name in files.split() if "gone" not in name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    argv = ["sh", "-c", GoRule().programs["go-packages"], "sh", *files.split()]
    assert subprocess.check_output(argv, cwd=tmp_path, text=True).split() == packages.split()
