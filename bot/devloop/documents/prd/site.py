"""Renders the PRD as a site of eleven chapters, and as `PRD.md`."""

import json
import tomllib
from collections.abc import Sequence
from functools import cache

from lxml import etree

from devloop.documents import html
from devloop.documents.changes import changes
from devloop.documents.prd.markdown import prd_markdown
from devloop.documents.prd.outline import CHAPTERS, FIXED_CHAPTERS, Page
from devloop.documents.prd.pages import Labels, chapter_link, pages
from devloop.documents.prd.rules import prd_site_problems
from devloop.documents.text import visible
from devloop.records.base import Tree, subtree, under
from devloop.records.logs import Diff
from devloop.records.prd.model import Prd

__all__ = ["prd_diff", "prd_site_problems", "render_prd", "render_prd_markdown"]


def render_prd(prd: Prd) -> Tree:
    labels = _labels(prd.content.language)
    outline = pages(prd, labels)
    site = {page.path: _page(prd, page, labels) for page in outline}
    tree = {**under("prd", site | _assets(outline, site, labels)), "PRD.md": prd_markdown(prd, outline, labels)}
    if problems := prd_site_problems(tree):
        raise ValueError("the PRD site breaks its own rules: " + "; ".join(problems))
    return tree


def render_prd_markdown(prd: Prd) -> bytes:
    labels = _labels(prd.content.language)
    return prd_markdown(prd, pages(prd, labels), labels)


def prd_diff(old: Tree, new: Tree) -> Diff:
    """Names the sections that differ, as `page#id`. One whose revision number alone has risen has not changed."""
    added, changed, removed = changes(_sections(old), _sections(new))
    return Diff(sections_added=added, sections_changed=changed, sections_removed=removed)


@cache
def _labels(language: str) -> Labels:
    by_language: dict[str, Labels] = tomllib.loads(html.asset("labels.toml"))
    return by_language.get(language.partition("-")[0], by_language["en"])


def _page(prd: Prd, page: Page, labels: Labels) -> bytes:
    return html.render(
        "prd.html",
        page=page,
        labels=labels,
        language=prd.content.language,
        root="../" * page.path.count("/"),
        conflict=prd.conflict if page.chapter == "index" else None,
        related=[chapter_link(chapter, labels) for chapter in CHAPTERS[page.chapter].related],
        menu=[chapter_link(chapter, labels) for chapter in FIXED_CHAPTERS],
    )


def _assets(outline: Sequence[Page], site: Tree, labels: Labels) -> dict[str, bytes]:
    index = json.dumps([_index_entry(page, site[page.path], labels) for page in outline], ensure_ascii=False, indent=1)
    return {
        "assets/shell.css": (html.asset("base.css") + "\n" + html.asset("shell.css")).encode(),
        "assets/shell.js": html.asset("shell.js").encode(),
        "assets/search-index.json": f"{index}\n".encode(),
        # A page opened from a file may load a script, but may not fetch JSON.
        "assets/search-index.js": f"window.prdIndex = {index};\n".encode(),
    }


def _index_entry(page: Page, content: bytes, labels: Labels) -> dict[str, object]:
    return {
        "group": labels[CHAPTERS[page.chapter].group],
        "path": page.path,
        "title": labels["index"] if page.chapter == "index" else visible(page.title),
        "sections": [
            {"id": section.get("id"), "heading": _words(section[:1]), "text": _words(section[1:])}
            for section in html.parse(content).iterfind(".//section")
        ],
    }


def _words(elements: Sequence[html.Element]) -> str:
    return " ".join(" ".join(etree.tostring(each, method="text", encoding="unicode") for each in elements).split())


def _sections(tree: Tree) -> dict[str, list[bytes]]:
    return {
        f"{path}#{part.get('id')}": [etree.tostring(child, with_tail=False) for child in part] or [etree.tostring(part)]
        for path, content in subtree(tree, "prd").items()
        if path.endswith(".html")
        for part in html.parse(content).iterfind(".//article//*[@id]")
    }
