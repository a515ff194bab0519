"""Finds the tests that a role or a person means by a name."""

import re
from collections.abc import Iterable, Mapping

from devloop.records.proof.reports import Outcome


def named(names: Iterable[str], tests: Mapping[str, Outcome]) -> list[str]:
    """Returns the tests that are meant by ids, by files, or by `path::name` as people and runners write it."""
    found = (test for name in names for test in ([name] if name in tests else _meant(name.strip(), tests)))
    return list(dict.fromkeys(found))


def _meant(name: str, tests: Mapping[str, Outcome]) -> list[str]:
    """Returns the tests of this name, with any parameters, or else those in the file or the group of this name."""
    if in_file := [test for test, outcome in tests.items() if outcome.file == name]:
        return in_file
    file, _, rest = name.partition("::")
    if label := re.fullmatch(r"AC(\d+)", rest):  # a criterion's id means the tests whose names hold it
        holds = re.compile(rf"(?:(?<![a-zA-Z])[aA][cC]|(?<![A-Z])A[cC])_?0*{label[1]}(?!\d)")
        return [test for test, outcome in tests.items() if outcome.file in (file, None) and holds.search(test)]
    whole, last = _dotted(name), _dotted(rest)
    word = max(re.findall(r"\w+", last if rest else whole), key=len, default=None)
    alike: dict[str, list[str]] = {"tests": [], "groups": []}
    for test in (test for test in tests if word and word in test):
        # A runner that reports no file, or none in its ids, leaves only the test's own name to go by.
        part = last if rest and "." in file and tests[test].file in (file, None) else whole
        if (dotted := _dotted(test)).endswith(part) or f"{part}[" in dotted:
            alike["tests"].append(test)
        elif f"{part}." in dotted:
            alike["groups"].append(test)
    return alike["tests"] or alike["groups"]


def _dotted(name: str) -> str:
    return "." + re.sub(r"(?:\.py)?::|/| > | ", ".", name)
