"""What a read of old data is held to."""

import pytest

from devloop.api import Observed
from devloop.records.integration.cases import Reread
from devloop.records.integration.upgrades import difference

A, B = {"id": 1, "title": "a"}, {"id": 2, "title": "b"}


def read(empty, first, second, after, call="GET /notes"):
    """An answer is a body, or a status and a body."""
    pairs = [
        each if isinstance(each, tuple) else (0 if call[0] == "$" else 200, each)
        for each in (empty, first, second, after)
    ]
    empty, first, second, after = (Observed(call=call, expect={"status": 0}, status=s, body=b) for s, b in pairs)
    return Reread(case="a", step=1, on_empty_data=empty, before=(first, second), after=after)


@pytest.mark.parametrize(
    "reread",
    [
        pytest.param(read([], [A, B], [A, B], [B | {"done": False}, A]), id="an added field, and another order"),
        pytest.param(read([], [A | {"age": 1}], [A | {"age": 2}], [A | {"age": 3}]), id="a value that is not steady"),
        pytest.param(
            read(*[{"version": 1, "n": n} for n in (0, 2, 2)], {"version": 2, "n": 2}), id="not from the data"
        ),
        pytest.param(read((404, {}), (404, {}), (404, {}), (200, A)), id="it read nothing"),
        pytest.param(read((404, {}), A, (410, {}), (410, {})), id="a status that is not steady"),
        pytest.param(
            read("<h1>Notes</h1>", *["<h1>Notes</h1><li>milk</li>"] * 2, "<b>Mine</b><p>milk</p>"), id="a new look"
        ),
        pytest.param(read("", "1 milk\n", "1 milk\n", "1 [open] milk\n", "$ ./run"), id="a new column"),
        pytest.param(read(*["usage: add"] * 3, "Use it so", "$ ./run"), id="other help"),
        pytest.param(read("[]", '[{"a": 1}]', '[{"a": 1}]', '[{"b": 2, "a": 1}]', "$ ./run"), id="printed JSON"),
    ],
)
def test_these_are_no_difference(reread):
    assert difference(reread) is None


@pytest.mark.parametrize(
    ("reread", "words"),
    [
        (read([], [A], [A], []), "expected a list of 1"),
        (read([], [A], [A], [A, A]), "expected a list of 1"),
        (read([], [A], [A], [{"id": 1, "title": None}]), "an element of its own"),
        (read((404, A), A, A, {"id": 1}), '$.title: expected "a", but it is missing'),
        (read({"n": 0}, {"n": 2}, {"n": 2}, {"n": 0}), "$.n: expected 2, got 0"),
        (read((404, {}), A, A, (404, {})), "it gave status 200, and now 404"),
        (read([], [], [], (500, "")), "it gave status 200, and now 500"),
        (read("None", "牛乳 eggs", "牛乳 eggs", "eggs", "$ ./run"), "it no longer gives 牛乳"),
        (read("", "ok", "ok", (1, ""), "$ ./run"), "it gave exit code 0, and now 1"),
    ],
)
def test_what_was_lost_is_named(reread, words):
    assert words in difference(reread)
