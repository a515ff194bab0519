"""A small product, as the PM and the Architect would describe it."""

from devloop.records.design.model import Design, Sdd
from devloop.records.prd.model import Feedback, Prd, PrdRevision

REQUIREMENT = """\
A lending shelf for our office, on port 4100.

- POST /books adds a book; a title is required.
- Anyone can borrow a book. A loan lasts
  14 days."""

DRAFT = {
    "language": "en",
    "title": "Lending shelf",
    "summary": "A small service that knows which books the office owns, and **who has each**.",
    "background": "Books leave the shelf and nobody knows where they went.\n\nA paper list was tried, and lost.",
    "personas": [{"name": "Reader", "need": "Borrow a book without asking around"}],
    "scope": {"included": ["Books", "Loans"], "excluded": ["Fines"], "assumptions": ["One copy of each book"]},
    "success_metrics": ["Every book that is off the shelf has a borrower"],
    "glossary": [{"term": "Loan", "meaning": "One book with one reader"}],
    "features": [
        {"name": "Books", "requirements": [{"id": "R1", "text": "`POST /books` adds a book; a title is required."}]},
        {"name": "Loans", "requirements": [{"id": "R2", "text": "A book on the shelf can be borrowed."}]},
    ],
    "flows": [{"name": "Borrowing", "steps": ["Find the book", "Borrow it", "See when it is due"]}],
    "prototypes": [{"view": "api", "title": "Calls", "example": 'POST /books {"title": "Emma"}\n→ 201 {"id": 1}'}],
}


def prd(**content):
    return Prd(rev=1, content=DRAFT | content, requirement=REQUIREMENT)


def revised(old, words="Please change it.", **revision):
    feedback = Feedback(id=f"c{old.rev}", author="ada", text=words)
    return old.revised(PrdRevision(change="A change", **revision), [feedback])


def route(call, *statuses, **more):
    method, path = call.split()
    return {"method": method, "path": path, "responses": {str(status): {} for status in statuses}, **more}


def unit(unit_id, *routes, **more):
    return {
        "id": unit_id,
        "summary": f"The {unit_id} unit.",
        "runtime": {"kind": "library"},
        "exports": {"http": list(routes)},
        "acceptance": [{"id": "AC1", "text": "It does its part.", "requirements": ["R1"]}],
        **more,
    }


def step(call, status, unit="books-be", **more):
    expected = {name: more.pop(name) for name in ("json", "stdout") if name in more}
    return {"unit": unit, "call": call, "expect": {"status": status, **expected}, **more}


def case(*steps, id="lend"):
    return {"id": id, "requirements": ["R2"], "steps": list(steps)}


SERVICE = {"kind": "service", "start": "python -m app_be", "health": "/health", "port": 4100}
BOOKS = unit("books-be", route("POST /books", 201, 422), route("GET /books/{id}", 200, 404))
APP = unit("app-be", route("GET /health", 200), runtime=SERVICE, depends_on=["books-be"])
ADD = step("POST /books", 201, body={"title": "Emma"}, json={"id": {"$type": "integer"}})
READ = step("GET /books/{{step1.id}}", 200, json={"title": "Emma"})


def design(**changes):
    whole = {
        "conventions": {"framework": "flask", "errors": '`{"error": text}`', "packages": {"python": ["flask>=3"]}},
        "units": [BOOKS, APP],
        "entry": "app-be",
        "cases": [case(ADD, READ)],
        "readme": "Lends books.",
    }
    return Design.model_validate(whole | changes)


def sdd(rev=1, **changes):
    whole = design(**changes)
    return Sdd(rev=rev, prd_rev=rev, design=whole, derived_from=dict.fromkeys(whole.graph, rev))
