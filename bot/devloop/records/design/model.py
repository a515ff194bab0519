"""Defines the design as data: its units, what each promises, and the Architect's answers.

`sdd.html` and `DESIGN.md` are rendered from it. Descriptions are written for the model that fills these in.
"""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue
from pydantic.json_schema import SkipJsonSchema

from devloop.records.base import Maybe, Record, Text
from devloop.records.design.graph import Graph, dependencies
from devloop.records.integration.cases import Case
from devloop.records.prd.model import Kind
from devloop.records.proof.recipe import ServiceName

UnitId = Annotated[str, Field(pattern=r"^[a-z]+(-[a-z]+)*-(be|fe|mw|db)$", max_length=60)]


class HttpEndpoint(Record):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
    path: str = Field(pattern=r"^/\S*$", description="Such as /items/{id}")
    description: str = Field(default="", description="Rules that no shape or criterion states")
    operation_id: Maybe[str] = None  # in an OpenAPI document of the requirement, whose schemas are copied in
    request: Maybe[dict[str, JsonValue]] = Field(default=None, description="Shapes of its body, query and headers")
    responses: dict[str, JsonValue] = Field(default_factory=dict, description="Every status, with its body's shape")


class Exports(Record):
    http: list[HttpEndpoint] = Field(default_factory=list)
    api: list[str] = Field(
        default_factory=list, description="Signatures, each with a comment on what it returns and raises"
    )
    tables: list[str] = Field(default_factory=list, description="DDL")
    ts_types: Maybe[str] = None
    events: Maybe[list[JsonValue]] = None


class Setting(Record):
    name: str = Field(pattern=r"^[A-Z][A-Z0-9_]*$")
    description: str
    default: Maybe[str] = None
    secret: bool = False


class Runtime(Record):
    kind: Kind
    start: Maybe[str] = Field(default=None, description="Leave it out")
    health: Maybe[str] = Field(default=None, description="A service's path whose GET answers once it is up")
    port: Maybe[int] = Field(default=None, gt=0, lt=65536)  # the default for PORT
    env: list[Setting] = Field(default_factory=list, description="Settings other than PORT and DATA_DIR")


class Contract(Record):
    unit_id: UnitId
    version: str = Field(pattern=r"^sha256:")
    stack: Text
    runtime: Runtime
    exports: Exports


class Conventions(Record):
    """Shown to every role."""

    framework: str = Field(description="The web framework, or 'none'")
    errors: str = Field(description="The shape of an error, and which status means what")
    auth: str = "none"
    storage: str = Field(default="", description="Where data lives, if any is kept")
    notes: list[str] = Field(default_factory=list)
    packages: dict[str, list[str]] = Field(default_factory=dict, description="By stack")
    services: list[ServiceName] = Field(default_factory=list)


class Criterion(Record):
    id: str = Field(pattern=r"^AC[1-9]\d*$")
    text: Text
    requirements: list[str] = Field(default_factory=list, description="Ids")


class UnitDesign(Record):
    id: UnitId
    summary: Text = Field(description="One line, with no rules")
    depends_on: list[str] = Field(default_factory=list)
    stack: str = "python"
    paths: list[Text] = Field(default_factory=list)  # of its code, its module first
    runtime: Runtime
    exports: Exports
    acceptance: list[Criterion] = Field(min_length=1)

    @property
    def module(self) -> str:
        return self.id.replace("-", "_")

    def contract(self, version: str) -> Contract:
        return Contract(unit_id=self.id, version=version, stack=self.stack, runtime=self.runtime, exports=self.exports)


class Design(Record):
    """The whole design."""

    name: Maybe[str] = Field(
        default=None,
        pattern=r"^[a-z][a-z0-9]*(-[a-z0-9]+)*$",
        max_length=40,
        description="Of the product's package or command",
    )
    conventions: Conventions
    units: list[UnitDesign] = Field(min_length=1)
    entry: str = Field(description="The unit that ./run starts")
    cases: list[Case] = Field(min_length=1)
    readme: Text = Field(description="Markdown. Running, settings and testing are added")

    @property
    def product(self) -> str:
        """Returns the product's name. A design that gives none is named for its entry."""
        return self.name or self.entry.rpartition("-")[0]

    @property
    def graph(self) -> Graph:
        return {unit.id: unit.depends_on for unit in self.units}

    @property
    def stacks(self) -> list[str]:
        return sorted({unit.stack for unit in self.units})

    def unit(self, unit_id: str) -> UnitDesign:
        return {unit.id: unit for unit in self.units}[unit_id]

    def dependencies(self, unit_id: str) -> list[UnitDesign]:
        """Lists the units that this one needs, directly or not, in build order."""
        return [self.unit(need) for need in dependencies(self.graph, unit_id)]


class Loosening(Record):
    case: str
    quote: Text = Field(description="The words of the requirement or the feedback that allow it, exactly")
    reads: list[str] = Field(
        default_factory=list, description="Calls of that case, as written, that may now read old data differently"
    )


class UnitAmendment(Record):
    """What you give is added, or replaces the route or criterion of the same name. The rest stays."""

    id: str
    summary: Maybe[str] = None
    exports: Exports = Field(default_factory=Exports)
    acceptance: list[Criterion] = Field(default_factory=list)
    removed: list[str] = Field(
        default_factory=list, description="Such as AC3, 'DELETE /items/{id}', or a whole line of api or tables"
    )


class ConventionsAmendment(Record):
    """A field that you give replaces the old one."""

    framework: Maybe[str] = None
    errors: Maybe[str] = None
    auth: Maybe[str] = None
    storage: Maybe[str] = None
    packages: Maybe[dict[str, list[str]]] = None
    services: Maybe[list[ServiceName]] = None
    added_notes: list[str] = Field(default_factory=list)
    removed_notes: list[str] = Field(default_factory=list)


class TextEdit(Record):
    old: str = Field(description="Text that stands there once, or empty to add to the end")
    new: str


class DesignPatch(Record):
    """Only what changes. What is left out stays as it is."""

    summary: Text
    amended_units: list[UnitAmendment] = Field(default_factory=list)
    units: list[UnitDesign] = Field(
        default_factory=list, description="Whole: new ones, and those whose runtime or dependencies change"
    )
    removed_units: list[str] = Field(default_factory=list)
    cases: list[Case] = Field(default_factory=list, description="New or changed cases, each whole")
    removed_cases: list[str] = Field(default_factory=list)
    loosened: list[Loosening] = Field(
        default_factory=list, description="One for each case that is removed, or no longer demands all that it did"
    )
    amended_conventions: Maybe[ConventionsAmendment] = None
    readme_edits: list[TextEdit] = Field(default_factory=list, exclude_if=lambda none: not none)
    entry: Maybe[str] = None
    # A model is offered only the amendments.
    conventions: SkipJsonSchema[Maybe[Conventions]] = None
    readme: SkipJsonSchema[Maybe[str]] = None


class Sdd(Record):
    """Holds a revision of the design, as stored in `sdd.json`."""

    model_config = ConfigDict(extra="ignore")  # it is also read from tags, which no migration can rewrite

    rev: int
    prd_rev: int
    design: Design
    derived_from: dict[str, int]  # for each unit, the PRD revision at which its section last changed
    loosened: list[Loosening] = Field(default_factory=list)  # in any revision so far
