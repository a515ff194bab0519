"""Reads what test runners write: JUnit XML, TAP and `go test -json`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from devloop.records.proof.reports import FailureKind, Status


@dataclass
class Case:
    """Describes one test, in its runner's words."""

    id: str
    status: Status
    message: str = ""
    log: str = ""
    places: tuple[str, ...] = ()  # paths or dotted names that may tell its file, best first
    name: str = ""  # runners name a file that did not load as if it were a test
    hides_tests: bool = False
    failure: FailureKind | None = None  # where the format itself tells
    subtests_failed: int = 0  # where they are no cases of their own


@dataclass
class Cases:
    cases: list[Case] = field(default_factory=list)
    finished: bool = True  # false if the report shows that the runner stopped early


def read_cases(report: bytes) -> Cases | None:
    """Reads a report in any of the three formats. Returns None if it is in none of them."""
    text = report.decode("utf-8-sig", errors="replace").lstrip()
    if text.startswith("<"):
        return read_junit(report.lstrip())
    if re.search(r'^\{.*"Action":', text, re.MULTILINE):
        return _read_go(text)
    if re.search(r"^(TAP version \d|1\.\.\d|(not )?ok \d)", text, re.MULTILINE):
        return _read_tap(text)
    return None


_STATUSES: dict[str, Status] = {"failure": "failed", "error": "failed", "skipped": "skipped"}
_HIDES_TESTS = re.compile(r'collection (failure|skipped)$|Test suite failed to run|"(before|after) (all|each)" hook')


def read_junit(report: bytes) -> Cases | None:
    """Reads JUnit XML. Returns None if it is cut short.

    This is not junitparser, which passes over tests that are in no `testsuite`, where `node --test` puts them.
    """
    try:
        root = etree.fromstring(report, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        return None
    elements = list(root.iter("testcase"))
    named = [element for element in elements if element.get("name")]  # pytest names none that it was interrupted in
    return Cases([_junit_case(element) for element in named], finished=len(named) == len(elements))


def _junit_case(element: etree._Element) -> Case:
    group, name = element.get("classname", "").strip(), element.get("name", "").strip()
    title = name
    if group == "test":  # `node --test` calls every class this, and nests its suites instead
        suites = [suite.get("name", "") for suite in element.iterancestors("testsuite")]
        title = name if suites == ["pytest"] else " > ".join([*reversed(suites), name])
    places = tuple(filter(None, [element.get("file"), group or name]))
    case = Case("::".join(filter(None, [group, title])), "passed", places=places, name=name)
    marks = {str(mark.tag): mark for mark in element.iterchildren(*_STATUSES)}
    is_todo = "skipped" in marks and marks["skipped"].get("type") == "todo"  # it may fail, and the run still passes
    if tag := "skipped" if is_todo else next((tag for tag in _STATUSES if tag in marks), None):
        case.status, case.log = _STATUSES[tag], (marks[tag].text or "").strip()
        case.message = marks[tag].get("message") or case.log.partition("\n")[0]
        case.subtests_failed = len([*element.iterchildren("failure", "error")])
        case.hides_tests = any(_HIDES_TESTS.match(words) for words in (case.message, group, name))
    elif element.get("status") in ("notrun", "disabled", "skipped"):
        case.status = "skipped"
    return case


_NODE_FAILURE = re.compile(r"^test at .+\n✖ (.+) \([\d.]+ms\)\n((?:(?: .*)?\n)*)", re.MULTILINE)
_VITEST_ERRORS = re.compile(r"Vitest caught \d+ unhandled errors?.*", re.DOTALL)


def unreported_failures(cases: Sequence[Case], output: str) -> Iterator[Case]:
    """Yields the failures that a runner only prints. Beside a test that fails anyway, no exit code would show them."""
    if errors := _VITEST_ERRORS.search(output):
        yield Case("Unhandled errors", "failed", errors[0].partition("\n")[0], errors[0], hides_tests=True)
    # The JUnit of `node --test` has no result for a test with subtests, nor for a suite whose `after` hook fails.
    for name, log in _NODE_FAILURE.findall(output):
        if not any(case.name == name and case.status == "failed" for case in cases):
            group = re.compile(rf"test::(.+ > )?{re.escape(name)}(?= > )")
            if found := next(filter(None, (group.match(case.id) for case in cases)), None):
                yield Case(found[0], "failed", log.strip().partition("\n")[0], log.strip())


_TAP_POINT = re.compile(r"(not )?ok\b *(\d*)[ -]*(.*?)(?:(?<!\\)# *((?i:skip|todo)).*|# time=.*)?")
_TAP_ERROR = re.compile(r"^ *(?:error|message): (?:[|>]-?\n)? *(.+)", re.MULTILINE)


def _read_tap(text: str) -> Cases:
    """Reads TAP. tape reports single assertions under a comment that names the test, so those share its id."""
    cases: list[Case] = []
    subtests: dict[int, tuple[str, int]] = {}  # by indentation: the name, and how many cases came before it
    heading, planned, seen = "", None, 0
    for indent, line, detail in _tap_lines(text):
        if line.startswith("# Subtest: "):
            subtests[indent], heading = (line.removeprefix("# Subtest: "), len(cases)), ""
        elif line.startswith("# SKIP "):
            cases.append(Case(line.removeprefix("# SKIP "), "skipped"))
        elif line.startswith("# "):
            heading = line.removeprefix("# ")
        elif not indent and (plan := re.match(r"1\.\.(\d+)", line)):
            planned = (planned or 0) + int(plan[1])
        elif point := _TAP_POINT.fullmatch(line):
            seen += not indent
            inner = cases[subtests.pop(indent, ("", len(cases)))[1] :]
            name = heading or point[3].strip() or point[2]
            path = " > ".join([*(group for at, (group, _) in sorted(subtests.items()) if at < indent), name])
            status: Status = "skipped" if point[4] else "failed" if point[1] else "passed"
            if not inner or (status == "failed" and all(case.status != "failed" for case in inner)):
                message = error[1] if (error := _TAP_ERROR.search(detail)) else point[3].strip()
                hides = bool(inner or _HIDES_TESTS.search(name))
                cases.append(Case(path, status, message, f"{line}\n{detail}", name=name, hides_tests=hides))
    return Cases(cases, finished=planned == seen and not re.search(r"^Bail out!", text, re.MULTILINE))


def _tap_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Yields each line of the protocol with its indentation, and with the YAML block or other text that follows it."""
    entry = r"^( *)((?:not )?ok\b.*|# .*|1\.\.\d+.*)\n?"
    block = r"( +)---\n(?:.*\n)*?\4\.\.\.$"
    prose = r"(?:(?! *(?:(?:not )?ok\b|# |1\.\.\d)).*\n)*"
    for match in re.finditer(f"{entry}({block}|{prose})", text.replace("\r\n", "\n"), re.MULTILINE):
        yield len(match[1]), match[2].rstrip(), match[3]


_GO_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_AFTER_A_PANIC = "A test panicked, so the package's later tests did not run."


def _read_go(text: str) -> Cases:
    """Reads `go test -json`. A package that fails with no failing test, as when it does not compile, is a case."""
    output = defaultdict[tuple[str, str], list[str]](list)
    ends: dict[tuple[str, str], Status | None] = {}
    for event in _go_events(text):
        package = event.get("Package") or event.get("ImportPath", "")
        key = (package, event.get("Test", ""))
        output[key] += [*output.get((event.get("FailedBuild", ""), ""), []), event.get("Output", "")]
        if "Package" in event and ends.get(key) != "failed":
            ends[key] = _GO_STATUSES.get(event["Action"], ends.get(key))
    explained = {package for (package, test), status in ends.items() if test and status in ("failed", None)}
    panicked = {package for (package, _), lines in output.items() if any(line.startswith("panic: ") for line in lines)}
    cases = [
        _go_case(package, test, status, "".join(output[package, test]), panicked=package in panicked)
        for (package, test), status in ends.items()
        if test or (status == "failed" and package not in explained)
    ]
    for package in sorted(panicked & explained):
        cut = Case(f"{package} (tests after a panic)", "failed", _AFTER_A_PANIC, hides_tests=True, failure="error")
        cases.append(cut)
    return Cases(cases, finished=all(status for (_, test), status in ends.items() if not test))


def _go_events(text: str) -> Iterator[dict[str, Any]]:
    for line in text.split("\n"):
        if unbuilt := re.match(r"FAIL\s+(\S+) \[(build|setup) failed\]", line):  # before Go 1.24
            yield {"Action": "fail", "Package": unbuilt[1], "Output": line}
        elif line.startswith("{"):
            try:
                event = json.loads(line)
            except ValueError:
                continue
            if isinstance(event.get("Action"), str):
                yield {name: value for name, value in event.items() if isinstance(value, str)}


def _go_case(package: str, test: str, status: Status | None, log: str, *, panicked: bool) -> Case:
    said = (line.strip() for line in log.splitlines() if not re.match(r"\s*(===|---|#) ", line))
    case = Case("::".join(filter(None, [package, test])), status or "failed", next(said, ""), log, hides_tests=not test)
    if not test:
        case.failure = "missing_name" if re.search(r"undefined|has no field|unknown field", log) else "error"
    elif "panic: test timed out" in log:
        case.failure = "timeout"
    else:  # a panic's words go to only one of the tests that it ends
        complained = re.search(r"^ +\S+\.go:\d+: ", log, re.MULTILINE)
        case.failure = "error" if status is None or (panicked and not complained) else "assertion"
    return case
