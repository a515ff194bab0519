"""Fills a case's placeholders: `{{word1}}` and `{{number1}}` before it is played, and `{{step1.id}}` while it is."""

import json
import random
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from pydantic import JsonValue

from devloop.records.integration.cases import Case, CaseStep

FRESH = re.compile(r"\{\{\s*((word|number)[0-9]{1,2})\s*\}\}")
_EARLIER = re.compile(r"\{\{\s*step(\d{1,9})((?:\.[^.{}\s]+)*)\s*\}\}")

LookUp = Callable[[re.Match[str]], JsonValue]


class Unfilled(Exception):
    """A placeholder names something that no earlier step gave."""


def with_fresh_values(case: Case, seed: str) -> Case:
    """Gives each `{{wordN}}` and `{{numberN}}` a value of its own, which the same seed gives again."""
    draw = random.Random(f"{seed} {case.id}")
    numbers = draw.sample(range(100, 1000), 110)
    values: dict[str, JsonValue] = {}

    def look_up(match: re.Match[str]) -> JsonValue:
        if match[1] not in values:
            word = "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(4))
            values[match[1]] = word if match[2] == "word" else numbers[len(values) % len(numbers)]
        return values[match[1]]

    return case.but(steps=[_filled(step, FRESH, look_up) for step in case.steps])


def with_answers(step: CaseStep, bodies: Sequence[JsonValue]) -> CaseStep:
    """Fills a step with what the earlier steps answered. Raises Unfilled."""
    return _filled(step, _EARLIER, lambda match: _answer(match, bodies))


def _filled(step: CaseStep, pattern: re.Pattern[str], look_up: LookUp) -> CaseStep:
    def text(template: str, escape: Callable[[str, str], str] = lambda value, _: value) -> str:
        def replacement(match: re.Match[str]) -> str:
            value = look_up(match)
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            return escape(shown, template[: match.start()])

        return pattern.sub(replacement, template)

    def data(value: Any) -> Any:
        """A placeholder that is a whole string keeps its value's type."""
        if isinstance(value, dict):
            return {text(key): data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [data(item) for item in value]
        if not isinstance(value, str):
            return value
        return look_up(whole) if (whole := pattern.fullmatch(value)) else text(value)

    expect = step.expect
    stdout = text(expect.stdout) if isinstance(expect.stdout, str) else data(expect.stdout)
    # Each value stays one piece of data, in a URL or in a shell command.
    call = text(step.call) if step.is_on_open_page else text(step.call, _for_shell if step.is_command else _for_url)
    return step.but(
        call=call,
        body=data(step.body),
        headers=step.headers and {name: text(value) for name, value in step.headers.items()},
        expect=expect.but(json_=data(expect.json_), stdout=stdout, text=expect.text and text(expect.text)),
    )


def _for_url(value: str, before: str) -> str:
    is_whole_target = len(before.split()) == 1 and before.endswith(" ")  # `GET {{step1.next}}`
    return value if is_whole_target else quote(value, safe="", errors="replace")


def _for_shell(value: str, before: str) -> str:
    """Steps out of any quotes that the placeholder stands in. Like `$(...)`, it drops final newlines."""
    value = value.rstrip("\n")
    if shlex.quote(value) == value:
        return value
    open_quote = re.sub(r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*|.""", r"\1", before)
    return open_quote + shlex.quote(value) + open_quote


def _answer(match: re.Match[str], bodies: Sequence[JsonValue]) -> JsonValue:
    step = int(match[1])
    if not 1 <= step <= len(bodies):
        raise Unfilled(f"{match[0]} can't be filled: step {step} does not come before this one")
    value = bodies[step - 1]
    for key in match[2].split(".")[1:]:
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            raise Unfilled(f"{match[0]} can't be filled: the answer to step {step} has no {key!r} there")
    return value
