"""Reads a suite without running it."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from devloop.api import Rejected, Tree


def list_tests(tests: Tree) -> list[str]:
    modules = _parse(tests)
    files = [path for path in modules if is_test_file(path)]
    _refuse_repeats(PurePosixPath(path).name for path in files)
    names = [name for path in files for name in _tests(path, modules[path].body)]
    _refuse_repeats(names)
    return names


def is_test_file(path: str) -> bool:
    return PurePosixPath(path).match("test_*.py") or path.endswith("_test.py")


def importers(tests: Tree, module: str) -> set[str]:
    """Finds the files that import a module, or anything in it."""
    return {path for path, tree in _parse(tests).items() if module in _imports(tree)}


def _parse(tests: Tree) -> dict[str, ast.Module]:
    return {path: _parse_file(path, tests[path]) for path in sorted(tests) if path.endswith(".py")}


def _parse_file(path: str, source: bytes) -> ast.Module:
    if is_test_file(path) and (set(path) & set("[]:") or "." in PurePosixPath(path).stem):
        raise Rejected(f"pytest can't load a file named {path}. Use letters, digits and underscores.")
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, path, "exec", dont_inherit=True)  # finds what parsing alone lets through
            return ast.parse(source, path)
    except SyntaxError as error:
        raise Rejected(f"{path}, line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Rejected(f"{path} can't be read as Python: {error}") from None


def _tests(parent: str, body: Sequence[ast.stmt]) -> Iterator[str]:
    _refuse_repeats(f"{parent}::{node.name}" for node in body if isinstance(node, ast.ClassDef) and _holds_tests(node))
    for node in body:
        if isinstance(node, ast.ClassDef) and _holds_tests(node):
            yield from _tests(f"{parent}::{node.name}", node.body)
        elif isinstance(node, ast.FunctionDef) and _is_test(node):
            yield f"{parent}::{node.name}"
        elif isinstance(node, ast.AsyncFunctionDef) and _is_test(node):
            raise Rejected(f"{parent}::{node.name} is async. Make it a plain function that calls asyncio.run().")


def _holds_tests(node: ast.ClassDef) -> bool:
    if any(ast.unparse(base).endswith("TestCase") for base in node.bases):
        return True
    return node.name.startswith("Test") and not any(getattr(each, "name", "") == "__init__" for each in node.body)


def _is_test(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    decorators = [ast.unparse(getattr(each, "func", each)) for each in node.decorator_list]
    return node.name.startswith("test") and not any(name.endswith("fixture") for name in decorators)


def _refuse_repeats(names: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise Rejected(f"Defined more than once, so one would hide the other: {', '.join(repeated)}")


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]
