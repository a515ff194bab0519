"""What the roles are shown of a repository, and the tools with which they read more."""

import pytest

from devloop.engine.build.places import for_coder, for_tester
from devloop.engine.product.definitions import definitions
from devloop.engine.product.diffs import hunks, moved, with_surroundings
from devloop.engine.product.guides import abridged
from devloop.engine.product.reading import Read, Search, excerpts, in_context, listed, outline, reading_tools
from devloop.engine.product.survey import hits, likely_code, survey
from devloop.product.objects import Match, ObjectStore
from devloop.records.change.plan import Place
from tests.product.support import fetched, repository

FILES = {
    "size.py": "import math\n\n\ndef format(size):\n    return round_up(size)\n",
    "NOTES": "This class and that format are not code.\n",
    "long.py": "".join(f"value_{number} = '{'x' * 80}'\n" for number in range(1, 501)),
    "CHANGES.rst": "".join(f"Release {number}: something was mended\n" for number in range(99)),
    "tests/test_all.py": "import size\n\n\n"
    + "".join(
        f"def test_{word}():\n    assert '{'x' * 200}'\n\n\n" for word in ["other"] * 9 + ["empty"] + ["more"] * 19
    ),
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


def test_an_outline_does_not_open_the_data_of_tests():
    lines = outline(["tests/unit/test_a.py", "tests/samples/a.toml", "tests/samples/b.toml"]).splitlines()

    assert lines == ["tests/: samples/(2)", "tests/unit/: test_a.py"]


def test_definitions_that_match_about_equally_are_listed_and_not_quoted():
    sources = {"a.py": ["def save():", "    return page", "def load():", "    return page", "def other(): ..."]}

    assert likely_code(sources, "A page is lost") == ([], "a.py: save 1-2, load 3-4")


async def test_an_ordinary_word_is_found_only_where_it_is_defined(code):
    found = await hits(*code, "`format` and `and` ignore round_up")

    assert listed(found, 100).splitlines() == ["size.py:", "4 def format(size):", "5 return round_up(size)"]


async def test_the_first_look_quotes_the_function_that_people_name_and_lists_no_line_twice(code):
    store, commit = code

    look = await survey(store, commit, commit, "format() does not round_up", lambda path: "test" in path)

    assert [(each.path, each.text) for each in look.code] == [
        ("size.py", "def format(size):\n    return round_up(size)")
    ]
    assert look.hits == ""


async def test_a_read_that_is_cut_says_where_to_go_on(code):
    _, read = reading_tools(*code)

    *page, note = (await read.run(Read(path="long.py", first_line=11))).splitlines()

    assert note == f"[cut short: go on at line {11 + len(page)}; 500 lines of text in all]"
    assert (await read.run(Read(path="long.py", first_line=500))).endswith("x'\n[500 lines of text in all]")


async def test_a_definition_is_found_whole_and_a_few_matches_with_the_lines_around_them(code):
    search, _ = reading_tools(*code)

    async def numbers(pattern):
        return [line.partition(" ")[0] for line in (await search.run(Search(pattern=pattern))).splitlines()[1:]]

    assert await search.run(Search(pattern="def f")) == "size.py:\n4 def format(size):\n5     return round_up(size)"
    assert await numbers("value_1[01] ") == list(map(str, range(8, 22)))
    assert await numbers("value_1. ") == list(map(str, range(10, 20)))


def test_a_definition_that_is_too_long_to_show_is_outlined():
    lines = [
        "class Big:",
        "    def first(self):",
        *["        step()"] * 400,
        "    def second(self): ...",
        "def small(): ...",
    ]

    found = in_context([Match("a.py", 1, lines[0]), Match("a.py", 404, lines[-1])], {"a.py": lines})

    assert found == "a.py:\n1 class Big: [to line 403; first 2, second 403]\na.py:\n404 def small(): ..."


async def test_a_short_file_is_quoted_whole_and_once(code):
    store, commit = code
    places = [Place(path=path, first_line=line, last_line=line) for path in ("size.py", "long.py") for line in (4, 5)]

    quoted = await excerpts(await store.files(commit), places)

    assert [(each.first_line, each.last_line) for each in quoted] == [(1, 5), (4, 5)]


async def test_a_long_place_crowds_out_no_short_one(code):
    store, commit = code

    long, short = await excerpts(await store.files(commit), [Place(path="long.py"), Place(path="size.py")])

    assert 100 < long.last_line < 500
    assert short.text == FILES["size.py"].strip()


async def test_a_coder_gets_the_changelogs_top_and_a_tester_the_imports_the_nearest_test_and_the_end(code):
    store, commit = code
    files, tests = await store.files(commit), "tests/test_all.py"

    coders = await for_coder(files, [Place(path="size.py")])
    testers = await for_tester(files, [Place(path="CHANGES.rst"), Place(path=tests)], [tests], "It may be empty.")

    assert [(each.path, each.last_line) for each in coders] == [("size.py", 5), ("CHANGES.rst", 15)]
    assert [(each.first_line, each.last_line) for each in testers] == [(1, 3), (40, 41), (107, 119)]


async def test_a_tester_gets_the_whole_test_of_a_line_that_the_plan_names(code):
    store, commit = code
    tests = "tests/test_all.py"

    shown = await for_tester(await store.files(commit), [Place(path=tests, first_line=41, last_line=41)], [tests], "")

    assert [(each.first_line, each.last_line) for each in shown] == [(1, 3), (40, 41)]


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("class A:\n    def f(\n        a,\n    ):\n# odd\n        pass\n\nx = 1", [("A", 1, 6), ("f", 2, 6)]),
        ("var f = function (a) {\n  if (a) {\n  }\n};\nconst g = async (b) => b;", [("f", 1, 4), ("g", 5, 5)]),
        ("class A {\n  f(a): number {\n    return a;\n  }\n}", [("A", 1, 5), ("f", 2, 4)]),
        ("test('it adds', (t) => {\n  t.end();\n});", [("it adds", 1, 3)]),
        ("func (s *S) Add(a int) {\n\treturn\n}\n\nvar x = 1", [("Add", 1, 3)]),
        ("int g(void);\nstatic int\nf(int a)\n{\n#if X\nbail:\n    g();\n#endif\n}\n", [("f", 3, 9)]),
    ],
)
def test_definitions_are_found_with_their_lines(source, found):
    assert [(each.name, each.first, each.last) for each in definitions(source.split("\n"))] == found


DIFF = "diff --git a/a.py b/a.py\nindex 1..2 100644\n--- a/a.py\n+++ b/a.py\n"
DIFF += "@@ -4,2 +4,3 @@ x\n     b\n-    c\n+    C\n+    D\n"
NEW = ["import a", "def f():", "    a", "    b", "    C", "    D", "    e", "def g():"]


@pytest.mark.parametrize(
    ("room", "shown"),
    [
        (99, "@@ lines 2-7 @@\n def f():\n     a\n     b\n-    c\n+    C\n+    D\n     e"),
        (9, "@@ lines 4-6 @@ f\n     b\n-    c\n+    C\n+    D"),
    ],
)
def test_a_diff_shows_the_whole_function_that_it_edits_if_there_is_room(room, shown):
    assert with_surroundings(DIFF, {"a.py": NEW}, room) == f"diff --git a/a.py b/a.py\n{shown}"


def test_places_follow_the_lines_that_an_edit_moved():
    assert [moved(span, hunks(DIFF)) for span in [(1, 2), (2, 6), (7, 7)]] == [(1, 2), (2, 7), (8, 8)]


@pytest.mark.parametrize(
    ("section", "is_kept"),
    [
        ("## Architecture\nA pipeline of filters.", False),
        ("## Architecture\n### Lexer\nIt splits text.", False),
        ("## Architecture\nFilters never import the lexer.", True),
        ("## Architecture\n`lexer.py` splits text.", True),
        ("## Architecture\n不要修改词法分析器", True),
        ("## Logging\nUse structlog.", True),
        ("## Testing\n```\n# Setup\nmake test\n```", True),
    ],
)
def test_a_long_guide_loses_only_sections_that_describe_other_code(section, is_kept):
    shorter = abridged(f"# Guide\n{'Words. ' * 300}\n{section}", ["src/lexer.py"])

    assert shorter.endswith(section if is_kept else "Words. \n[Parts of these are left out: Architecture]")
