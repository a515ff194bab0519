"""Renders the documents that are committed to new software."""

from collections.abc import Sequence

from devloop.documents.prd.site import render_prd_markdown
from devloop.documents.readme import render_readme
from devloop.documents.sdd.markdown import sdd_markdown
from devloop.records.base import Tree
from devloop.records.design.model import Design
from devloop.records.prd.model import Prd
from devloop.records.state.bugs import Bug

README, PRD, DESIGN = DOCUMENTS = ("README.md", "docs/PRD.md", "docs/DESIGN.md")


def product_documents(prd: Prd, design: Design, needs: str, waivers: Sequence[Bug]) -> Tree:
    title = prd.content.title
    tests = [bug.test_name for bug in waivers if bug.test_name and bug.unit_id]
    cases = [bug.test_name for bug in waivers if bug.test_name and not bug.unit_id]
    return {
        README: render_readme(title, design, needs, tests, cases),
        PRD: render_prd_markdown(prd.but(conflict=None)),
        DESIGN: sdd_markdown(design, title),
    }
