"""What a unit is shown of an OpenAPI document in people's words."""

from devloop.engine.build.openapi_excerpt import for_unit
from devloop.records.design.model import HttpEndpoint
from devloop.testing import greeter
from tests.support import words


def path(name, operation):
    return f"  /{name}:\n    get:\n      operationId: {operation}\n      $ref: '#/components/schemas/{name}'\n"


def schema(name, refers_to="Error"):
    return f"    {name}:\n      $ref: '#/components/schemas/{refers_to}'\n      title: {'long ' * 300}\n"


def unit(name, needs=()):
    design = words.unit(f"{name}-be", needs=needs)
    route = HttpEndpoint(method="GET", path=f"/{name}", operation_id=name)
    return design.but(exports=design.exports.but(http=[route]))


DESIGN = greeter.DESIGN.but(
    units=[unit("user"), unit("note", ["user-be"]), unit("tag", ["note-be", "user-be"])], entry="tag-be"
)
REQUIREMENT = (
    "Build this.\n\n```yaml\nopenapi: 3.1.0\npaths:\n"
    + "".join(path(name, name) for name in ("user", "note", "tag", "uncited"))
    + "components:\n  schemas:\n"
    + "".join([schema("user"), schema("note"), schema("tag", "Colour"), schema("Colour"), schema("Error")])
    + "```\n\nTags are private."
)


def test_a_unit_gets_all_but_what_only_other_units_concern_word_for_word():
    expected = REQUIREMENT
    for part in (path("tag", "tag"), schema("tag", "Colour"), schema("Colour")):
        expected = expected.replace(part, "")

    assert for_unit(REQUIREMENT, DESIGN, "note-be") == expected
    assert for_unit(REQUIREMENT, DESIGN, "tag-be") is None


def test_a_document_with_anchors_or_a_fault_stays_whole():
    for edit in ("  /tag: &tag\n", "  /tag: [\n"):
        assert for_unit(REQUIREMENT.replace("  /tag:\n", edit), DESIGN, "note-be") is None
