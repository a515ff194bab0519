"""Renders any revision of the PRD or the design anew from its data.

The pages that lie in a project's folder are not used: whoever can push to its repository could have changed them.
"""

from functools import lru_cache
from typing import Literal

from devloop.documents.prd.site import render_prd
from devloop.documents.sdd.page import render_sdd
from devloop.records.base import Tree
from devloop.records.design.model import Sdd
from devloop.records.prd.model import Prd
from devloop.records.state.snapshot import Snapshot
from devloop.store import layout
from devloop.store.folder import ProjectFolder

DocumentKind = Literal["prd", "sdd"]

FRONT_PAGE: dict[DocumentKind, str] = {"prd": "index.html", "sdd": layout.SDD_PAGE}
AS_MARKDOWN: dict[DocumentKind, str] = {"prd": "PRD.md", "sdd": "DESIGN.md"}


def latest_rev(state: Snapshot, kind: DocumentKind) -> int:
    document = state.prd if kind == "prd" else state.sdd
    return document.rev if document else 0


def rendered(folder: ProjectFolder, state: Snapshot, kind: DocumentKind, rev: int) -> Tree:
    """Returns the files of one revision, from 1 to the latest."""
    if kind == "prd":
        return _prd_files(_prd(folder, state, rev).to_line())
    sdd = _sdd(folder, state, rev)
    return render_sdd(sdd, _prd(folder, state, sdd.prd_rev).content.title)


def _prd(folder: ProjectFolder, state: Snapshot, rev: int) -> Prd:
    if state.prd and state.prd.rev == rev:
        return state.prd
    return folder.read(f"{layout.prd_archive(rev)}/prd.json", Prd)


def _sdd(folder: ProjectFolder, state: Snapshot, rev: int) -> Sdd:
    if state.sdd and state.sdd.rev == rev:
        return state.sdd
    return folder.read(f"{layout.sdd_archive(rev)}/{layout.SDD}", Sdd)


@lru_cache(maxsize=16)  # a browser asks for four of its files with each page
def _prd_files(prd: bytes) -> Tree:
    site = render_prd(Prd.model_validate_json(prd))
    return {path.removeprefix(f"{layout.PRD_SITE}/"): content for path, content in site.items()}
