"""Writes each test's outcome as soon as it is known, and `finished` only once all have run."""

import json
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from ..test import name_of

_MAX_VALUE = 1000


class Reporter:
    def __init__(self, service_log: Callable[[], str], out: Path) -> None:
        self._service_log = service_log
        self._out = out
        self._compared: dict[str, object] = {}
        self._phases: list[pytest.TestReport] = []

    # These two run in the test's own process; what they find travels on the report.

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        if op in ("in", "not in") and (isinstance(right, str | bytes | dict) or not right):
            verb = "holds" if op == "in" else "lacks"
            self._compared = {"expected": _plain(f"{verb} {left!r}"), "got": _plain(right)}
        else:
            self._compared = {"expected": _plain(right if op in ("==", "is") else f"{op} {right!r}")}
            self._compared["got"] = _plain(left)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and call.excinfo:
            log = self._service_log()
            compared = self._compared if call.excinfo.errisinstance(AssertionError) else {}
            vars(report).update(compared=compared, service_log="" if log in report.longreprtext else log)
        return report

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            result = "error" if report.failed else "skipped"
            self._write(test=report.nodeid, result=result, stack=_ends(report.longreprtext, 3000))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._phases.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        phases, self._phases = self._phases, []
        if bad := next((phase for phase in phases if not phase.passed), None):
            result = "skipped" if bad.skipped else "failed" if bad.when == "call" else "error"
            self._write(test=name_of(nodeid), result=result, stack=_stack(bad), **getattr(bad, "compared", {}))
        elif any(phase.when == "call" for phase in phases):
            self._write(test=name_of(nodeid), result="passed")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        result = yield
        (self._out / "finished").touch()
        return result

    def _write(self, **outcome: object) -> None:
        with (self._out / "outcomes").open("a", encoding="utf-8", errors="replace") as file:
            print(json.dumps(outcome, ensure_ascii=False), file=file)


def _stack(report: pytest.TestReport) -> str:
    sections = {
        "Case: ": "".join(report.nodeid.partition("[")[1:])[:200],
        "": _ends(report.longreprtext, 2500),
        "The test's calls and output:\n": (report.capstdout + report.capstderr)[-1200:],
        "The service printed:\n": getattr(report, "service_log", "")[-2000:],
    }
    return "\n".join(title + text.strip() for title, text in sections.items() if text.strip())


def _ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 3]}\n[...]\n{text[-limit * 2 // 3 :]}"


def _plain(value: object) -> Any:
    """The value as short JSON, or else as text."""
    try:
        text = json.dumps(value, allow_nan=False, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return _ends(repr(value), _MAX_VALUE)
    return json.loads(text) if len(text) <= _MAX_VALUE else _ends(text, _MAX_VALUE)
