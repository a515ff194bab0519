"""Checks a Bug-triager's diagnosis against the files that it quotes."""

import posixpath
from collections.abc import Collection, Mapping

from devloop.records.roles.triage import Diagnosis
from devloop.records.text import quotes


def diagnosis_problems(
    diagnosis: Diagnosis, files: Mapping[str, str], units: Collection[str], *, may_be_flake: bool = True
) -> list[str]:
    problems = [problem for line in diagnosis.evidence if (problem := _evidence_problem(line, files))]
    if unknown := set(diagnosis.affected_units) - set(units):
        problems.append(f"There are no such units: {', '.join(sorted(unknown))}.")
    if diagnosis.category == "impl_bug" and not diagnosis.affected_units:
        problems.append("An impl_bug needs the units whose code is wrong in `affected_units`.")
    if diagnosis.category == "infra_flake" and not may_be_flake:
        problems.append("It was called a flake before, and failed again when it was rerun. Find another cause.")
    return problems


def with_right_path(line: str, files: Mapping[str, str], shown: Collection[str]) -> str:
    """Corrects the path of a piece of evidence, if its words are in only one of the files that were shown.

    Where several hold them, as code and its output do, it is the only one of the type that the wrong path has.
    """
    path, _, words = line.partition(": ")
    if not _evidence_problem(line, files):
        return line
    found = [other for other in shown if quotes(files[other], words)]
    alike = [other for other in found if posixpath.splitext(other)[1] == posixpath.splitext(path)[1]]
    return next((f"{only[0]}: {words}" for only in (found, alike) if len(only) == 1), line)


def _evidence_problem(line: str, files: Mapping[str, str]) -> str | None:
    path, _, words = line.partition(": ")
    if path not in files:
        return f"Evidence must be 'PATH: exact words', with the path of a file that you have seen: {line!r}"
    return None if quotes(files[path], words) else f"These words are not in {path}: {words!r}"
