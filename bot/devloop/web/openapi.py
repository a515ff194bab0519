"""Makes the OpenAPI description from the routes' signatures and the records."""

import inspect
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from devloop.records.base import Record
from devloop.records.state.project import ProjectId
from devloop.web.errors import STATUSES
from devloop.web.operations import Operation
from devloop.web.views import ApiError

Json = dict[str, Any]
References = dict[tuple[Any, JsonSchemaMode], Json]

_PLACES = {"path": "path", "query": "query", "headers": "header"}
_BEARER = {"type": "http", "scheme": "bearer", "description": "DEVLOOP_API_TOKEN, or the data folder's file api-token"}


def describe(operations: Sequence[Operation]) -> Json:
    records: list[tuple[Any, JsonSchemaMode]] = [(ApiError, "serialization")]
    records += [(each.types["body"], "validation") for each in operations if "body" in each.types]
    records += [(each.types["return"], "serialization") for each in operations if _gives_a_record(each)]
    references, definitions = models_json_schema(records, ref_template="#/components/schemas/{model}")
    paths: dict[str, Json] = {}
    for operation in operations:
        path = re.sub(r":[^}]*}", "}", operation.path)  # without aiohttp's patterns
        paths.setdefault(path, {})[operation.method.lower()] = _operation(operation, references)
    return {
        "openapi": "3.1.0",
        "info": {"title": "DevLoop", "version": version("devloop-bot")},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": {"token": _BEARER}},
        "security": [{"token": []}],
    }


def _gives_a_record(operation: Operation) -> bool:
    return issubclass(operation.types["return"], Record)


def _operation(operation: Operation, references: References) -> Json:
    summary, _, description = (inspect.getdoc(operation.function) or "").partition("\n\n")
    described: Json = {
        "operationId": operation.function.__name__,
        "summary": summary,
        "description": description,
        "parameters": list(_parameters(operation)),
        "responses": _responses(operation, references),
    }
    if body := operation.types.get("body"):
        content = {"application/json": {"schema": references[body, "validation"]}}
        described["requestBody"] = {"required": True, "content": content}
    return {key: value for key, value in described.items() if value}


def _parameters(operation: Operation) -> Iterator[Json]:
    if "project" in operation.types:
        yield {"name": "pid", "in": "path", "required": True, "schema": TypeAdapter(ProjectId).json_schema()}
    for argument, place in _PLACES.items():
        if record := operation.types.get(argument):
            schema = record.model_json_schema()
            for name, field in schema["properties"].items():
                yield {"name": name, "in": place, "required": name in schema.get("required", [])} | _value(field)


def _value(field: Json) -> Json:
    """Describe a parameter's value, which may be left out but is never null."""
    schema = field.pop("anyOf", [{}])[0] | {key: value for key, value in field.items() if value is not None}
    return {"description": schema.pop("description", ""), "schema": schema}


def _responses(operation: Operation, references: References) -> Json:
    answer = references[operation.types["return"], "serialization"] if _gives_a_record(operation) else {}
    content = {media_type: {"schema": answer} for media_type in operation.media_types}
    responses = {str(operation.status): {"description": "Success", "content": content}}
    codes = _error_codes(operation)
    for status in sorted({STATUSES[code] for code in codes}):
        responses[str(status)] = {
            "description": " or ".join(code for code in codes if STATUSES[code] == status),
            "content": {"application/json": {"schema": references[ApiError, "serialization"]}},
        }
    return responses


def _error_codes(operation: Operation) -> list[str]:
    takes, is_post = operation.types.keys(), operation.method == "POST"
    possible = {
        "invalid": bool(takes & {"body", *_PLACES}),
        "unauthorized": True,
        "cross_site": operation.method != "GET",
        "not_found": "project" in takes,
        "project_ended": is_post and "project" in takes,
        "project_active": operation.method == "DELETE",
        "key_reused": is_post,
        "unreadable": "project" in takes,
        "github_unavailable": "bot" in takes and "project" not in takes,
        "too_large": "body" in takes,
        "storage": is_post or "project" in takes,
    }
    return [code for code, is_possible in possible.items() if is_possible]
