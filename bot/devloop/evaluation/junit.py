"""Reading a JUnit report. Only a test that is reported as passed has passed."""

from collections.abc import Mapping, Sequence

from lxml import etree

from devloop.records.text import one_line

Outcomes = Mapping[str, str | None]  # by test: why it did not pass, or None if it did

_NOT_PASSED = {"failure": "failed", "error": "failed", "skipped": "skipped"}


def outcomes_in(report: bytes) -> Outcomes:
    """Nothing, if the report is missing or was cut short."""
    try:
        root = etree.fromstring(report, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        return {}
    outcomes: dict[str, str | None] = {}
    for case in root.iter("testcase"):
        if case.get("name"):  # pytest gives none to a test that it was interrupted in
            name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
            outcomes[name] = outcomes.get(name) or _cause(case)
    return outcomes


def judged(tests: Sequence[str], outcomes: Outcomes) -> tuple[list[str], dict[str, str]]:
    """Those that passed, and the others with their causes. A test that is not among `tests` earns nothing."""
    failed = {test: cause for test in tests if (cause := outcomes.get(test, "never ran"))}
    return [test for test in tests if test not in failed], failed


def _cause(case: etree._Element) -> str | None:
    if (mark := next(case.iterchildren(*_NOT_PASSED), None)) is not None:
        said = one_line(mark.get("message") or mark.text or "", 300)
        return f"{_NOT_PASSED[str(mark.tag)]}: {said}".removesuffix(": ")
    return "skipped" if case.get("status") in ("notrun", "disabled", "skipped") else None
