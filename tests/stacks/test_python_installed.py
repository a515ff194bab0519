"""Python scaffolds that are locked, installed and run in the sandbox. The folder `notes` holds one's units."""

import os
import re
from pathlib import Path

import pytest
from lxml import etree

from devloop.api import EnvironmentFault, Machine, PlayJob
from devloop.engine.rules.cases import case_failures
from devloop.environments.environments import Environments
from devloop.environments.policy import InstallPolicy
from devloop.product.objects import ObjectStore
from devloop.records.integration.job import Release
from devloop.records.proof.checks import CheckJob, InstallFailed
from devloop.records.proof.recipe import Recipe
from devloop_plugins.stacks.python import PythonStack
from tests.stacks.examples import case, design, unit

NOTES = Path(__file__).with_name("notes")
COMMAND = unit("cli-be", "command", summary="Keeps notes.")
WEB_APP = design(
    unit("notes-be", routes=["/api/notes"], env=[{"name": "VERSION", "description": "Shown", "default": "1"}]),
    unit("home-fe", "pages", routes=["/", "/notes/{id}"], needs=["notes-be"]),
    unit("app-be", "service", needs=["notes-be"]),
    framework="FastAPI",
    web=["react"],
    services=["postgres", "redis"],
)


async def locked(environments, folder, plan, files=None, machine=None):
    """Returns a store, and the job that tests a scaffold with its locks and these files."""
    scaffold, store = (
        PythonStack().scaffold(plan, machine or await environments.machine()),
        ObjectStore(folder / "a.git"),
    )
    recipe = Recipe(environments=scaffold.environments, source="rules")
    commit = await store.commit(None, await store.add_files({**scaffold.files, **(files or {})}), "Start", "coder")
    for path in scaffold.locks:
        commit = await store.commit(commit, await environments.make_lock(store, recipe, commit, path), "Lock", "coder")
    return store, CheckJob(base=commit, commit=commit, recipe=recipe, timeout_s=200, with_checks=True)


def failures(root):
    cases = etree.fromstring(root.junit).iter("testcase")
    return {case.get("name"): "".join(case.xpath("failure/text() | error/text()")) for case in cases}


async def test_a_missing_browser_is_named_before_anything_is_installed(tmp_path):
    environments = Environments(tmp_path / "cache", environ={"PATH": "", "HOME": str(tmp_path)})
    plan = design(unit("home-fe", "pages", routes=["/"]), unit("app-be", "service"))

    with pytest.raises(EnvironmentFault, match="apt install chromium"):
        await locked(environments, tmp_path, plan, machine=Machine(pythons=["3.11"], node="22.0.0"))


@pytest.mark.extended
async def test_a_web_app_is_tested_against_real_servers_and_in_a_real_browser(tmp_path, cache_dir):
    environments = Environments(cache_dir, policy=InstallPolicy(is_shared=True))
    files = {str(path.relative_to(NOTES)): path.read_bytes() for path in NOTES.rglob("*") if path.is_file()}
    store, job = await locked(environments, tmp_path, WEB_APP, files)

    python, web = (await environments.run(store, job)).roots

    assert list(failures(python).values()) == [""] * 3, python.test.output
    assert python.checks["ruff check"].exit_code == web.checks["npm run typecheck"].exit_code == 0
    assert python.checks["deptry src --no-ansi"].exit_code
    assert re.findall(r"DEP\d+ '(\w+)'", python.checks["deptry src --no-ansi"].output) == ["packaging"]
    failed = failures(web)
    assert failed["every page opens"] == failed["adds a note at an address that the page routes"] == ""
    for words in ("undeclared is not defined", "Failed to resolve module specifier", "gone.js: 404"):
        assert words in failed["meets broken scripts"]
    assert "locator.fill: Timeout" in failed["fills a disabled input"]
    assert b"resolved" not in await (await store.files(job.commit)).read("web/package-lock.json")

    add = [{"call": "FILL Title", "body": "a"}, {"call": "CLICK Add", "expect": {"status": 200, "text": "Add a"}}]
    cases = [case("adds", "OPEN /", *add), case("rarely", "GET /api/version"), case("broken", "OPEN /broken.html")]
    release = Release(commit=job.commit, recipe=job.recipe, health="/health")
    playback = await environments.play(store, PlayJob(base=job.base, release=release, cases=cases, timeout_s=200))

    rarely, broken = case_failures(cases, playback.cases)
    assert "No module named 'packaging'" in rarely.stderr_excerpt
    assert "undeclared is not defined" in broken.mismatch


@pytest.mark.extended
async def test_a_command_runs_where_home_cannot_be_written_and_an_unknown_package_is_the_designs_fault(
    tmp_path, cache_dir
):
    (tmp_path / "file").touch()
    settings = os.environ.get("XDG_CONFIG_HOME") or str(Path.home() / ".config")
    environ = {**os.environ, "HOME": str(tmp_path / "file/home"), "XDG_CONFIG_HOME": settings}
    environments = Environments(cache_dir / "homeless", environ=environ)
    store, job = await locked(environments, tmp_path, design(COMMAND))
    script = "./test -q; cd /tmp; echo 'raise SystemExit(1)' > argparse.py; /work/run --help"
    by_scripts = job.recipe.but(environments=[job.recipe.environments[0].but(test=script)])

    (root,) = (await environments.run(store, job.but(recipe=by_scripts))).roots

    assert re.search(r"(?s)1 passed.*usage: note-book.*Keeps notes", root.test.output), root.test.output
    assert [each.exit_code for each in (root.test, *root.checks.values())] == [0, 0, 0]
    with pytest.raises(InstallFailed, match="six"):
        await environments.run(*await locked(environments, tmp_path, design(COMMAND, packages=["six==0.0.99"])))
