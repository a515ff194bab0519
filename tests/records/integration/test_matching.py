import pytest

from devloop.records.integration.cases import Observed
from devloop.records.integration.matching import TYPES, mismatch, step_mismatch


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        ({"a": {"b": 1}}, {"a": {"b": 1.0, "c": 2}, "d": 3}),
        ([{"a": None}, "x"], [{"a": None, "b": 1}, "x"]),
        ({}, {"a": 1}),
        ({"$pattern": r"\d{4}"}, "in 2024"),
        ({"$length": 2}, "日本"),
        ({"$contains": {"id": 2}}, [{"id": 1}, {"id": 2, "x": 0}]),
        ({"$contains": "not found"}, "book not found"),
        ({"$unordered": [{"$type": "integer"}, 1]}, [1, 2]),
        ({"password": {"$absent": True}, "id": {"$absent": False}}, {"id": None}),
        ({"$type": "array", "$length": 1, "$contains": "a"}, ["a"]),
        ({"$length": 1, "a": 1}, {"a": 1}),
        ({"$schema": "x"}, {"$schema": "x"}),
    ],
)
def test_what_matches(expected, got):
    assert mismatch(expected, got) is None


@pytest.mark.parametrize(
    ("expected", "got", "message"),
    [
        ({"a": [{"b": 1}]}, {"a": [{"b": "1"}]}, '$.a[0].b: expected 1, got "1"'),
        (True, 1, "$: expected true, got 1"),
        ([0], [False], "$[0]: expected 0, got false"),
        ({"a": None}, {"b": 1}, '$.a: expected null, but it is missing; the fields are ["b"]'),
        ([1], [1, 2], "$: expected a list of 1, got a list of 2: [1, 2]"),
        ({}, [], "$: expected an object, got []"),
        ({"a": {"$absent": True}}, "text", '$: expected an object, got "text"'),
        ({"a": {"$absent": True}}, {"a": None}, "$.a: expected it to be absent, got null"),
        ({"$pattern": "^1$"}, 1, '$: expected text that matches "^1$", got 1'),
        ({"$type": "array", "$length": 2}, [1], "$: expected length 2, not 1, got [1]"),
        ({"$length": 0}, None, "$: expected length 0, got null"),
        ({"$contains": 1}, "1", '$: expected it to contain 1, got "1"'),
        ({"$unordered": [1, 1]}, [1, 2], "$: expected an element of its own for 1, got [1, 2]"),
        ({"$unordered": [1]}, [1, 2], "$: expected a list of 1, got [1, 2]"),
        ({"$unordered": 1}, [1], "$: $unordered takes a list, not 1"),
    ],
)
def test_a_mismatch_says_where_and_how(expected, got, message):
    assert mismatch(expected, got) == message


@pytest.mark.parametrize(
    ("got", "types"),
    [
        ("1", "string"),
        (1, "number integer"),
        (1.5, "number"),
        (True, "boolean"),
        ([], "array"),
        ({}, "object"),
        (None, "null"),
    ],
)
def test_each_value_has_only_its_own_types(got, types):
    assert [name for name in TYPES if mismatch({"$type": name}, got) is None] == types.split()


def test_a_careless_pattern_ends_and_a_long_value_is_cut_short():
    assert 0 < len(mismatch({"$pattern": "^(a+)+$"}, "a" * 10_000 + "b")) < 300


def test_a_reply_that_is_not_valid_unicode_gives_a_message_that_can_be_stored():
    assert mismatch({"$pattern": "b"}, "a\ud800").encode().startswith(b"$: expected text")


@pytest.mark.parametrize(
    ("call", "expect", "seen", "message"),
    [
        ("GET /", {"status": 200}, {"status": 200, "body": "anything"}, None),
        ("GET /", {"status": 200}, {"status": 200, "error": "cut off"}, "cut off"),
        ("GET /", {"status": 200}, {}, "nothing came back"),
        ("GET /", {"status": 200}, {"status": 500}, "status: expected 200, got 500"),
        ("GET /", {"status": 200, "json": []}, {"status": 200, "body": "[]"}, 'json: expected [], got "[]"'),
        ("GET /", {"status": 200, "json": {"a": 1}}, {"status": 200, "body": {"a": 2}}, "json.a: expected 1, got 2"),
        ("$ x", {"status": 0}, {"status": 2}, "exit code: expected 0, got 2"),
        ("$ x", {"status": 0, "stdout": "3"}, {"status": 0, "body": "3\n"}, None),
        ("$ x", {"status": 0, "stdout": {"$pattern": "^3$"}}, {"status": 0, "body": "3\n"}, None),
        ("$ x", {"status": 0, "stdout": {"$contains": "3\n"}}, {"status": 0, "body": "3\n"}, None),
        ("$ x", {"status": 0, "stdout": ""}, {"status": 0, "body": "3\n"}, 'stdout: expected "", got "3"'),
        ("$ x", {"status": 0, "json": {"a": 1}}, {"status": 0, "body": '{"a": 1}\n'}, None),
        ("$ x", {"status": 0, "json": {"a": 1}}, {"status": 0, "body": "no"}, 'json: expected an object, got "no"'),
    ],
)
def test_a_step_is_judged_by_its_error_status_and_output(call, expect, seen, message):
    assert step_mismatch(Observed(call=call, expect=expect, **seen)) == message
