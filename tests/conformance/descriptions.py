"""Checks requests, replies and webhooks against the OpenAPI descriptions that GitHub publishes."""

import functools
import json
import re
from urllib.parse import unquote

from jsonschema_rs import Draft202012Validator

from tests.support.tools import npm_package

_FILE = "generated/api.github.com.json"
_FORMATS = {
    "date-time": lambda text: bool(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", text)),
    "email": lambda text: "@" in text,  # the local GitHub's host is a number
    "uri": lambda text: bool(re.fullmatch(r"[a-z][a-z0-9+.-]*:\S+", text)),
}

# GitHub's manual allows these anywhere, though the description lists them for only some operations.
_ANYWHERE = dict.fromkeys((301, 307, 401, 403, 404, 410, 429), "basic-error") | {422: "validation-error"}


def _as_json_schema(node):
    """OpenAPI 3.0's `nullable` is no part of JSON Schema."""
    if node.get("nullable") is not True:
        return node
    return {"if": {"type": "null"}, "else": {key: value for key, value in node.items() if key != "nullable"}}


class _Description:
    def __init__(self, package, version):
        text = (npm_package(package, version, only=[_FILE]) / _FILE).read_bytes()
        self.document = json.loads(text, object_hook=_as_json_schema)
        self._validators = {}

    def follow(self, node):
        if "$ref" not in node:
            return node
        return functools.reduce(dict.get, node["$ref"].split("/")[1:], self.document)

    def problems(self, what, value, schema):
        for error in self._validator(schema).iter_errors(value):
            yield f"{what} at {'.'.join(map(str, ['$', *error.instance_path]))}: {error.message[-200:]}"

    def _validator(self, schema):
        if (key := json.dumps(schema)) not in self._validators:
            whole = {**schema, "components": {"schemas": self._used_by(schema, {})}}
            self._validators[key] = Draft202012Validator(whole, formats=_FORMATS, validate_formats=True)
        return self._validators[key]

    def _used_by(self, schema, found):
        """Collects the named schemas that one needs, since compiling it with all of them is slow."""
        for name in re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(schema)):
            if name not in found:
                found[name] = self.document["components"]["schemas"][name]
                self._used_by(found[name], found)
        return found


@functools.cache
def _rest():
    description = _Description("@octokit/openapi", "24.0.0")
    # It says that an installation's account is a user *and* an enterprise, which its own examples are not.
    account = description.document["components"]["schemas"]["installation"]["properties"]["account"]["else"]
    account["anyOf"] = account.pop("allOf")
    return description


@functools.cache
def _webhooks():
    return _Description("@octokit/openapi-webhooks", "12.1.0")


def _parameters(operation, place):
    listed = map(_rest().follow, operation.get("parameters", []))
    return {parameter["name"]: parameter for parameter in listed if parameter["in"] == place}


@functools.cache
def _operations(method):
    """Each with a pattern for its paths, the most literal first."""
    found = {path: item[method.lower()] for path, item in _rest().document["paths"].items() if method.lower() in item}
    by_literals = sorted(found, key=lambda path: (-path.count("/"), path.count("{")))
    return [(_pattern_of(path, _parameters(found[path], "path")), found[path]) for path in by_literals]


def _pattern_of(template, parameters):
    def group(match):
        described = parameters.get(match[1], {})
        is_number = described.get("schema", {}).get("type") == "integer"
        return ".*" if described.get("x-multi-segment") else r"\d+" if is_number else "[^/]+"

    return re.compile(re.sub(r"\{(.+?)\}", group, template))


def operation_of(exchange):
    return _operation(exchange.method, exchange.path)


@functools.cache
def _operation(method, path):
    return next((each for pattern, each in _operations(method) if pattern.fullmatch(path)), None)


def request_problems(exchange):
    what = f"request {exchange.method} {unquote(exchange.path)}"
    if not (operation := operation_of(exchange)):
        return [f"{what}: GitHub has no such operation"]
    return [*_query_problems(what, exchange.query, operation), *_body_problems(what, exchange.body, operation)]


def _query_problems(what, query, operation):
    described = _parameters(operation, "query")
    yield from (f"{what}: lacks ?{name}" for name in described if described[name].get("required") and name not in query)
    for name, text in query.items():
        if name not in described:
            yield f"{what}: GitHub knows no ?{name}"
            continue
        schema = described[name]["schema"]
        value = int(text) if schema.get("type") == "integer" and text.isdecimal() else text
        yield from _rest().problems(f"{what} ?{name}", value, schema)


def _body_problems(what, body, operation):
    described = operation.get("requestBody")
    if not body:
        yield from [f"{what}: lacks a body"] if described and described.get("required") else []
    elif described and "application/json" not in described["content"]:
        return  # a file's bytes
    elif described:
        value, schema = json.loads(body), described["content"]["application/json"]["schema"]
        yield from _rest().problems(what, value, schema)
        # GitHub ignores an unknown field, which hides a misspelt one.
        unknown = set(value) - _fields(schema) if isinstance(value, dict) else ()
        yield from (f"{what}: GitHub knows no field {name!r}" for name in unknown)
    elif json.loads(body):
        yield f"{what}: takes no body"


def _fields(schema):
    schema = _rest().follow(schema.get("else", schema))
    choices = [choice for key in ("oneOf", "anyOf", "allOf") for choice in schema.get(key, [])]
    return set(schema.get("properties", ())).union(*map(_fields, choices))


def reply_problems(exchange):
    what = f"reply {exchange.status} to {exchange.method} {unquote(exchange.path)}"
    described = (operation_of(exchange) or {}).get("responses", {}).get(str(exchange.status))
    content = _rest().follow(described or {}).get("content", {})
    if "application/json" in content:
        schema = content["application/json"]["schema"]
    elif exchange.status in _ANYWHERE:
        schema = {"$ref": f"#/components/schemas/{_ANYWHERE[exchange.status]}"}
    elif described is None:
        return [f"{what}: GitHub gives no such status"]
    else:
        return [f"{what}: should have no body"] if exchange.reply and exchange.status < 300 else []
    if exchange.reply_type == "application/vnd.github.raw":
        return []
    return list(_rest().problems(what, json.loads(exchange.reply), schema))


def webhook_problems(event, payload):
    name = "-".join(filter(None, [event, payload.get("action")])).replace("_", "-")
    if not (described := _webhooks().document["webhooks"].get(name)):
        return [f"webhook {name}: GitHub sends no such webhook"]
    schema = described["post"]["requestBody"]["content"]["application/json"]["schema"]
    return list(_webhooks().problems(f"webhook {name}", payload, schema))
