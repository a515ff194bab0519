import json
import tomllib

import pytest
from lxml import html as lxml_html

from devloop.documents import html
from devloop.documents.prd import site as prd_site
from devloop.documents.prd.site import prd_diff, prd_site_problems, render_prd
from devloop.records.logs import Diff
from devloop.records.prd.model import Feedback
from tests.documents.samples import DRAFT, REQUIREMENT, prd, revised

ORIGINAL = "prd/product/original-req.html"
SCOPE = "prd/product/scope.html"
CHAPTERS = {
    "prd/index.html",
    "prd/reading-guide.html",
    "prd/product/background.html",
    "prd/product/personas.html",
    ORIGINAL,
    SCOPE,
    "prd/product/success-metrics.html",
    "prd/product/glossary.html",
    "prd/feature/feature-tree.html",
    "prd/flow/user-flows.html",
    "prd/prototype/proto-api.html",
}
RETURNS = {"name": "Returns", "requirements": [{"id": "R3", "text": "A book can be returned."}]}


def page(tree, path):
    return lxml_html.fromstring(tree[path])


def pages(tree):
    return {path: content for path, content in tree.items() if path.endswith(".html")}


def struck(tree):
    return {
        section.get("id"): words
        for section in page(tree, ORIGINAL).iter("section")
        if (words := section.xpath(".//del/text()"))
    }


def test_the_first_revision_has_all_eleven_chapters():
    tree = render_prd(prd())
    assert set(pages(tree)) == CHAPTERS
    assert b"| R1 | `POST /books` adds a book; a title is required. |" in tree["PRD.md"]


def test_the_barest_prd_still_keeps_the_rules():
    assert prd_site_problems(render_prd(prd(glossary=[], scope={"included": [""]}, summary=" ", background=" "))) == []


@pytest.mark.parametrize(
    ("revision", "affected"),
    [
        ({"title": "Shelf"}, "index.html"),
        ({"summary": "Shorter."}, "index.html"),
        ({"background": "Another story."}, "product/background.html"),
        ({"personas": [{"name": "Keeper", "need": "Order"}]}, "product/personas.html"),
        ({"scope": {"included": ["All"]}}, "product/scope.html"),
        ({"success_metrics": ["Speed"]}, "product/success-metrics.html"),
        ({"glossary": []}, "product/glossary.html"),
        ({"features": [*DRAFT["features"], RETURNS]}, "feature/feature-tree.html"),
        ({"flows": [{"name": "Returning", "steps": ["Return it"]}]}, "flow/user-flows.html"),
        ({"prototypes": [{"view": "list", "title": "List", "example": "Emma"}]}, "prototype/proto-list.html"),
    ],
)
def test_a_revision_rewrites_only_the_chapters_that_it_affects(revision, affected):
    old, new = render_prd(prd()), render_prd(revised(prd(), **revision))
    assert {path for path, content in pages(new).items() if old.get(path) != content} == {f"prd/{affected}", ORIGINAL}
    assert page(new, f"prd/{affected}").xpath("body/article/@data-rev") == ["2"]


def test_peoples_words_are_kept_exactly_and_superseded_ones_marked():
    tree = render_prd(revised(prd(), "\n  Make it *21* days.", title="Shelf", supersedes=["lasts 14 days"]))
    assert [pre.text_content() for pre in page(tree, ORIGINAL).iter("pre")] == [REQUIREMENT, "\n  Make it *21* days."]
    assert struck(tree) == {"requirement": ["lasts\n  14 days"]}
    assert REQUIREMENT in tree["PRD.md"].decode()
    assert b"| lasts 14 days | 2 |" in tree["PRD.md"]


def test_words_that_are_said_again_later_are_not_marked():
    second = revised(prd(), "Keep port 4100, not port 41000.", title="Two")
    third = revised(second, "Drop port 4100, use 5000.", title="Three", supersedes=["port 4100"])
    fourth = revised(third, "Back to port 4100.", title="Four")
    assert struck(render_prd(fourth)) == {"requirement": ["port 4100"], "feedback-1": ["port 4100"]}


def test_a_question_is_shown_with_the_feedback_that_raised_it():
    asking = prd().but(feedback=[Feedback(id="1", author="ada", text="Longer loans", asked="How long?")])
    assert "How long?" in page(render_prd(asking), ORIGINAL).get_element_by_id("feedback-1").text_content()


def test_a_conflict_is_at_the_top_of_the_index_and_nowhere_else():
    calm, tree = render_prd(prd()), render_prd(prd().but(conflict="14 days or 21?"))
    assert not any(b"data-conflict" in content for content in pages(calm).values())
    assert [path for path, content in pages(tree).items() if content != calm[path]] == ["prd/index.html"]
    assert page(tree, "prd/index.html").xpath("body/article/*[1][@data-conflict]/p/text()") == ["14 days or 21?"]
    assert b"14 days or 21?" in tree["PRD.md"]


@pytest.mark.parametrize(("language", "title"), [("zh-CN", "范围"), ("ja", "スコープ"), ("de", "Scope")])
def test_labels_follow_the_language_of_the_request(language, title):
    tree = render_prd(prd(language=language))
    assert (page(tree, SCOPE).get("lang"), page(tree, SCOPE).findtext(".//h1")) == (language, title)
    assert f"## {title}\n" in tree["PRD.md"].decode()


def test_every_language_has_every_label():
    labels = tomllib.loads(html.asset("labels.toml"))
    assert labels["zh"].keys() == labels["ja"].keys() == labels["en"].keys()


def test_the_search_index_leads_to_sections_and_also_loads_as_a_script():
    tree = render_prd(prd(features=[RETURNS, RETURNS, RETURNS | {"name": "返却"}]))
    index = tree["prd/assets/search-index.json"]
    found = [
        (entry["path"], section["id"])
        for entry in json.loads(index)
        for section in entry["sections"]
        if "R3 A book can be returned." in section["text"]
    ]
    assert [anchor for _, anchor in found] == ["feature-returns", "feature-returns--2", "feature-返却"]
    assert all(page(tree, f"prd/{path}").get_element_by_id(anchor).tag == "section" for path, anchor in found)
    assert tree["prd/assets/search-index.js"] == b"window.prdIndex = " + index.rstrip() + b";\n"


@pytest.mark.parametrize("path", sorted(CHAPTERS))
def test_a_missing_chapter_is_a_problem(path):
    tree = {name: content for name, content in render_prd(prd()).items() if name != path}
    assert f"{path.replace('-api', '-*')} is missing" in prd_site_problems(tree)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"article", b"div", "not an <article>"),
        (b'<article data-rev="1"', b'<article data-rev="2"', "the largest of its sections"),
        (b'"included" data-rev="1"', b'"included" data-rev="2"', "data-rev falls"),
        (b'"included" data-rev="1"', b'"included"', "a number in data-rev"),
        (b"<h3>Included</h3>", b"", "needs a heading and content"),
        (b"<ul>\n<li>Fines</li>\n</ul>", b"", "needs a heading and content"),
        (b"dl", b"div", "fewer than 4 kinds"),
        (b"<header>", b"<aside data-conflict>?</aside><header>", "at the top of index.html"),
        (b"feature-tree", b"features", "leads nowhere"),
    ],
)
def test_a_page_that_breaks_a_rule_is_named(old, new, problem):
    tree = dict(render_prd(prd()))
    tree[SCOPE] = tree[SCOPE].replace(old, new)
    assert any(found.startswith(SCOPE) and problem in found for found in prd_site_problems(tree))


def test_an_empty_page_is_a_problem():
    assert prd_site_problems({**render_prd(prd()), SCOPE: b""}) == [f"{SCOPE}: its top element is not an <article>"]


def test_an_invalid_site_is_never_returned(monkeypatch):
    whole = prd_site.pages
    monkeypatch.setattr(prd_site, "pages", lambda *arguments: whole(*arguments)[:-1])
    with pytest.raises(ValueError, match="proto-"):
        render_prd(prd())


def test_the_diff_names_the_sections_whose_content_changed():
    old = {**render_prd(prd()), "prd/prd.json": b"{}"}
    new = render_prd(revised(prd(), title="Shelf", features=[RETURNS, DRAFT["features"][0]]))
    assert prd_diff(old, {**new, "prd/prd.json": b"[]"}) == Diff(
        sections_added=["feature/feature-tree.html#feature-returns", "product/original-req.html#feedback-1"],
        sections_changed=["feature/feature-tree.html#tree", "index.html#title"],
        sections_removed=["feature/feature-tree.html#feature-loans"],
    )
    assert prd_diff(new, new) == Diff()
    assert "product/scope.html#included" in prd_diff({}, new).sections_added
