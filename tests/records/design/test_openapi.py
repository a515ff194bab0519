import json
import textwrap

import pytest
import yaml

from devloop.records.design.openapi import MAX_OPERATION_CHARACTERS, MAX_SOURCE_CHARACTERS, with_cited_schemas
from devloop.records.errors import Rejected
from tests.documents.samples import APP, design, route, unit

DOCUMENT = """\
openapi: 3.1.0
servers:
- url: http://localhost/{version}/
  variables: {version: {default: v1}}
security:
- key: []
paths:
  /books/{id}:
    parameters:
      - {name: id, in: path}
      - {name: full, in: query}
    put:
      operationId: putBook
      parameters:
        - $ref: '#/components/parameters/Full'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Book'}}}}
      responses:
        200: {$ref: '#/components/responses/Saved', description: Replaced}
        x-note: ignored
    get: {operationId: getBook, security: [], responses: {200: {$ref: 'other.yml#/Book'}}}

components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  parameters:
    Full: {name: full, in: query, required: true}
  responses:
    Saved: {description: Saved, content: {}}
  schemas:
    Book:
      properties:
        sequel: {$ref: '#/components/schemas/Book'}
"""
AS_JSON = json.dumps(yaml.safe_load(DOCUMENT), indent=1)


def citing(call="PUT /books/{id}", operation_id="putBook", *statuses):
    return design(units=[unit("books-be", route(call, *statuses, operation_id=operation_id)), APP])


def copied(source, *citation):
    return with_cited_schemas(citing(*citation), source).unit("books-be").exports.http[0]


def with_book(schema, more=""):
    return DOCUMENT.partition("    Book:")[0] + more + f"    Book: {schema}\n"


def book(source):
    return copied(source).request["body"]["content"]["application/json"]["schema"]


def test_the_request_and_responses_are_copied_with_references_resolved():
    endpoint = copied(DOCUMENT, "PUT /books/{id}", "putBook", 200, 404)
    assert endpoint.request["parameters"] == [
        {"name": "id", "in": "path"},
        {"name": "full", "in": "query", "required": True},
    ]
    assert endpoint.request["security"] == [{"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}]
    assert endpoint.responses == {"200": {"description": "Replaced", "content": {}}, "404": {}}


def test_a_reference_to_itself_or_to_another_file_stays_a_reference():
    assert book(DOCUMENT) == {"properties": {"sequel": {"$ref": "#/components/schemas/Book"}}}
    assert copied(DOCUMENT, "GET /books/{id}", "getBook").responses == {"200": {"$ref": "other.yml#/Book"}}


def test_an_operation_can_be_open_to_all():
    assert "security" not in copied(DOCUMENT, "GET /books/{id}", "getBook").request


@pytest.mark.parametrize(
    "source",
    [
        f"Shelf\n\nBuild this: it's our API.\n{DOCUMENT}\n- And make it quick: thanks!",
        f"# Shelf\n\n```sh\ncurl\n```\n\n```yaml\n{DOCUMENT}```\nThanks",
        "1. The API:\n\n" + textwrap.indent(f"```\n{DOCUMENT}```", "   "),
        "\ufeff---\n" + DOCUMENT.replace("\n", "\r\n"),
        "Shelf\n" + yaml.safe_dump(json.loads(AS_JSON)),
        f'Errors look like {{"info": 1}} or {{"tags": …}}. Here: {AS_JSON} Thanks',
        f"```json\n{AS_JSON}\n```",
        DOCUMENT.replace("X-Key", "X-Old") + "\nUse this one instead:\n" + AS_JSON,
    ],
    ids=["prose", "fence", "listed", "windows", "sorted", "json", "json fence", "corrected"],
)
def test_the_document_is_found_however_it_was_pasted(source):
    assert copied(source) == copied(DOCUMENT)


def test_words_and_dates_stay_text():
    source = with_book("{on: [no, 12:30, 2024-01-01, 007, true, 1.5, 3, null]}")
    assert book(source) == {"on": ["no", "12:30", "2024-01-01", "007", True, 1.5, 3, None]}


def test_copying_again_changes_nothing():
    once = with_cited_schemas(citing(), DOCUMENT)
    assert with_cited_schemas(once, DOCUMENT).to_file() == once.to_file()


def test_a_design_that_cites_nothing_is_untouched():
    plain = design()
    assert with_cited_schemas(plain, "openapi: [") is plain


def test_a_route_may_have_the_servers_prefix_and_its_own_parameter_names():
    assert copied(DOCUMENT, "PUT /v1/books/{book_id}").responses == copied(DOCUMENT).responses


@pytest.mark.parametrize(
    ("source", "citation", "reason"),
    [
        (DOCUMENT, ["PUT /books/{id}", "saveBook"], "no operationId saveBook; cite another .*putBook"),
        (DOCUMENT, ["POST /books/{id}"], "operation putBook is PUT /v1/books/{id} or /books/{id}"),
        (DOCUMENT, ["PUT /v2/books/{id}"], "unit books-be, PUT /v2/books/{id}: operation putBook is"),
        ("Just prose.", [], "no readable OpenAPI document"),
        ("openapi: 3\npaths: [1]", [], "no readable OpenAPI document"),
        (DOCUMENT + "  broken: [", [], "not valid YAML"),
        (with_book("&loop [*loop]").replace("{$ref: '#/components/schemas/Book'}", "&self [*self]"), [], "too large"),
        ("x" * (MAX_SOURCE_CHARACTERS + 1), [], "1,000,000 characters at most"),
    ],
    ids=["id", "method", "path", "prose", "no paths", "broken", "endless", "huge"],
)
def test_a_citation_that_cannot_be_followed_is_rejected(source, citation, reason):
    with pytest.raises(Rejected, match=reason):
        copied(source, *citation)


def test_references_that_multiply_are_cut_off():
    def level(n):
        return json.dumps({"allOf": [{"$ref": f"#/components/schemas/S{n + 1}"}] * 9})

    schema = json.dumps(book(with_book(level(0), "".join(f"    S{n}: {level(n)}\n" for n in range(1, 12)))))
    assert "S1" not in schema
    assert "$ref" in schema
    assert len(schema) < 2 * MAX_OPERATION_CHARACTERS


def test_merges_that_multiply_stay_small():
    levels = "    M0: &m0 {a: 1, b: 1}\n" + "".join(
        f"    M{n + 1}: &m{n + 1} {{<<: [*m{n}, *m{n}]}}\n" for n in range(40)
    )
    assert book(with_book("{<<: *m40, b: 2}", levels)) == {"a": 1, "b": 2}
