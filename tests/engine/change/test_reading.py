"""What the roles are shown of a repository, and the tools with which they read more."""

import pytest

from devloop.engine.product.reading import Read, Search, excerpts, hits, outline, reading_tools
from devloop.product.objects import ObjectStore
from devloop.records.change.plan import Place
from tests.product.support import fetched, repository

FILES = {
    "size.py": "import math\n\n\ndef format(size):\n    return round_up(size)\n",
    "NOTES": "This class and that format are not code.\n",
    "long.py": "".join(f"value_{number} = '{'x' * 80}'\n" for number in range(1, 501)),
}


@pytest.fixture
async def code(tmp_path):
    store = ObjectStore(tmp_path / "store.git")
    return store, await fetched(store, repository(tmp_path / "library", FILES))


def test_an_outline_opens_neither_editors_folders_nor_many_alike():
    locales = [f"src/locale/l{number:02}/messages.po" for number in range(13)]

    lines = outline([".idea/a.xml", ".github/ci.yml", "src/a.py", *locales]).splitlines()

    assert lines[:3] == ["./: .idea/(1)", ".github/: ci.yml", "src/: a.py"]
    assert lines[3:] == ["src/locale/: " + " ".join(f"l{number:02}/(1)" for number in range(13))]


async def test_an_ordinary_word_is_found_only_where_it_is_defined(code):
    found = await hits(*code, "`format` and `and` ignore round_up")

    assert found.splitlines() == ["size.py:4: def format(size):", "size.py:5: return round_up(size)"]


async def test_a_read_that_is_cut_says_where_to_go_on(code):
    _, read = reading_tools(*code)

    *page, note = (await read.run(Read(path="long.py", first_line=11))).splitlines()

    assert note == f"[cut short: go on at line {11 + len(page)}; 500 lines of text in all]"
    assert (await read.run(Read(path="long.py", first_line=500))).endswith("x'\n[500 lines of text in all]")


async def test_a_few_matches_come_with_the_lines_around_them(code):
    search, _ = reading_tools(*code)

    assert (
        await search.run(Search(pattern="def ")) == "size.py:\n2 \n3 \n4 def format(size):\n5     return round_up(size)"
    )
    assert len((await search.run(Search(pattern="value_1. "))).splitlines()) == 10


async def test_a_short_file_is_quoted_whole_and_once(code):
    store, commit = code
    places = [Place(path=path, first_line=line, last_line=line) for path in ("size.py", "long.py") for line in (4, 5)]

    quoted = await excerpts(await store.files(commit), places)

    assert [(each.first_line, each.last_line) for each in quoted] == [(1, 5), (4, 4), (5, 5)]


async def test_a_long_place_crowds_out_no_short_one(code):
    store, commit = code

    long, short = await excerpts(await store.files(commit), [Place(path="long.py"), Place(path="size.py")])

    assert 100 < long.last_line < 500
    assert short.text == FILES["size.py"].strip()
