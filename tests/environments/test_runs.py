"""Runs in the real sandbox, with the traps that would give a wrong verdict and no error."""

import asyncio
import os
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest

from devloop.api import Environment, EnvironmentFault
from devloop.environments.running import word_list
from devloop.environments.services import server_folder
from devloop.environments.toolchains import find_toolchains, missing_program
from devloop.records.proof.checks import CheckJob
from devloop.records.proof.recipe import Recipe
from devloop_plugins.recipes import devloop_recipe_rules

pytestmark = pytest.mark.usefixtures("long_way")

# A package with a build back end of its own, so that it installs with no index.
PACKAGE = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": """
import os, zipfile
def build(folder, files):
    with zipfile.ZipFile(f"{folder}/lib-1-py3-none-any.whl", "w") as wheel:
        metadata = {"METADATA": "Metadata-Version: 2.1\\nName: lib\\nVersion: 1", "RECORD": ""}
        metadata["WHEEL"] = "Wheel-Version: 1.0"
        for name, text in {**files, **{f"lib-1.dist-info/{name}": text for name, text in metadata.items()}}.items():
            wheel.writestr(name, text)
    return "lib-1-py3-none-any.whl"
def build_wheel(folder, *_, **__): return build(folder, {"lib.py": open("src/lib.py").read()})
def build_editable(folder, *_, **__): return build(folder, {"lib.pth": os.path.abspath("src")})
""",
    "src/lib.py": "print('old')",
}
EXTENSION = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", "%s"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
COMPILE = (
    """cc -shared -fPIC fast.c -o fast.so -I"$(python -c 'import sysconfig as s; print(s.get_path("include"))')" """
)


@dataclass
class Rule:
    programs: dict


@pytest.mark.parametrize(
    ("target", "isolated"), [("-e .", True), ("-e .", False), (".", True)], ids=["editable", "no sandbox", "copied"]
)
async def test_tests_import_the_commit_and_not_what_was_installed(repository, target, isolated):
    repo = repository(isolated=isolated)
    base = await repo.commit(PACKAGE)
    change = await repo.commit({"src/lib.py": "print('new')"}, base)
    recipe = {"install": f"uv pip install {target}", "test": "python -m lib"}
    assert [await repo.output(base, commit, **recipe) for commit in (change, base)] == ["new", "old"]


@pytest.mark.extended
@pytest.mark.parametrize("build", ["", COMPILE], ids=["by the install", "by the build"])
async def test_an_optional_c_extension_is_there_and_up_to_date(repository, build):
    repo = repository()
    base = await repo.commit({"fast.c": EXTENSION % "old"})
    change = await repo.commit({"fast.c": EXTENSION % "new"}, base)
    recipe = {"install": f"{COMPILE} || true", "build": build, "test": "python -c 'import fast; print(fast.__doc__)'"}
    assert [await repo.output(base, commit, **recipe) for commit in (base, change)] == ["old", "new"]


async def test_the_build_runs_before_each_run_and_its_failure_ends_it(repository):
    repo = repository()
    base = await repo.commit({"de.po": "alt"})
    recipe = {"build": "grep . de.po > de.mo", "test": "cat de.mo", "checks": ["test -e de.mo"]}
    assert await repo.output(base, await repo.commit({"de.po": "neu"}, base), **recipe) == "neu"
    failed = await repo.run(base, await repo.commit({"de.po": ""}, base), **recipe)
    assert [each.exit_code for each in (failed.build, failed.test, *failed.checks.values())] == [1, 1, 1]


async def test_the_version_file_is_made_from_the_tags_and_again_when_the_base_moves(repository):
    repo = repository()
    base = await repo.commit({"pyproject.toml": "[tool.setuptools_scm]", "lib/a.py": ""})
    await repo.store.git.run("update-ref", "refs/tags/v1.4.0", base)
    later = await repo.commit({"lib/a.py": "# new"}, base)
    recipe = {"install": "echo $SETUPTOOLS_SCM_PRETEND_VERSION > lib/_version.py", "test": "cat lib/_version.py"}
    assert await repo.output(base, later, **recipe) == "1.4.0"
    assert await repo.output(later, **recipe) == f"1.4.1.dev1+g{later[:7]}"


async def test_each_root_has_its_own_programs_files_and_report(repository):
    repo = repository(rules=[Rule({"report": b'#!/bin/sh\necho "$@" > $JUNIT_XML'})])
    base = await repo.commit({"api/tests/a.py": "", "web app/a.test.js": ""})
    install = "mkdir -p node_modules/.bin; install <(echo echo {0}) node_modules/.bin/who"
    roots = [
        Environment(root=root, install=install.format(root), test="report $(who) $TEST_FILES", checks=["false", "who"])
        for root in ("api", "web app")
    ]
    job = CheckJob(base=base, commit=base, recipe=Recipe(environments=roots, source="written"))
    whole = await repo.environments.run(repo.store, job)
    assert [(each.root, each.junit) for each in whole.roots] == [("api", b"api\n"), ("web app", b"web app\n")]
    assert [each.exit_code for each in whole.roots[0].checks.values()] == [1, 0]
    (part,) = (await repo.environments.run(repo.store, job.but(only=["web app/a.test.js"], with_checks=False))).roots
    assert (part.junit, part.checks) == (b"web app a.test.js\n", {})


@pytest.mark.parametrize(
    "name", ["a b.py", "[id].test.ts", "--help", "@args", "x" * 100_000], ids=lambda name: name[:9]
)
def test_all_tests_run_if_a_name_could_be_misread(name):
    assert word_list(["a.py", "ü/$b;.py"]) == "a.py ü/$b;.py"
    assert word_list(["a.py", name]) == ""


async def test_a_run_that_hangs_is_stopped_and_a_link_is_no_report(repository, tmp_path):
    (tmp_path / "key").write_text("canary")
    repo = repository()
    test = f"ln -s {tmp_path}/key $JUNIT_XML; sleep 60"
    result = await repo.run(await repo.commit({"a": ""}), test=test, timeout_s=0.3)
    assert (result.test.timed_out, result.junit) == (True, None)
    assert "stopped at its limit of 0.3 s" in result.test.output


async def test_an_agent_works_on_a_draft_with_the_installed_packages(repository, tmp_path):
    repo = repository()
    base = await repo.commit(PACKAGE)
    recipe = Recipe(environments=[Environment(install="uv pip install -e .", test="true")], source="written")
    opened = repo.environments.workspace(repo.store, recipe, base=base, commit=base, home=tmp_path / "draft")
    async with opened as (workspace, draft):
        await workspace.run("cat > src/lib.py", stdin=b"print('draft')")
        assert (await workspace.run("touch ~/a && python -m lib")).output == "draft\n"
        async with workspace.spawn(["bash", "-c", "python -m lib"], folders=[], env=lambda port: {}) as child:
            assert await child.stdout.readline() == b"draft\n"
        assert list((await draft.patch()).patch.written) == ["src/lib.py"]


async def test_one_sandbox_at_a_time_writes_to_a_draft_which_outlasts_its_program(repository, tmp_path):
    repo = repository()
    if not await repo.environments.checkouts.has_overlays(tmp_path):
        pytest.skip("a copy may have any number of writers")
    base, recipe = await repo.commit({"old": ""}), Recipe(environments=[Environment(test="true")], source="written")
    opened = repo.environments.workspace(repo.store, recipe, base=base, commit=base, home=tmp_path / "draft")
    program = ["bash", "-c", "rm old; touch new; echo; cat; sleep 0.1; touch last"]
    async with opened as (workspace, draft):
        alone = await asyncio.gather(*(workspace.run("mkdir turn && sleep 0.1 && rmdir turn") for _ in range(2)))
        session = AsyncExitStack()
        child = await session.enter_async_context(workspace.spawn(program, folders=[], env=lambda port: {}))
        await child.stdout.readline()
        beside = await workspace.run("ls; touch other")
        closing = asyncio.create_task(session.aclose())

    assert closing.done()
    assert [each.exit_code for each in alone] == [0, 0]
    assert beside.output == "new\ntouch: cannot touch 'other': Read-only file system\n"
    assert (await draft.patch()).patch.paths == ["last", "new", "old"]


def test_what_is_missing_is_named_with_its_package(tmp_path, monkeypatch):
    with pytest.raises(EnvironmentFault, match="`apt install postgresql`"):
        server_folder("postgres", tmp_path)
    toolchains = find_toolchains({"PATH": ""})
    monkeypatch.setattr("shutil.which", lambda name, path: None)
    assert missing_program("bash: line 1: go: command not found", toolchains) == "go"
    assert missing_program("bash: line 1: pytest: command not found", toolchains) is None


@pytest.mark.extended
async def test_services_are_real_and_empty_for_each_run_and_last_for_an_agent(repository, tmp_path):
    repo = repository()
    base = await repo.commit({"a": ""})
    write = "psql -qAt $DATABASE_URL -c 'create table t as select 7' -c 'table t'; redis-cli -u $REDIS_URL incr n"
    environment = {"services": ["postgres", "redis"], "test": write}
    assert await repo.output(base, **environment) == "7\n1"
    recipe = Recipe(environments=[Environment(**environment)], source="written")
    opened = repo.environments.workspace(repo.store, recipe, base=base, commit=base, home=tmp_path / "draft")
    async with opened as (workspace, _):
        assert (await workspace.run(write)).output == "7\n1\n"
        assert (await workspace.run("psql -At -c 'table t'; redis-cli incr n")).output == "7\n2\n"


@pytest.mark.extended
async def test_the_python_rule_gives_a_recipe_that_runs_from_this_machines_index(repository):
    repo = repository(rules=devloop_recipe_rules(), environ=os.environ)
    base = await repo.commit({**PACKAGE, "tests/test_lib.py": "def test_import(): import lib"})
    recipe, *_ = await repo.environments.candidates(repo.store, base)
    (root,) = (await repo.environments.run(repo.store, CheckJob(base=base, commit=base, recipe=recipe))).roots
    assert root.test.exit_code == 0, root.test.output
    assert b'name="test_import"' in root.junit
