"""Parses a request's body and parameters into records, or refuses them by the field's name."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

from aiohttp import web
from pydantic import ValidationError

from devloop.records.base import Record
from devloop.web.errors import Refused, invalid

RecordT = TypeVar("RecordT", bound=Record)

MAX_BODY_BYTES = 2_500_000  # the longest text fits even if each character is spelt as two \uXXXX


async def read_body(request: web.Request, limit: int) -> bytes:
    too_large = Refused("too_large", f"The body is larger than the limit of {limit:,} bytes.")
    if (request.content_length or 0) > limit:
        raise too_large
    try:
        return await request.clone(client_max_size=limit).read()
    except web.HTTPRequestEntityTooLarge:  # it came in chunks, or compressed
        raise too_large from None
    except web.RequestPayloadError:
        raise invalid(("body", "It is not encoded as its headers say")) from None


async def body_of(request: web.Request, kind: type[RecordT]) -> RecordT:
    """Parse the body as JSON, whatever its Content-Type says: `curl -d` calls it a form."""
    try:
        value = json.loads(await read_body(request, MAX_BODY_BYTES))
    except (ValueError, RecursionError) as error:
        raise invalid(("body", f'It is not JSON, such as {{"text": "…"}}: {error}')) from None
    if not isinstance(value, dict):
        raise invalid(("body", 'It must be an object, such as {"text": "…"}'))
    return _validated(kind, value, strict=True)


def query_of(request: web.Request, kind: type[RecordT]) -> RecordT:
    """Parse the query. An empty value, as a script's unset variable gives, counts as none."""
    given = [(name, value.strip()) for name, value in request.query.items() if value.strip()]
    values = dict(given)
    if twice := {name for name, value in given if values[name] != value}:
        raise invalid(*((name, "It is given more than once") for name in sorted(twice)))
    return _validated(kind, values)


def headers_of(request: web.Request, kind: type[RecordT]) -> RecordT:
    names = (field.alias or name for name, field in kind.model_fields.items())
    return _validated(kind, {name: request.headers[name] for name in names if request.headers.get(name)})


def path_of(request: web.Request, kind: type[RecordT]) -> RecordT:
    return _validated(kind, {name: request.match_info[name] for name in kind.model_fields})


def _validated(kind: type[RecordT], values: Mapping[str, Any], *, strict: bool = False) -> RecordT:
    try:
        return kind.model_validate(values, strict=strict)
    except ValidationError as error:
        unknown = f"There is no such field. Use {', '.join(kind.model_fields)}"
        problems = [
            (
                str(each["loc"][0]) if each["loc"] else "body",
                unknown if each["type"] == "extra_forbidden" else each["msg"],
            )
            for each in error.errors(include_input=False, include_url=False)
        ]
        raise invalid(*problems) from None
