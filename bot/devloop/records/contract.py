"""M-5: what a unit promises. Descriptions are written for the model that fills these in."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from devloop.records.base import Maybe, Record, Text

UnitId = Annotated[str, Field(pattern=r"^[a-z]+(-[a-z]+)*-(be|fe|mw|db)$", max_length=60)]


class HttpEndpoint(Record):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
    path: str = Field(pattern=r"^/\S*$", description="Such as /items/{id}")
    description: str = Field(default="", description="Rules that the shapes don't show")
    operation_id: Maybe[str] = Field(
        default=None, description="An operationId of an OpenAPI document in the requirement; its schemas are copied in"
    )
    request: Maybe[dict[str, JsonValue]] = Field(default=None, description="Shapes of its body, query and headers")
    responses: dict[str, JsonValue] = Field(
        default_factory=dict, description="Every status that it can answer, with the shape of the body"
    )


class Exports(Record):
    http: list[HttpEndpoint] = Field(default_factory=list)
    api: list[str] = Field(
        default_factory=list, description="One signature each, then a comment on what it returns and raises"
    )
    tables: list[str] = Field(default_factory=list, description="The DDL that this unit owns")
    ts_types: Maybe[str] = None
    events: Maybe[list[JsonValue]] = None


class Setting(Record):
    name: str = Field(pattern=r"^[A-Z][A-Z0-9_]*$")
    description: str
    default: Maybe[str] = None
    secret: bool = False


class Runtime(Record):
    kind: Literal["library", "service", "command", "pages"]
    start: Maybe[str] = Field(default=None, description="Service or command: the command that starts it")
    health: Maybe[str] = Field(default=None, description="Service: a path whose GET answers once it is up")
    port: Maybe[int] = Field(default=None, gt=0, lt=65536, description="Entry service: the default for PORT")
    env: list[Setting] = Field(default_factory=list, description="Settings other than PORT and DATA_DIR")


class Contract(Record):
    unit_id: UnitId
    version: str = Field(pattern=r"^sha256:")
    stack: Text
    runtime: Runtime
    exports: Exports
