"""Copies schemas from an OpenAPI document that a person supplied, so that no model has to retype them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, ClassVar
from urllib.parse import unquote

import yaml
from markdown_it import MarkdownIt

from devloop.records.design.model import Design, HttpEndpoint, UnitDesign
from devloop.records.errors import Rejected
from devloop.records.text import one_line

MAX_SOURCE_CHARACTERS = 1_000_000
MAX_OPERATION_CHARACTERS = 50_000
_DEEPEST_REFERENCE = 8
_DEEPEST_VALUE = 60

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_BY_HAND = "leave operation_id out and write the shapes yourself"

# YAML doesn't say where it starts or ends, so in prose a document is a run of OpenAPI's top-level keys.
_MAPS = "openapi|swagger|info|paths|components|webhooks|externalDocs|jsonSchemaDialect|host|basePath|parameters"
_OLD_MAPS = "definitions|responses|securityDefinitions"
_LISTS = r"servers|tags|security|schemes|consumes|produces|x-[\w-]+"
_MAP_ENTRY = rf"""["']?(?:{_MAPS}|{_OLD_MAPS})["']?:.*\n(?:[ #].*\n|\n)*"""
_LIST_ENTRY = rf"""["']?(?:{_LISTS})["']?:.*\n(?:[ #-].*\n|\n)*"""
_YAML = re.compile(f"(?m)^(?:{_MAP_ENTRY}|{_LIST_ENTRY})+")
_JSON = re.compile(rf'\{{\s*"(?:{_MAPS}|{_OLD_MAPS}|{_LISTS}|\$schema)"\s*:')
_VERSION_KEY = re.compile(r"""(?m)^["']?(openapi|swagger)["']?:""")


@dataclass(frozen=True)
class _Operation:
    method: str
    path: str
    fields: dict[str, Any]
    path_item: dict[str, Any]
    document: dict[str, Any]


def with_cited_schemas(design: Design, source: str) -> Design:
    """Fills in each route that cites an operation.

    What the document says replaces what the Architect wrote; statuses that only the Architect lists are kept.
    """
    if not any(endpoint.operation_id for unit in design.units for endpoint in unit.exports.http):
        return design
    operations = {name: operation for document in _documents(source) for name, operation in _operations(document)}
    if not operations:
        raise Rejected(f"the requirement has no readable OpenAPI document with operationIds; {_BY_HAND}")
    if problems := [problem for unit in design.units for problem in _citation_problems(unit, operations)]:
        raise Rejected("\n".join(problems))
    return design.but(units=[_filled_unit(unit, operations) for unit in design.units])


# Finding the document


class _Loader(yaml.SafeLoader):
    """Reads YAML as OpenAPI wants it, in version 1.2, where `no`, `on`, `12:30` and dates are text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [
            ("tag:yaml.org,2002:null", re.compile(r"(~|null|Null|NULL|)$")),
            ("tag:yaml.org,2002:bool", re.compile(r"(true|True|TRUE|false|False|FALSE)$")),
            ("tag:yaml.org,2002:int", re.compile(r"-?(0|[1-9][0-9]*)$")),
            ("tag:yaml.org,2002:float", re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$")),
            ("tag:yaml.org,2002:merge", re.compile(r"<<$")),
        ]
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Keeps each merged key once, or a few lines of merges could fill the memory."""
        super().flatten_mapping(node)
        by_key = {key.value if isinstance(key, yaml.ScalarNode) else key: (key, value) for key, value in node.value}
        node.value = list(by_key.values())


def _documents(source: str) -> list[dict[str, Any]]:
    """Finds the documents in the order written, so that a later one corrects an earlier one."""
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise Rejected(f"an OpenAPI document is read from {MAX_SOURCE_CHARACTERS:,} characters at most; {_BY_HAND}")
    text = _with_fences_unindented(source.replace("\ufeff", "").replace("\r\n", "\n") + "\n")
    found = dict([*_json_documents(text), *_yaml_documents(text)])
    return [found[start] for start in sorted(found)]


def _with_fences_unindented(text: str) -> str:
    lines = text.split("\n")
    for token in reversed(MarkdownIt().disable("inline").parse(text)):
        if token.type == "fence" and token.map and _VERSION_KEY.search(token.content):
            lines[slice(*token.map)] = ["```", token.content, "```"]
    return "\n".join(lines)


def _json_documents(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    end = 0
    while start := _JSON.search(text, end):
        try:
            document, end = json.JSONDecoder().raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            end = max(error.pos, start.end())
        except (ValueError, RecursionError):
            return
        else:
            yield start.start(), document


def yaml_spans(text: str) -> list[tuple[int, int]]:
    """Returns where each OpenAPI document in YAML starts and ends."""
    return [match.span() for match in _YAML.finditer(text) if _VERSION_KEY.search(match[0])]


def _yaml_documents(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for start, end in yaml_spans(text):
        try:
            yield start, _mapping(next(yaml.load_all(text[start:end], _Loader)))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            reason = one_line(str(error), 300)
            raise Rejected(f"the OpenAPI document is not valid YAML ({reason}); {_BY_HAND}") from error


def _operations(document: dict[str, Any]) -> Iterator[tuple[str, _Operation]]:
    for path, item in _mapping(document.get("paths")).items():
        item = _followed(item, document)
        for method in _METHODS:
            fields = _mapping(item.get(method))
            if isinstance(name := fields.get("operationId"), str):
                yield name, _Operation(method.upper(), str(path), fields, item, document)


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


# Checking a citation


def _citation_problems(unit: UnitDesign, operations: dict[str, _Operation]) -> Iterator[str]:
    for endpoint in unit.exports.http:
        if not (name := endpoint.operation_id):
            continue
        place = f"unit {unit.id}, {endpoint.method} {endpoint.path}"
        if name not in operations:
            nearest = ", ".join(get_close_matches(name, operations, n=5, cutoff=0))
            yield f"{place}: the OpenAPI document has no operationId {name}; cite another ({nearest}), or {_BY_HAND}"
            continue
        method, paths = operations[name].method, _paths(operations[name])
        if endpoint.method != method or _shape(endpoint.path) not in map(_shape, paths):
            yield f"{place}: operation {name} is {method} {' or '.join(paths)}; use that route, or {_BY_HAND}"


def _paths(operation: _Operation) -> list[str]:
    levels = [operation.fields, operation.path_item, operation.document]
    servers = [_mapping(server) for level in levels for server in _sequence(level.get("servers"))]
    servers.append({"url": operation.document.get("basePath")})
    return list(dict.fromkeys(_prefix(server) + operation.path for server in servers))


def _prefix(server: dict[str, Any]) -> str:
    url = _scalar(server.get("url"))
    for name, variable in _mapping(server.get("variables")).items():
        url = url.replace(f"{{{name}}}", _scalar(_mapping(variable).get("default")))
    path = re.sub(r"^([^/]*:)?//[^/]*", "", url).strip("/")
    return f"/{path}" if path else ""


def _scalar(value: object) -> str:
    return str(value) if isinstance(value, str | int) else ""


def _shape(path: str) -> str:
    return re.sub(r"\{[^{}]*\}", "{}", path).rstrip("/")


# Copying


class _TooLarge(Exception):
    pass


def _filled_unit(unit: UnitDesign, operations: dict[str, _Operation]) -> UnitDesign:
    http = [_filled(each, operations[each.operation_id]) if each.operation_id else each for each in unit.exports.http]
    return unit.but(exports=unit.exports.but(http=http))


def _filled(endpoint: HttpEndpoint, operation: _Operation) -> HttpEndpoint:
    """Copies an operation's shapes into a route.

    Where all the references would be too much, the deepest are left as they are.
    """
    responses = _mapping(operation.fields.get("responses"))
    cited = [_request(operation), {key: each for key, each in responses.items() if not str(key).startswith("x-")}]
    for references in reversed(range(_DEEPEST_REFERENCE + 1)):
        with suppress(_TooLarge):
            request, responses = _Expansion(operation.document, references).of(cited)
            request = (endpoint.request or {}) | request
            return endpoint.but(request=request or None, responses=endpoint.responses | responses)
    raise Rejected(f"operation {endpoint.operation_id} is too large to copy; {_BY_HAND}")


def _request(operation: _Operation) -> dict[str, Any]:
    fields, document = operation.fields, operation.document
    listed = [*_sequence(operation.path_item.get("parameters")), *_sequence(fields.get("parameters"))]
    parameters = [_followed(parameter, document) for parameter in listed]
    by_place = {tuple(_scalar(each.get(key)) for key in ("name", "in", "$ref")): each for each in parameters}
    request = {
        "parameters": list(by_place.values()),
        "body": fields.get("requestBody"),
        "security": _security(operation),
    }
    return {name: part for name, part in request.items() if part}


def _security(operation: _Operation) -> list[dict[str, Any]]:
    """Lists the ways to sign in, with their schemes spelt out: a name alone doesn't say which header to send."""
    document = operation.document
    schemes = _mapping(_mapping(document.get("components")).get("securitySchemes", document.get("securityDefinitions")))
    return [
        {
            name: _mapping(schemes.get(name)) | ({"scopes": scopes} if scopes else {})
            for name, scopes in _mapping(way).items()
        }
        for way in _sequence(operation.fields.get("security", document.get("security")))
    ]


def _followed(node: object, document: dict[str, Any]) -> dict[str, Any]:
    return _target(_mapping(node), document) or _mapping(node)


def _target(node: dict[str, Any], document: dict[str, Any]) -> dict[str, Any] | None:
    """Returns what a local `$ref` stands for, with the fields beside it. No other file is ever fetched."""
    reference = node.get("$ref")
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    target: Any = document
    for part in unquote(reference).split("/")[1:]:
        children = enumerate(target) if isinstance(target, list) else _mapping(target).items()
        target = {str(key): child for key, child in children}.get(part.replace("~1", "/").replace("~0", "~"))
    return target | {key: value for key, value in node.items() if key != "$ref"} if isinstance(target, dict) else None


@dataclass
class _Expansion:
    """Makes plain JSON with references replaced, except those that lead back into themselves."""

    document: dict[str, Any]
    references: int
    characters_left: int = MAX_OPERATION_CHARACTERS

    def of(self, node: Any, trail: tuple[str, ...] = (), depth: int = 0) -> Any:
        self.characters_left -= 4 + (0 if isinstance(node, dict | list | tuple) else len(str(node)))
        if self.characters_left < 0 or depth > _DEEPEST_VALUE:
            raise _TooLarge
        if isinstance(node, list | tuple):
            return [self.of(element, trail, depth + 1) for element in node]
        if not isinstance(node, dict):
            return node if isinstance(node, str | int | float | None) else str(node)
        target = _target(node, self.document)
        if target is not None and node["$ref"] not in trail and len(trail) < self.references:
            return self.of(target, (*trail, node["$ref"]), depth)
        return {self.of(str(key)): self.of(value, trail, depth + 1) for key, value in node.items()}
