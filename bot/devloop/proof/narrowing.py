"""Keeps a run of pytest to some test functions, and tells which of those an edit has changed. Nothing here does I/O."""

import ast
import os
import shlex
import warnings
from collections.abc import Collection, Iterable, Sequence

from devloop.records.proof.reports import Report

MAX_OPTION = 60_000  # Linux takes 128 KiB in one variable
_GROUP = 50  # pytest nests its `or`, and Python compiles only so deep


def function_of(test: str) -> str:
    """Returns the name of the function in one of pytest's ids."""
    return test.partition("[")[0].rpartition("::")[2]


def names_of(tests: Iterable[str], report: Report) -> tuple[str, ...]:
    """Returns the functions to run for these tests of a report, or none (which means all) if pytest can't be told."""
    files = {test: report.tests[test].file or "" if test in report.tests else "" for test in tests}
    can_be_named = all(file.endswith(".py") and function_of(test).isidentifier() for test, file in files.items())
    return tuple(sorted(set(map(function_of, files)))) if can_be_named and is_of_pytest(report) else ()


def tests_in(files: Collection[str | None], *reports: Report) -> set[str]:
    """Returns the ids of the single tests that these reports have in these files."""
    outcomes = (each for report in reports for each in report.tests.items())
    return {test for test, outcome in outcomes if outcome.scope == "test" and outcome.file in files}


def is_of_pytest(report: Report) -> bool:
    return any("pytest" in root.command for root in report.roots)


def keyword_option(names: Sequence[str]) -> str:
    """Returns the option that keeps pytest to these functions, and to any others whose names hold theirs."""
    groups = (f"({' or '.join(names[start : start + _GROUP])})" for start in range(0, len(names), _GROUP))
    return shlex.join(["-k", " or ".join(groups)]) if names else ""


def changed_functions(
    texts: Iterable[tuple[str, str]], tests: Iterable[str] = (), *, may_import: bool = False
) -> set[str] | None:
    """Returns the test functions that were added, edited or removed, given the old and new text of Python files.

    It returns None if anything else differs, such as an import, a fixture or a test that another one calls. With
    `may_import`, imports of names that the old text lacks make no difference. `tests` are ids in the old text. One that
    is not named after a function there, such as a generated test, also gives None, since any edit may be its own.
    """
    changed, used, defined = set(), set(), set()
    for pair in texts:
        try:
            old, new = map(_parsed, pair)
        except (SyntaxError, ValueError, RecursionError):
            return None
        if may_import:
            _drop_imports(new, but_of={_word(node) for node in ast.walk(old)} | {"*"})
        used |= {_word(node) for node in ast.walk(new)}
        used |= {node.name for node in ast.walk(new) if isinstance(node, ast.alias)}
        defined |= {node.name for node in ast.walk(old) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
        old_tests, new_tests = _take_tests(old), _take_tests(new)
        if not all(pair) or ast.dump(old) != ast.dump(new):
            return None
        names = {*old_tests, *new_tests}
        changed |= {name.rpartition(".")[2] for name in names if old_tests.get(name) != new_tests.get(name)}
    return None if changed & used or not defined.issuperset(map(function_of, tests)) else changed


def _parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # such as of an invalid escape, which is the repository's matter
        return ast.parse(os.fsencode(text))


def _word(node: ast.AST) -> str:
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _drop_imports(module: ast.Module, *, but_of: Collection[str]) -> None:
    for node in list(module.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if _word(alias) in but_of]
            if not node.names:
                module.body.remove(node)


def _take_tests(parent: ast.Module | ast.ClassDef, prefix: str = "") -> dict[str, list[str]]:
    """Takes the test functions out of a module or a class, and returns their definitions by their dotted names."""
    tests: dict[str, list[str]] = {}
    for node in list(parent.body):
        found = {}
        if isinstance(node, ast.ClassDef):
            found = _take_tests(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _is_test(node):
            found = {prefix + node.name: [ast.dump(node)]}
            parent.body.remove(node)
        for name, definitions in found.items():
            tests.setdefault(name, []).extend(definitions)
    return tests


def _is_test(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Tells a test from a fixture or a helper. Any decorator but a mark may make it one of those."""
    is_only_marked = all(ast.unparse(each).startswith("pytest.mark.") for each in function.decorator_list)
    return function.name.startswith("test") and is_only_marked
