import pytest

from devloop.agents.edits import edited
from devloop.api import Rejected

SOURCE = b"""\
def add(url):
\tcode = new_code()
\tstore(code, url)
\treturn code


def find(code):
\trow = fetch(code)
\treturn row and dict(row)
"""


def miss(old, new="x = 0", content=SOURCE):
    with pytest.raises(Rejected) as raised:
        edited(content, old.encode(), new.encode())
    return str(raised.value)


@pytest.mark.parametrize(
    ("old", "told", "shown"),
    [
        ("    code = new_code()\n    store(code, url)", "line 2, differs only in white", "\tstore(code, url)"),
        ("def find(key):\n\trow = fetch(code)", "line 7, is the closest", "def find(code):"),
        ("return row and dict(rows)", "line 9, is the closest", "\treturn row and dict(row)"),
        ("store(code,url)", "line 3, differs only in white", "\tstore(code, url)"),
    ],
)
def test_a_miss_shows_the_passage_that_was_meant_in_a_form_that_then_matches(old, told, shown):
    message = miss(old)
    passage = message.split("```")[1].strip("\n")
    assert told in message
    assert shown in passage
    assert b"MENDED" in edited(SOURCE, passage.encode(), b"MENDED")


@pytest.mark.parametrize("old", ["import sqlite3 as database", "\n\n\n\n", "   "])
def test_a_miss_with_nothing_near_says_so(old):
    assert "Nothing in it is close" in miss(old)


def test_an_edit_that_was_made_already_is_recognised():
    assert "`new` is, at line 8" in miss("row = get(code)", "row = fetch(code)")


def test_text_that_occurs_several_times_is_located():
    assert "(lines 4, 9)" in miss("return")
    assert "9, 10, …)" in miss("a", content=b"a\n" * 50)


@pytest.mark.parametrize("old", [b"b", b"b\n", b"b\r\n"])
def test_a_file_with_windows_line_endings_keeps_them(old):
    assert edited(b"a\r\nb\r\nc", old, b"x\n" + old) == b"a\r\nx\r\nb\r\nc"
