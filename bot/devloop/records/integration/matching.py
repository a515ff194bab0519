"""Says whether a reply is what an integration step expects, and if not, where and how it differs."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from pydantic import JsonValue
from pydantic_core import SchemaError, SchemaValidator, core_schema

from devloop.records.integration.cases import Observed
from devloop.records.text import one_line

TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_ARGUMENTS = {
    "$type": "one of " + ", ".join(TYPES),
    "$pattern": "a regular expression with no look-around or back-reference, and \\ before a literal brace",
    "$length": "a whole number, 0 or more",
    "$contains": "any value",
    "$unordered": "a list",
    "$absent": "true or false",
}
MATCHERS = tuple(_ARGUMENTS)
_MAX_DEPTH = 50


def mismatch(expected: JsonValue, got: JsonValue) -> str | None:
    return _first(expected, got, "$")


def step_mismatch(step: Observed) -> str | None:
    is_command = step.call.startswith("$ ")
    if step.error is not None or step.status is None:
        return step.error or "nothing came back"
    if step.status != step.expect.status:
        return f"{'exit code' if is_command else 'status'}: expected {step.expect.status}, got {step.status}"
    if step.expect.text is not None and " ".join(step.expect.text.split()) not in " ".join(str(step.body).split()):
        return f"text: expected the page to show {_shown(step.expect.text)}, but it shows {_shown(step.body)}"
    body = parsed(step.body) if is_command else step.body
    if step.expect.json_ is not None and (problem := _first(step.expect.json_, body, "json")):
        return problem
    if step.expect.stdout is not None and not _matches(step.expect.stdout, step.body):
        return _first(_chomped(step.expect.stdout), _chomped(step.body), "stdout")
    return None


def parsed(output: JsonValue) -> JsonValue:
    """Parses text that is JSON which a record can hold, and returns anything else as it is."""
    try:
        value: JsonValue = json.loads(output) if isinstance(output, str) else output
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        return value if _depth(value) <= _MAX_DEPTH else output
    except (ValueError, RecursionError):
        return output


def argument_problem(matcher: str, argument: JsonValue) -> str | None:
    match matcher, argument:
        case "$type", str(name) if name in TYPES:
            return None
        case "$pattern", str(pattern) if _compiled(pattern):
            return None
        case "$length", int(length) if length >= 0 and not isinstance(length, bool):
            return None
        case ("$contains", _) | ("$unordered", list()) | ("$absent", bool()):
            return None
    return f"{matcher} takes {_ARGUMENTS[matcher]}, not {_shown(argument)}"


def unpaired(
    wanted: Sequence[JsonValue], offered: Sequence[JsonValue], fits: Callable[[JsonValue, JsonValue], bool]
) -> int | None:
    """Finds the first of `wanted` that can't have one of `offered` to itself.

    Taking the first that fits is not enough.
    """
    options = [[place for place, other in enumerate(offered) if fits(each, other)] for each in wanted]
    holders: dict[int, int] = {}

    def seat(index: int, tried: set[int]) -> bool:
        for place in sorted(options[index], key=holders.__contains__):
            if place not in tried:
                tried.add(place)
                if place not in holders or seat(holders[place], tried):
                    holders[place] = index
                    return True
        return False

    return next((index for index in range(len(wanted)) if not seat(index, set())), None)


def _first(expected: JsonValue, got: JsonValue, where: str) -> str | None:
    return next(_differences(expected, got, where), None)


def _matches(expected: JsonValue, got: JsonValue) -> bool:
    return mismatch(expected, got) is None


def _differences(expected: JsonValue, got: JsonValue, where: str) -> Iterator[str]:
    if isinstance(expected, dict):
        yield from _object_differences(expected, got, where)
    elif isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            yield f"{where}: expected a list of {len(expected)}, got a list of {len(got)}: {_shown(got)}"
        for index, (wanted, element) in enumerate(zip(expected, got, strict=False)):
            yield from _differences(wanted, element, f"{where}[{index}]")
    elif expected != got or isinstance(expected, bool) != isinstance(got, bool):
        yield f"{where}: expected {_shown(expected)}, got {_shown(got)}"


def _object_differences(expected: dict[str, JsonValue], got: JsonValue, where: str) -> Iterator[str]:
    fields = {name: wanted for name, wanted in expected.items() if name not in MATCHERS}
    for name, argument in expected.items():
        if name in MATCHERS and (problem := argument_problem(name, argument) or _unmet(name, argument, got)):
            yield f"{where}: {problem}"
    if isinstance(got, dict):
        for name, wanted in fields.items():
            yield from _field_differences(wanted, got, name, f"{where}.{name}")
    elif fields or not expected:
        yield f"{where}: expected an object, got {_shown(got)}"


def _field_differences(wanted: JsonValue, got: dict[str, JsonValue], name: str, where: str) -> Iterator[str]:
    if name in got:
        yield from _differences(wanted, got[name], where)
    elif not (isinstance(wanted, dict) and wanted.get("$absent") is True):
        yield f"{where}: expected {_shown(wanted)}, but it is missing; the fields are {_shown(list(got))}"


def _unmet(matcher: str, argument: Any, got: JsonValue) -> str | None:
    length = len(got) if isinstance(got, str | list | dict) else None
    match matcher:
        case "$type" if not _is_a(argument, got):
            wanted = f"type {argument}"
        case "$pattern" if not _has_pattern(argument, got):
            wanted = f"text that matches {_shown(argument)}"
        case "$length" if length != argument:
            wanted = f"length {argument}" + ("" if length is None else f", not {length}")
        case "$contains" if not _contains(argument, got):
            wanted = f"it to contain {_shown(argument)}"
        case "$unordered" if not isinstance(got, list) or length != len(argument):
            wanted = f"a list of {len(argument)}"
        case "$unordered" if isinstance(got, list) and (index := unpaired(argument, got, _matches)) is not None:
            wanted = f"an element of its own for {_shown(argument[index])}"
        case "$absent" if argument:
            wanted = "it to be absent"
        case _:
            return None
    return f"expected {wanted}, got {_shown(got)}"


def _is_a(name: str, got: JsonValue) -> bool:
    if isinstance(got, int | float) and not isinstance(got, bool):
        return name == "number" or (name == "integer" and got % 1 == 0)
    return name == {str: "string", bool: "boolean", list: "array", dict: "object"}.get(type(got), "null")


def _contains(part: JsonValue, got: JsonValue) -> bool:
    if isinstance(got, str):
        return isinstance(part, str) and part in got
    return isinstance(got, list) and any(_matches(part, element) for element in got)


def _has_pattern(pattern: str, got: JsonValue) -> bool:
    validator = _compiled(pattern)
    return validator is not None and validator.isinstance_python(got)


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> SchemaValidator | None:
    """Compiles a pattern, or returns None if it is not valid.

    Pydantic's engine runs in linear time. With `re`, one careless pattern would stall every project.
    """
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex", strict=True))
    except SchemaError:
        return None


def _depth(value: JsonValue) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, items), default=0)


def _chomped(output: JsonValue) -> JsonValue:
    return output.rstrip("\r\n") if isinstance(output, str) else output


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 and text.isprintable() else one_line(text[:400], 200)
