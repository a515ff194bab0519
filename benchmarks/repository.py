"""Measures a small change to a repository that has ten times the files, or ten times the commits.

Its recipe is found by the rules, and its suite stays the same. CPU time includes git's, and not the sandboxes'.
"""

import gc
import statistics
import subprocess
import tracemalloc
from dataclasses import dataclass
from unittest.mock import patch

from benchmarks.rig import Row, cpu_s, engine_with, script_for_changes
from devloop.environments import running
from devloop.testing import library
from devloop.testing.driver import Driver
from devloop.testing.library import Library

FILES, COMMITS, SAMPLES = 2000, 2000, 3
PROJECT = """\
[project]
name = "slugs"
version = "1.0"

[dependency-groups]
dev = ["pytest"]

[tool.pytest.ini_options]
pythonpath = ["."]
testpaths = ["tests"]
"""


@dataclass
class Cost:
    first_s: float  # with the clone, the install and the baseline
    later_s: float
    peak_mb: float


async def measure(folder):
    async with engine_with(script_for_changes(), folder / "data") as (engine, _):
        await _change(engine, _filled(folder / "warm-up", 1, 1), 0)
        gc.freeze()  # as the server does
        small = await _cost(engine, _filled(folder / "small", FILES, COMMITS))
        wide = await _cost(engine, _filled(folder / "wide", 10 * FILES, COMMITS))
        old = await _cost(engine, _filled(folder / "old", FILES, 10 * COMMITS))
        gc.unfreeze()
    files, commits = f"at {10 * FILES:,} files over {FILES:,}", f"at {10 * COMMITS:,} commits over {COMMITS:,}"
    return [
        Row.ratio(f"The first change's CPU time, {files}", wide.first_s, small.first_s, "s", at_most=10),
        Row.ratio("A later change's", wide.later_s, small.later_s, "s", at_most=2),
        Row.ratio("What Python allocates for a later change", wide.peak_mb, small.peak_mb, "MB", at_most=10),
        Row.ratio(f"The first change's CPU time, {commits}", old.first_s, small.first_s, "s", at_most=10),
        Row.ratio("A later change's", old.later_s, small.later_s, "s", at_most=1.5),
        Row.ratio("What Python allocates for a later change", old.peak_mb, small.peak_mb, "MB", at_most=1.5),
    ]


async def _cost(engine, repository):
    first_s, *later_s = [await _change(engine, repository, number) for number in range(1 + SAMPLES)]
    tracemalloc.start()
    with patch.object(running, "MAX_REPORT_BYTES", 2**16):  # a read allocates its whole limit, but never touches it
        await _change(engine, repository, 1 + SAMPLES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(first_s, statistics.median(later_s), peak / 1e6)


async def _change(engine, repository, number):
    engine.add_source(Library.ORIGIN, repository)
    began = cpu_s()
    created = await engine.create(repository.request(f"{library.ISSUE} (Report {number}.)"))
    project = await Driver(engine, created.id).rest()
    assert project.outcome == "shipped", project.told
    return cpu_s() - began


def _filled(folder, files, commits):
    """Makes a library with so many more modules of about 1 kB, and so many commits that each change one."""
    own = {name: library.FILES[name] for name in (".gitignore", "README.md", library.CODE_PATH, library.TEST_PATH)}
    repository = Library.create(folder, own | {"pyproject.toml": PROJECT})

    def write(number, version):
        text = "".join(f"def part_{number}_{each}():\n    return {version}\n\n\n" for each in range(30))
        return f"M 100644 inline parts/p{number // 1000}/p{number // 25}/m{number}.py\ndata {len(text)}\n{text}"

    begin = "commit refs/heads/main\ncommitter ann <ann> 0 +0000\ndata 6\nChange"
    lines = [begin, "from refs/heads/main^0", *(write(number, 0) for number in range(files))]
    lines += [f"{begin}\n{write(number % files, number)}" for number in range(1, commits)]
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input="\n".join(lines), text=True, check=True)
    return repository
