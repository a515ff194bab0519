"""The same awkward text goes into every field of every document."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html as lxml_html
from markdown_it import MarkdownIt

from devloop.documents import html
from devloop.documents import markdown as md
from devloop.documents.prd.site import render_prd
from devloop.documents.readme import render_readme
from devloop.documents.sdd.page import render_sdd, sdd_problems
from devloop.records.prd.model import Prd
from tests.documents.samples import APP, BOOKS, case, prd, route, sdd, step

FORGE = MarkdownIt("js-default", {"html": True})
AWKWARD = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "{{7*7}} {% raw %} fixes #1 @org/everyone",
    "a | b \\| c &amp; __init__.py $x$ ~~y~~",
    "在庫管理 API 📦",
    'u1["x"] --> u2; click u1 call alert()',
    "1. ![x](https://example.com/x.png) [y](javascript:alert(1))",
    "<!-- unclosed",
    "- # heading",
]
SHAPELESS = [
    "```",
    "\n\n~~~~\n# Taken\n",
    "| `a | <b>` |\n|-|-|",
    "\0\x1b\x7f\x85\ufffe\r",
    "*" * 700 + "a" + "*" * 700,
]


def documents(text, prose):
    content = {
        "language": "en",
        "title": text,
        "summary": prose,
        "background": prose,
        "success_metrics": [text],
        "personas": [{"name": text, "need": text}],
        "scope": {name: [text] for name in ("included", "excluded", "assumptions", "cannot_do")},
        "glossary": [{"term": text, "meaning": text}],
        "features": [{"name": text, "requirements": [{"id": "R1", "text": text}]}],
        "flows": [{"name": text, "steps": [text]}],
        "prototypes": [{"view": "api", "title": text, "example": text}],
    }
    feedback, superseded = {"id": "1", "author": text, "text": text, "asked": text}, {"words": text, "rev": 2}
    product = Prd(rev=2, content=content, requirement=text, feedback=[feedback], superseded=[superseded], conflict=text)
    books = BOOKS | {
        "summary": text,
        "runtime": {"kind": "library", "env": [{"name": "X", "description": text, "default": text}]},
        "exports": {"http": [route("GET /", text, description=text)], "api": [text]},
        "acceptance": [{"id": "AC1", "text": text, "requirements": [text]}],
    }
    design = sdd(
        units=[books, APP],
        cases=[case(step(text, 200, text, body=text, headers={text: text}, json=text))],
        conventions={"framework": text, "errors": text, "notes": [text], "packages": {text: [text]}},
        readme=prose,
    ).but(loosened=[{"case": text, "quote": text}])
    readme = render_readme(text, design.design, text, [text], [text])
    return {**render_prd(product), **render_sdd(design, text), "README.md": readme}


def shown(tree):
    """Each document as a reader's browser gets it."""
    pages = {path: content.decode() for path, content in tree.items() if path.endswith(".html")}
    twins = {path: FORGE.render(content.decode()) for path, content in tree.items() if path.endswith(".md")}
    return {path: lxml_html.document_fromstring(page) for path, page in (pages | twins).items()}


def structure(tree):
    return {
        path: [(each.tag, sorted(each.attrib)) for each in page.iter() if each.tag not in ("code", "del")]
        for path, page in shown(tree).items()
    }


@pytest.fixture(scope="module")
def plain_structure():
    return structure(documents("plain", "plain"))


@pytest.mark.parametrize("text", AWKWARD)
def test_text_is_shown_as_it_was_written(text):
    for path, page in shown(documents(text, "plain")).items():
        assert text in page.body.text_content() or path == "prd/reading-guide.html" or "background" in path, path


@pytest.mark.parametrize("text", AWKWARD + SHAPELESS, ids=range(len(AWKWARD + SHAPELESS)))
def test_text_makes_no_markup(text, plain_structure):
    assert structure(documents(text, "plain")) == plain_structure


@pytest.mark.parametrize("prose", AWKWARD + SHAPELESS, ids=range(len(AWKWARD + SHAPELESS)))
def test_markdown_loads_nothing_runs_nothing_and_swallows_nothing(prose):
    pages = shown(documents("plain", prose))
    for page in pages.values():
        assert page.body.xpath(".//script | .//img | .//comment() | .//a[starts-with(@href, 'javascript')]") == []
    assert "Glossary" in pages["PRD.md"].xpath("//h2/text()")
    assert "Run" in pages["README.md"].xpath("//h2/text()")


def test_markdown_keeps_its_formatting_and_shows_its_html():
    pages = shown(documents("plain", "**Bold** <script>x</script>"))
    for path in ("prd/product/background.html", "PRD.md", "README.md"):
        assert "Bold" in pages[path].xpath("//strong/text()")
        assert "<script>x</script>" in pages[path].text_content()


def test_control_characters_are_shown():
    tree = render_prd(prd().but(requirement="a\0b\x1b[0m\r\nc"))
    assert "a␀b␛[0m\nc" in tree["prd/product/original-req.html"].decode()


TEXTS = st.lists(
    st.sampled_from([*"`|\\<>![]()*_#&-=.1a \n\t", "```", "<b>"]) | st.characters(codec="utf-8"), min_size=1
)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(TEXTS.map("".join))
def test_no_text_makes_rendering_fail(text):
    page = documents(text, text)["sdd.html"]
    assert sdd_problems(page) == []
    assert html.parse(page).xpath("//section/@data-unit") == ["books-be", "app-be"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS.map("".join))
def test_a_table_cell_holds_any_text(text):
    row = lxml_html.fromstring(FORGE.render(md.table(["A", "B"], [[md.inline(text), "end"]]))).find(".//tbody/tr")
    assert row[1].text == "end"
    assert {each.tag for each in row.iter()} <= {"tr", "td", "code"}


def test_markdown_nested_past_the_limit_loses_no_words():
    pages = shown(documents("plain", "> " * 40 + "bottom"))
    assert all("bottom" in pages[path].text_content() for path in ("prd/index.html", "PRD.md", "README.md"))
