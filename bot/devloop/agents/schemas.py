"""Shows records as a model sees them: the names of answers, compact schemas, and readable reasons for refusing."""

import inspect
import json
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import ErrorDetails, core_schema

from devloop.agents.models.mending import json_value, whole_escapes
from devloop.records.base import Record
from devloop.records.text import one_line

RecordT = TypeVar("RecordT", bound=Record)

SUBMIT = "submit_"
_MAX_REASONS = 20
_DEFINITIONS = "#/$defs/"


def submit_name(answer: type[Record]) -> str:
    return SUBMIT + to_snake(answer.__name__)


def description(answer: type[Record]) -> str:
    return inspect.cleandoc(answer.__doc__ or "Your answer.")


@cache
def compact_schema(record: type[Record]) -> dict[str, Any]:
    schema = record.model_json_schema(schema_generator=_Compact)
    schema.pop("description", None)  # the tool itself has it
    return _inlined(schema)


def _inlined(schema: dict[str, Any]) -> dict[str, Any]:
    """Puts each definition in its place, unless several places share it and it is longer than a reference."""
    text, definitions = json.dumps(schema), schema.get("$defs", {})
    own = {
        name: definition
        for name, definition in definitions.items()
        if not definition or text.count(json.dumps(_DEFINITIONS + name)) == 1
    }

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inline, node))
        if not isinstance(node, dict):
            return node
        if (name := str(node.get("$ref")).removeprefix(_DEFINITIONS)) in own:
            return inline(own[name] | {key: value for key, value in node.items() if key != "$ref"})
        return {key: inline(value) for key, value in node.items() if key != "$defs"}

    shared = {name: inline(definition) for name, definition in definitions.items() if name not in own}
    return dict(inline(schema), **({"$defs": shared} if shared else {}))


def read_arguments(record: type[RecordT], text: str) -> RecordT:
    """Reads a tool call's arguments, taking a string of JSON where a list or an object is due.

    Raises ValidationError.
    """
    while True:
        try:
            return record.model_validate_json(whole_escapes(text))
        except ValidationError as error:
            arguments = json_value(whole_escapes(text))
            if not sum(_unquote(arguments, problem) for problem in error.errors()):
                raise
            text = json.dumps(arguments)


def _unquote(arguments: Any, problem: ErrorDetails) -> bool:
    """Puts a string's JSON in its place, if a string is the wrong type there. Says whether it did."""
    given = problem["input"]
    if not (problem["type"].endswith("_type") and isinstance(given, str)):
        return False
    if not isinstance(meant := json_value(given), list | dict):
        return False
    holder = arguments
    for step in problem["loc"]:  # it also names the members of unions, which are no steps
        if step in (holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ()):
            if holder[step] == given:
                holder[step] = meant
                return True
            holder = holder[step]
    return False


def reasons(error: ValidationError) -> list[str]:
    found = [
        one_line(f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}", 500)
        for problem in error.errors()
    ]
    more = len(found) - _MAX_REASONS
    return found if more <= 0 else [*found[:_MAX_REASONS], f"and {more} more"]


class _Compact(GenerateJsonSchema):
    """Leaves out of the schemas what tells a model nothing, since every request pays for them."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        full = super().model_schema(schema)
        return {key: value for key, value in full.items() if key not in ("title", "additionalProperties")}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        inner = schema["schema"]
        if inner["type"] == "nullable" and schema.get("default", ...) is None:
            return self.generate_inner(inner["schema"])  # leaving it out says the same as null
        if schema.get("default") in ("", False):
            return self.generate_inner(inner)
        return super().default_schema(schema)

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().int_schema(schema).items() if (key, value) != ("minimum", 1)}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().str_schema(schema).items() if (key, value) != ("minLength", 1)}
