"""Words what `devloop check` prints."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from devloop.records.proof.reports import Baseline, Counts
from devloop.records.proof.verdict import Finding, Verdict
from devloop.records.text import one_line, trimmed

_MAX_NAMED = 10
_MAX_LOGS = 3
_SOURCES = {"written": "as written in .github/devloop.yml", "rules": "found by rules", "model": "found by a model"}
_LISTS = {
    "proven": "Proven. These fail without the change, and pass with it",
    "unproven": "Not proven. These did not run on the old code, nor fail when the new code was spoiled",
    "guards": "New, and passing with or without the change",
    "flaky": "Flaky, and set aside",
    "already_failing": "Failing in the baseline too",
    "already_skipped": "Skipped in the baseline too",
    "failing_checks": "Checks that fail in the baseline too",
    "uncovered": "Changed files that belong to tests which were not run",
    "edited_tests": "Old test files that were edited or removed. Read these edits",
    "changed_settings": "Manifests and runner settings that were changed. Read these edits",
}


@dataclass
class Checked:
    """Holds what has been found so far."""

    head: str = ""
    notes: list[str] = field(default_factory=list)
    error: str | None = None  # why there is no baseline
    baseline: Baseline | None = None
    verdict: Verdict | None = None


def as_json(checked: Checked) -> dict[str, Any]:
    """Returns the result for programs. What could not be had is null."""
    baseline = checked.baseline
    return {
        "recipe": baseline and baseline.recipe.model_dump(),
        "baseline": baseline and {**dict(baseline.report.counts), "commit": baseline.commit, **_failing(baseline)},
        "verdict": checked.verdict and {**checked.verdict.model_dump(), "is_proven": checked.verdict.is_proven},
        "head": checked.head,
        "notes": _notes(checked),
        "error": checked.error,
    }


def as_text(checked: Checked) -> str:
    """Returns the result for people, with the verdict last."""
    parts = list(_baseline(checked.baseline, in_full=not checked.verdict)) if checked.baseline else []
    parts += _details(checked.verdict) if checked.verdict else []
    parts += [f"Note: {note}" for note in _notes(checked)]
    parts += [_headline(checked.verdict, checked.head)] if checked.verdict else []
    return "\n\n".join(filter(None, [*parts, checked.error]))


def _failing(baseline: Baseline) -> dict[str, list[str]]:
    checks = [command for command, result in baseline.report.checks.items() if result.exit_code]
    return {"failing": baseline.report.having("failed"), "failing_checks": checks}


def _notes(checked: Checked) -> list[str]:
    tests = checked.baseline.report.tests if checked.baseline else {}
    commands = (test for test, outcome in tests.items() if outcome.scope == "command")
    advice = "so its exit code alone decides. To have each test judged, make it write a report to $JUNIT_XML."
    omitted = checked.baseline.recipe.omitted if checked.baseline else []
    return [*checked.notes, *map(str, omitted), *(f"`{command}` writes no report, {advice}" for command in commands)]


def _baseline(baseline: Baseline, *, in_full: bool) -> Iterator[str]:
    yield f"The recipe, {_SOURCES[baseline.recipe.source]}:\n{textwrap.indent(baseline.recipe.to_yaml().strip(), '  ')}"
    yield f"The baseline at {baseline.commit[:7]}: {_counts(baseline.report.counts)}."
    if in_full:
        failing = _failing(baseline)
        yield _listed("Failing", [f"{test}: {baseline.report.tests[test].message}" for test in failing["failing"]])
        yield _listed("Checks that fail", failing["failing_checks"])


def _details(verdict: Verdict) -> Iterator[str]:
    for name, title in _LISTS.items():
        yield _listed(title, getattr(verdict, name), verdict.left_out.get(name, 0))
    for index, finding in enumerate(verdict.findings[:_MAX_NAMED]):
        yield _finding(finding, with_log=index < _MAX_LOGS)
    if (more := len(verdict.findings) + verdict.left_out.get("findings", 0) - _MAX_NAMED) > 0:
        yield f"{more:,} more are red."


def _finding(finding: Finding, *, with_log: bool) -> str:
    log = textwrap.indent(trimmed(finding.log.strip(), 1500), "  | ", lambda _: True) if with_log else ""
    return f"Red: {one_line(finding.subject, 200)}\n  {finding.cause}\n{log}".rstrip()


def _headline(verdict: Verdict, head: str) -> str:
    word = "Red" if not verdict.green else "Green and proven" if verdict.is_proven else "Green, but not proven"
    return f"{word} at {head[:7]}: {_counts(verdict.after)}."


def _counts(counts: Counts) -> str:
    if counts == Counts():
        return "no test was reported"
    return f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.skipped:,} skipped"


def _listed(title: str, items: Sequence[str], left_out: int = 0) -> str:
    more = len(items) + left_out - _MAX_NAMED
    lines = [*(one_line(item, 200) for item in items[:_MAX_NAMED]), *([f"and {more:,} more"] if more > 0 else [])]
    return "\n  ".join([f"{title}:", *lines]) if items else ""
