"""Measures how long a small change waits for DevLoop, against one plain run of the repository's suite."""

import time

from benchmarks.plain import plain_run_s, runs_counted
from benchmarks.rig import Row, engine_with
from devloop.testing import library
from devloop.testing.driver import Driver
from devloop.testing.library import Library
from devloop.testing.script import Script
from tests.support import shell

ALLOWANCE_S = 5

_MANIFEST = '[project]\nname = "slugs"\nversion = "1.0"\n\n[dependency-groups]\ndev = ["pytest"]\n'
_SLOW_TESTS = """\
import time

import pytest

import slugs


@pytest.mark.parametrize("number", range(10))
def test_numbers_stay(number):
    time.sleep(0.05)
    assert slugs.slugify(f"Part {number}") == f"part-{number}"
"""
# No recipe is written, so the rules find it. The file that the change edits takes half of the suite's 10 s.
_OWN_SLOW_TESTS = _SLOW_TESTS.replace("range(10)", "range(100)")
FILES = {
    "pyproject.toml": f'{_MANIFEST}\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    ".gitignore": "__pycache__/\n.venv/\nuv.lock\n",
    library.CODE_PATH: library.CODE,
    library.TEST_PATH: f"{_OWN_SLOW_TESTS}\n\n{library.TESTS}",
    **{f"tests/test_part{number}.py": _SLOW_TESTS for number in range(10)},
}
NEW_TESTS = f"{_OWN_SLOW_TESTS}\n\n{library.NEW_TESTS}"


async def measure(folder):
    repository = Library.create(folder / "slugs", FILES)
    repository.git("clone", ".", str(folder / "clone"))
    plain_s = await plain_run_s(folder / "clone")
    return [*await _changes(folder, repository, plain_s), await _check(folder, repository, plain_s)]


async def _changes(folder, repository, plain_s):
    script, rows = Script(), []
    async with engine_with(script, folder / "data", cache_dir=folder / "cache") as (engine, _):
        engine.add_source(Library.ORIGIN, repository)
        for number, name in enumerate(["a repository seen for the first time", "a known repository"]):
            # Each change has its own text, so that no run of the one can serve the other.
            library.script_the_fix(script)
            script["coder/implement"] = library.codes(f"{library.FIXED}# {number}\n")
            script["tester/write"] = library.writes_tests(NEW_TESTS.replace("Hello, ", f"Hello{',' * number}; "))
            with runs_counted() as runs:
                began = time.monotonic()
                project = await Driver(engine, (await engine.create(repository.request())).id).rest()
                took_s = time.monotonic() - began
            assert project.outcome == "shipped", project.told
            assert project.state.change.proofs["R1"].result.status == "proven"
            measured = f"A small change on {name}, less {ALLOWANCE_S} s, over a plain run of its suite"
            detail = f"{took_s:.1f} s; plain run {plain_s:.1f} s; {runs}"
            rows.append(Row(measured, (took_s - ALLOWANCE_S) / plain_s, at_most=2, detail=detail))
    return rows


async def _check(folder, repository, plain_s):
    async def check(*options):
        ended = await shell.run(shell.INSTALLED, "check", ".", *options, cwd=repository.path, **settings)
        assert ended.code == 0, ended
        return ended.out

    settings = {"DEVLOOP_CACHE_DIR": folder / "cache"}
    await check()
    repository.commit({library.CODE_PATH: library.FIXED, library.TEST_PATH: NEW_TESTS}, "Fix")
    began = time.monotonic()
    printed = await check("--base", "HEAD~", "--json")
    took_s = time.monotonic() - began
    assert '"is_proven": true' in printed
    measured = "`devloop check --base` on a known repository, over a plain run of its suite"
    return Row(measured, took_s / plain_s, at_most=1.25, detail=f"{took_s:.1f} s; plain run {plain_s:.1f} s")
