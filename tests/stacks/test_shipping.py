"""A whole project through the real engine, stack and Integrator, which is then used from a clean clone."""

import pytest

from devloop.api import DesignPatch, Diagnosis, PrdRevision
from devloop.testing.driver import Driver
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write
from tests.stacks.examples import design, unit
from tests.support import shell

CODE = "src/note_book/__main__.py"
NOTES = """
import importlib, os, sqlite3, sys

with sqlite3.connect({place}) as db:
    db.execute("CREATE TABLE IF NOT EXISTS notes ({columns})")
    {first}
    if sys.argv[1] == "add":
        db.execute("INSERT INTO notes (title) VALUES (?)", sys.argv[2:])
    elif sys.argv[1] == "list":
        for row in db.execute("SELECT {columns} FROM notes"):
            print(*filter(None, row))
    elif sys.argv[1] == "fields":
        print("{columns}")
# ruff: noqa
"""
KEPT = 'os.environ["DATA_DIR"] + "/notes.db"'
MIGRATE = 'db.execute("SELECT * FROM notes").description[1:] or db.execute("ALTER TABLE notes ADD done")'
STEPS = [
    {"unit": "cli-be", "call": "$ ./run add {{word1}}", "expect": {"status": 0}},
    {"unit": "cli-be", "call": "$ ./run list", "expect": {"status": 0, "stdout": {"$pattern": "^{{word1}}.*\\n$"}}},
]


def notes(place=KEPT, columns="title", first=""):
    return reply(write(CODE, NOTES.format(place=place, columns=columns, first=first)), DONE)


def checks(name, command, printed):
    test = f"def test_{name}(cli):\n    cli('add', 'a')\n    assert cli('{command}').stdout.strip() == '{printed}'\n"
    return reply(write(f"tests/test_{command}.py", test), DONE)


@pytest.mark.extended
@pytest.mark.timeout(600)
async def test_what_passes_its_tests_but_would_fail_its_user_is_repaired_before_it_ships(engine, script, tmp_path):
    command = unit("cli-be", "command")
    script["architect/generate"] = design(command, cases=[{"id": "keeps", "requirements": ["R1"], "steps": STEPS}])
    script["coder/implement"] = notes(place='"notes.db"')
    # The scaffold's own check would find a plain import of what only pytest brings.
    script["coder/repair"] = [notes(first='importlib.import_module("pack" + "aging")'), notes()]
    script["tester"] = checks("ac1_lists", "list", "a")
    script["bug-triager"] = Diagnosis(
        root_cause="It fails for its user.",
        category="impl_bug",
        affected_units=["cli-be"],
        proposed_sdd_patch=None,
        confidence=1,
        evidence=[f"{CODE}: import importlib"],
    )
    project = await Driver.build(engine)
    assert project.outcome == "shipped", project.told

    criterion = {"id": "AC2", "text": "A note has a state."}
    script["pm/incremental"] = PrdRevision(change="States", background="Notes can be done.")
    script["architect/revise"] = DesignPatch(
        summary="States", amended_units=[{"id": "cli-be", "acceptance": [criterion]}]
    )
    script["tester"] = checks("ac2_has_a_state", "fields", "title, done")
    script["coder/revise"] = notes(columns="title, done")
    script["coder/repair"] = notes(columns="title, done", first=MIGRATE)
    await project.say("Give each note a state.")

    assert project.tags == ["shipped-v1-1", "shipped-v2-2"], project.told
    failures = [failure for run in project.events("integration.result") for failure in run["failures"]]
    said = [f"{failure['mismatch']} {failure['stderr_excerpt']}" for failure in failures]
    causes = ["unable to open database file", "No module named 'packaging'", "no such column: done"]
    assert [cause in words for cause, words in zip(causes, said, strict=True)] == [True] * 3, said
    assert "on data that the last release wrote" in said[2]
    clone, person = project.clone(tmp_path / "clone"), {"PATH": shell.path_without_devloop()}
    used = await shell.run("sh", "-c", f"{clone}/run add milk && {clone}/run list", cwd=tmp_path, **person)
    assert (used.code, used.out) == (0, "milk\n"), used.err
