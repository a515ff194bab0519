"""Measures the model requests of a small change: how many follow one another, and how they grow with the repository.

The prompts and the tools are real. The replies are scripted: the PM searches once, and the Reviewer runs one probe.
"""

import json

from benchmarks.rig import Row, engine_with
from devloop.api import Review
from devloop.testing import library
from devloop.testing.driver import Driver
from devloop.testing.script import Script
from devloop.testing.scripted import ToolCall, reply, submit

MODULES = 30  # and as many test files, and as many tests in the file that the change adds to


async def measure(folder):
    small, large = [await _requests(folder / str(times), MODULES * times) for times in (1, 10)]
    once, tenfold = (sum(len(json.dumps(each.body, ensure_ascii=False)) // 4 for each in it) for it in (small, large))
    return [
        Row("Model requests one after another, for a small change", _in_a_row(small), 6, detail=f"{len(small)} in all"),
        Row(
            "Tokens sent for it with ten times the files and tests, over those with one time",
            tenfold / once,
            at_most=1.1,
            detail=f"{tenfold:,} over {once:,}",
        ),
    ]


def _in_a_row(requests):
    """Counts the longest chain. A Coder and a Tester who begin a unit are asked at the same time."""
    beside = [sum(each.call.mode == mode for each in requests) for mode in ("implement", "write")]
    return len(requests) - min(beside)


async def _requests(folder, count):
    tests = library.TESTS + "".join(library.method(f"page_{n}", f"Page {n}", f"page-{n}") for n in range(count))
    files = library.FILES | {library.TEST_PATH: tests}
    for number in range(count):
        files[f"pages/page{number}.py"] = f"import slugs\n\n\ndef address():\n    return slugs.slugify('{number}')\n"
        files[f"tests/test_page{number}.py"] = library.TESTS
    source = library.Library.create(folder / "slugs", files)
    async with engine_with(_script(), folder / "data") as (engine, model):
        engine.add_source(library.Library.ORIGIN, source)
        project = await Driver(engine, (await engine.create(source.request())).id).rest()
        assert project.outcome == "shipped", project.told
    return model.requests


def _script():
    script, anchor = Script(), "\n    def test_ends_are_trimmed"
    test = library.NEW_TESTS.removeprefix(library.TESTS)
    library.script_the_fix(script)
    script["pm/plan"] = [reply(ToolCall("search", {"pattern": "slugify"})), library.PLAN]
    edit = ToolCall("edit_file", {"path": library.TEST_PATH, "old": anchor, "new": test + anchor})
    script["tester/write"] = reply(edit, submit(library.COVERAGE))
    probe = "python -S -c 'import slugs; print(slugs.slugify(\"a -- b\"))'"
    script["reviewer"] = [reply(ToolCall("run", {"command": probe})), Review()]
    return script
