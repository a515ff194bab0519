"""A new version is started on the last one's data, and must read it back."""

import pytest

from devloop.engine.rules.cases import OLD_DATA, case_failures, upgrade_failures
from devloop.testing import greeter
from tests.environments.releases import ADD, NOTES, case, job, release, service

LIST_OF_ONE = {"call": "GET /notes", "expect": {"status": 200, "json": [{"title": "a b/c"}]}}
IN_A_NEW_FILE = NOTES.replace('"notes.json")', '"v2.json")')
MIGRATING = IN_A_NEW_FILE.replace(
    "    def load():",
    """    if (old := FILE.with_name("notes.json")).exists():
        FILE.write_text(json.dumps([note | {"done": False} for note in json.loads(old.read_text())]))
        old.unlink()

    def load():""",
)
TOOL = """
    #!/bin/bash
    case $1 in
      --help) echo "usage: HELP" ;;
      add) ADD ;;
      list) LIST ;;
    esac
"""
TOOL_CASE = case("keeps", "$ ./run --help", "$ ./run add milk", {"call": "$ ./run list", "expect": {"status": 0}})


def tool(add, list_, help_="add, list"):
    return {"run": TOOL.replace("ADD", add).replace("LIST", list_).replace("HELP", help_)}


async def upgrade(repository, old, new, *cases):
    """Returns what is wrong with the upgrade, in words, and the playback."""
    playback = await repository.environments.play(repository.store, job(new, *cases, previous=old))
    assert case_failures(cases, playback.cases) == []
    design = greeter.DESIGN.but(cases=cases)
    failures = upgrade_failures(cases, playback, design, design, [])
    assert {failure.case for failure in failures} <= {OLD_DATA}
    return " ".join(failure.mismatch for failure in failures), playback


async def test_a_service_that_drops_its_data_is_red(repository):
    notes = repository()
    old, new = await service(notes.store), await service(notes.store, IN_A_NEW_FILE)

    wrong, _ = await upgrade(notes, old, new, case("one", ADD, LIST_OF_ONE))

    assert "step 2 of its case one: $: expected a list of 1, got []" in wrong


async def test_a_proper_migration_is_green_although_the_cases_expect_empty_data(repository):
    notes = repository()
    old, new = await service(notes.store), await service(notes.store, MIGRATING)

    wrong, playback = await upgrade(notes, old, new, case("one", ADD, LIST_OF_ONE), case("two", ADD))

    assert wrong == ""
    assert [note["done"] for note in playback.rereads[0].after.body] == [False, False]
    assert [played.steps[0].body["id"] for played in playback.on_old_data] == [3, 3]


async def test_a_command_that_fails_on_old_data_is_red_although_its_help_works(repository):
    todo = repository()
    old = await release(todo.store, tool('echo "$2" >> $DATA_DIR/items', "cat $DATA_DIR/items"))
    new = await release(todo.store, tool('echo "0,$2" >> $DATA_DIR/items', "! grep -v , $DATA_DIR/items"))

    wrong, _ = await upgrade(todo, old, new, TOOL_CASE)

    assert "step 3 of its case keeps: it gave exit code 0, and now 1" in wrong


@pytest.mark.parametrize("recipe", [{}, {"release": "false"}], ids=["stored nothing", "can no longer be installed"])
async def test_a_last_version_with_no_data_to_offer_is_not_said_to_be_tried(repository, recipe):
    todo = repository()
    old, new = await release(todo.store, tool(":", ":"), **recipe), await release(todo.store, tool(":", ":", "more"))

    wrong, playback = await upgrade(todo, old, new, TOOL_CASE)

    assert (wrong, playback.on_old_data) == ("", None)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("migration", "lost"),
    [("ALTER TABLE IF EXISTS items RENAME TO tasks", ""), ("DROP TABLE IF EXISTS items", "no longer gives milk")],
)
async def test_what_lies_in_postgresql_and_redis_is_read_back_too(repository, migration, lost):
    def version(table, setup, help_):
        sql = f"""psql -qAt $DATABASE_URL -c '{setup}; CREATE TABLE IF NOT EXISTS {table} (name text)' -c"""
        add = f"""{sql} "INSERT INTO {table} VALUES ('$2')"; redis-cli -u $REDIS_URL rpush log added > /dev/null"""
        files = tool(add, f"{sql} 'TABLE {table}'; redis-cli -u $REDIS_URL lrange log 0 -1", help_)
        return release(todo.store, files, services=["postgres", "redis"])

    todo = repository()
    old, new = await version("items", "", "add or list"), await version("tasks", migration, "list, add")

    wrong, playback = await upgrade(todo, old, new, TOOL_CASE, TOOL_CASE.but(id="again"))

    assert [played.steps[2].body for played in playback.cases] == ["milk\nadded\n"] * 2
    assert playback.rereads[2].before[1].body == "milk\nmilk\nadded\nadded\n"
    assert lost in wrong if lost else wrong == ""
