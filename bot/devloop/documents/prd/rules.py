"""Checks the PRD site's files for its required pages, revision numbers and links."""

import posixpath
from collections.abc import Iterator
from fnmatch import filter as matching
from urllib.parse import urlsplit

from devloop.documents import html
from devloop.documents.prd.outline import CHAPTERS
from devloop.records.base import Tree, subtree

_ASSETS = ["assets/shell.css", "assets/shell.js", "assets/search-index.json"]
_FEWEST_KINDS = 4
_KINDS = {
    "prose": ".//p[not(ancestor::aside)]",
    "list": ".//section//li[not(ancestor::figure)]",
    "table": ".//table",
    "definitions": ".//dl",
    "example": ".//pre",
    "callout": ".//aside",
    "diagram": ".//figure",
    "cross-links": ".//a[contains(@href, '.html')]",
}


def prd_site_problems(tree: Tree) -> list[str]:
    """Lists the rules that the site breaks. The tree's paths begin with `prd/`."""
    site = subtree(tree, "prd")
    required = [*(chapter.path.format(view="*") for chapter in CHAPTERS.values()), *_ASSETS]
    missing = [f"prd/{pattern} is missing" for pattern in required if not matching(site, pattern)]
    broken = [f"prd/{path}: {problem}" for path in matching(site, "*.html") for problem in _page_problems(site, path)]
    return missing + broken


def _page_problems(site: Tree, path: str) -> Iterator[str]:
    page = html.parse(site[path])
    top = page.find("body/*")
    if top is None or top.tag != "article":
        yield "its top element is not an <article>"
        return
    yield from _section_problems(top)
    yield from _link_problems(site, path, page)
    kinds = [kind for kind, query in _KINDS.items() if top.xpath(query)]
    if len(kinds) < _FEWEST_KINDS:
        yield f"it has fewer than {_FEWEST_KINDS} kinds of information: {', '.join(kinds)}"
    for conflict in page.iterfind(".//*[@data-conflict]"):
        if path != "index.html" or conflict.tag != "aside" or conflict is not top.find("*"):
            yield "a conflict belongs in an <aside> at the top of index.html"


def _section_problems(article: html.Element) -> Iterator[str]:
    sections = article.findall("section")
    for section in sections:
        if section.find("h3") is None or not section.xpath("*[not(self::h3)]"):
            yield f"section {section.get('id')} needs a heading and content"
    stated = [section.get("data-rev", "") for section in sections]
    if not stated or not all(rev.isdecimal() for rev in stated):
        yield "it needs sections, each with a number in data-rev"
        return
    revs = [int(rev) for rev in stated]
    if revs != sorted(revs):
        yield "data-rev falls from one section to the next"
    if article.get("data-rev") != str(max(revs)):
        yield f"the article's data-rev is not {max(revs)}, the largest of its sections"


def _link_problems(site: Tree, path: str, page: html.Element) -> Iterator[str]:
    for link in page.iterfind(".//a[@href]"):
        href = link.get("href", "")
        target = "" if ":" in href else urlsplit(href).path
        if target and posixpath.normpath(posixpath.join(posixpath.dirname(path), target)) not in site:
            yield f"the link to {href} leads nowhere"
