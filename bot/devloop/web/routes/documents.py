"""Serves the PRD site and the design at each revision, and what changed between two."""

from pathlib import PurePosixPath
from typing import get_args

from aiohttp import web
from pydantic import Field

from devloop.documents.revisions import AS_MARKDOWN, FRONT_PAGE, DocumentKind, latest_rev, rendered
from devloop.records.base import Record, Tree
from devloop.web.differences import hunks
from devloop.web.errors import not_found
from devloop.web.operations import PROJECT, Opened, Operations
from devloop.web.paging import Paging, as_it_is, newest_first
from devloop.web.views import Document, DocumentDiff, Page

operations = Operations()

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".md": "text/plain",
}
# The pages are DevLoop's own, with people's and models' text escaped. Even so, they can send no request and no form.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)


class FilePath(Record):
    kind: DocumentKind
    rev: int = Field(ge=1)
    file: str = Field(description="Such as index.html or PRD.md; sdd.html or DESIGN.md")


class Comparison(Record):
    kind: DocumentKind
    rev: int | None = Field(default=None, ge=1, le=10**9, description="By default the latest")
    base: int | None = Field(default=None, ge=0, le=10**9, description="By default the one before `rev`; 0 is empty")


@operations.get(f"{PROJECT}/documents")
def list_documents(project: Opened, query: Paging) -> Page[Document]:
    """List every revision of the PRD and then of the design, each newest first."""
    documents = [
        Document(kind=kind, rev=rev, current=rev == latest_rev(project.state, kind), url=_url(project, kind, rev))
        for kind in reversed(get_args(DocumentKind))
        for rev in range(1, latest_rev(project.state, kind) + 1)
    ]
    return newest_first(documents, query, as_it_is)


@operations.get(f"{PROJECT}/documents/{{kind}}/{{rev}}/{{file:.*}}", media_types=list(_TYPES.values()))
def get_document(project: Opened, path: FilePath) -> web.Response:
    """Get a file of one revision."""
    name = path.file or FRONT_PAGE[path.kind]
    if (content := _files(project, path.kind, path.rev).get(name)) is None:
        raise not_found(f"file {name} in that document")
    media_type, headers = _TYPES[PurePosixPath(name).suffix], {"Content-Security-Policy": _POLICY}
    return web.Response(body=content, content_type=media_type, charset="utf-8", headers=headers)


@operations.get(f"{PROJECT}/diff")
def compare_documents(project: Opened, query: Comparison) -> DocumentDiff:
    """Show what changed between two revisions of a document."""
    rev = query.rev or latest_rev(project.state, query.kind) or 1
    base = rev - 1 if query.base is None else query.base
    new, old = (_files(project, query.kind, n)[AS_MARKDOWN[query.kind]].decode() if n else "" for n in (rev, base))
    return DocumentDiff(kind=query.kind, base=base, rev=rev, hunks=hunks(old, new))


def _url(project: Opened, kind: DocumentKind, rev: int) -> str:
    return f"{PROJECT.format(pid=project.id)}/documents/{kind}/{rev}/{FRONT_PAGE[kind]}"


def _files(project: Opened, kind: DocumentKind, rev: int) -> Tree:
    if rev > (latest := latest_rev(project.state, kind)):
        raise not_found(f"such revision of the {kind.upper()}. It has {latest}")
    try:
        return rendered(project.folder, project.state, kind, rev)
    except FileNotFoundError:
        raise not_found(f"copy of that revision of the {kind.upper()} in the project's history/") from None
