import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devloop.github import markdown
from devloop.github.notice_comment import render
from devloop.records.messages import Notice, Suggestion
from tests.github.mirror.looking import page

AWKWARD = [
    "fixes #1", "@org/everyone", "{{7*7}}", "<script>", "<!--", "&#64;", "&amp;", "`", "```", "*", "_", "__init__",
    "\\", "[a](b)", "![a](b)", "# ", "1. ", "2)", "- ", "+", "===", "---", "> ", "|", "~~", "$", "/abandon", "／pause",
    " ", "\n", "\n\n", "    ", "word", "在庫", ":-", "GH-7",
]  # fmt: skip
awkward_text = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=8).map("".join).filter(str.strip)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(awkward_text)
def test_any_words_render_as_they_read(words):
    shown = page(markdown.paragraph(words))

    assert {element.tag for element in shown.iterdescendants()} == {"p"}
    assert shown.text_content().replace("\u2060", "").split() == words.split()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(awkward_text)
def test_no_field_of_a_notice_mentions_closes_or_commands(words):
    suggestion = Suggestion(type=words, effect=words)
    body = render(Notice(kind="info", headline=words, lines=[words], log=words, suggestions=[suggestion]))

    assert not re.search(r"@\w|#\d|\bGH-\d", page(body).text_content())
    assert not re.search(r"^\s*[/／](abandon|pause)(\s|$)", body, re.MULTILINE)
    assert [element.tag for element in page(body)].count("pre") == 1
    assert page(body)[-1].tag == "ul"


@pytest.mark.parametrize("filler", ["失敗しました ", "📦", "`", "<", "@a", "/a\n"])
def test_a_huge_notice_fits_and_says_where_the_rest_is(filler):
    huge = "first " + filler * 200_000 + " last"
    notice = Notice(id=3, kind="blocked", headline=huge, lines=[huge], log=huge)

    body = render(notice.but(suggestions=[Suggestion(type="/resume", effect="go on")]), "p-abc123")

    assert len(body.encode("utf-16-le")) // 2 < markdown.MAX_COMMENT_CHARACTERS
    log = page(body).find("pre").text_content().strip()
    assert log.startswith("first")
    assert log.endswith("last")
    assert "`notices.ndjson` of project `p-abc123`" in body
    assert body.endswith("- `/resume`: go on")
