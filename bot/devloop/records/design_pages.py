"""What is wrong with a unit of pages: static files that the entry serves, whose scripts call the back end."""

import re
from collections.abc import Iterator

from devloop.records.design import Design, UnitDesign

_FILE_PATH = re.compile(r"/|[^{}*]*(/|\.\w+)")


def pages_problems(unit: UnitDesign, design: Design) -> Iterator[str]:
    if unit.runtime.kind != "pages" or design.entry not in design.graph:
        return
    entry = design.unit(design.entry)
    if entry.runtime.kind != "service" or unit.id not in entry.depends_on:
        yield "the entry serves pages; make the entry a service that has this unit in its own depends_on"
    yield from _export_problems(unit)
    for other in (other for other in design.units if other.id in unit.depends_on):
        if other.runtime.kind not in ("service", "library") or not other.exports.http:
            yield f"pages reach other units only by calling their routes; remove {other.id} from depends_on"
        elif other.runtime.kind == "library" and other.stack != entry.stack:
            yield f"the entry is of another stack, so it can't mount the routes of {other.id}; make that a service"


def _export_problems(unit: UnitDesign) -> Iterator[str]:
    if not unit.id.endswith("-fe"):
        yield "the id of pages ends in -fe"
    if unit.exports.api or unit.exports.tables or unit.runtime.env or not unit.exports.http:
        yield "pages have no api, tables or env; list each page in exports.http"
    for page in unit.exports.http:
        if page.method != "GET" or not _FILE_PATH.fullmatch(page.path):
            yield f"{page.method} {page.path} is no file; export a GET of a path such as /, /admin/ or /item.html"
