import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devloop.github.api import markdown
from devloop.github.text.notice_comment import render
from devloop.records.messages import Notice, Suggestion
from tests.github.mirror.reading import page, prose

AWKWARD = [
    "fixes #1", "@org/everyone", "{{7*7}}", "<script>", "<!--", "&#64;", "&amp;", "`", "```", "*", "_", "__init__",
    "\\", "[a](b)", "![a](b)", "# ", "1. ", "2)", "- ", "+", "===", "---", "> ", "|", "~~", "$", "/abandon", "／pause",
    " ", "\n", "\n\n", "    ", "word", "在庫", ":-", "GH-7", "~~~", "www.example.org/",
]  # fmt: skip
awkward_text = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=8).map("".join).filter(str.strip)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(awkward_text)
def test_any_words_render_as_they_read(words):
    shown = page(markdown.paragraph(words))
    tags, seen = {element.tag for element in shown.iterdescendants()}, shown.text_content().replace("\u2060", "")

    assert tags <= {"p", "pre", "code"}
    if "code" not in tags:
        assert seen.split() == words.split()
    assert [seen.count(word) for word in ("<script>", "在庫")] == [words.count(word) for word in ("<script>", "在庫")]


CODE = ["ann@example.org", "@app.get('/a')", "color: #123456", "npm i @types/node", "a | b \\| <c> && *d*", "/pause"]


@pytest.mark.parametrize("code", CODE)
@pytest.mark.parametrize(
    "written",
    [
        lambda code: markdown.code(code),
        lambda code: markdown.code_block(code),
        lambda code: markdown.text(f"Ask @ann to try `{code}`, as in #1.", 200),
        lambda code: markdown.table(["A"], [[markdown.text(f"Try | ``{code}``", 200)]], 1),
        lambda code: markdown.paragraph(f"Ask @ann:\n```sh\n{code}\n```\nas in #1."),
        lambda code: markdown.paragraph(f"1. Try:\n\n   ~~~\n   {code}\n   ~~~"),
        lambda code: markdown.quotation(f"@ann gets\n```\n{code}\n```"),
        lambda code: markdown.paragraph(f"Try:\n\n    {code}"),
    ],
)
def test_code_renders_as_code_and_can_be_copied(written, code):
    body = written(code)

    assert [element.text.rstrip("\n") for element in page(body).iter("code")] == [code]
    assert not re.search(r"@\w|#\d", prose(body))


def test_a_code_block_keeps_its_indentation_and_starts_no_line_with_a_command():
    code = "def f():\n\tif x:\n        pass\n\n/approve\n```\n"
    body = markdown.paragraph(f"````python\n{code}````")

    assert page(body).find("pre/code").text == code
    assert "\n/approve" not in body


@pytest.mark.parametrize("words", ["http://example.org/`@ann`", "`@ann", "\\`@ann\\`", "`" * 90 + "@ann" + "`" * 90])
def test_what_github_would_not_take_for_code_mentions_nobody(words):
    assert "@ann" not in markdown.text(words, 500)


def test_a_mail_address_in_prose_can_be_copied():
    assert markdown.text("Write to ann@example.org", 100) == "Write to ann@example.org"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(awkward_text)
def test_no_field_of_a_notice_mentions_closes_or_commands(words):
    suggestion = Suggestion(type=words, effect=words)
    body = render(Notice(kind="info", headline=words, lines=[words], log=words, suggestions=[suggestion]))

    assert not re.search(r"@\w|#\d|\bGH-\d", prose(body))
    assert not re.search(r"^[/／](abandon|pause)(\s|$)", body, re.MULTILINE)
    assert [element.tag for element in page(body)][-3:-1] == ["pre", "p"]
    assert page(body)[-1].tag == "ul"


@pytest.mark.parametrize("filler", ["失敗しました ", "📦", "`", "<", "@a", "/a\n"])
def test_a_huge_notice_fits_and_says_where_the_rest_is(filler):
    huge = "first " + filler * 200_000 + " last"
    notice = Notice(id=3, kind="blocked", headline=huge, lines=[huge], log=huge)

    body = render(notice.but(suggestions=[Suggestion(type="/resume", effect="go on")]), "p-abc123")

    assert len(body.encode("utf-16-le")) // 2 < 65_536
    log = page(body).find("pre").text_content().strip()
    assert log.startswith("first")
    assert log.endswith("last")
    assert "`notices.ndjson` of project `p-abc123`" in body
    assert body.endswith("- `/resume`: go on")
