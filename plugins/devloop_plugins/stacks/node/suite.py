"""Reads a suite without running it. `runtime/runner.mjs` finds the tests by the same two patterns."""

import re
from collections import Counter
from collections.abc import Iterator

from devloop.api import Rejected, Tree
from devloop_plugins.stacks.node import interpreter

_BLOCK_COMMENT = re.compile(r"(?ms)^[ \t]*/\*.*?\*/")
_TEST = re.compile(r"""(?m)^(?:await )?test\(\s*(["'`])(?P<name>.*?)\1(?P<comma>\s*,)?""")
_STRING_OR_COMMENT = re.compile(r"""(["'`])(?:\\.|(?!\1)[^\\\n])*\1|//.*""")
_RUNNER_CALL = re.compile(r"(?<![\w.$])(test|it|describe|suite|(before|after)(Each)?)(\.\w+)?\(")
_NEAR_MISS = re.compile(r"(^|/)test[_-][^/]*\.[cm]?[jt]s$|[._-](test|spec)\.[cm]?[jt]s$")


def list_tests(tests: Tree) -> list[str]:
    for path in sorted(tests):
        if path.endswith(".mjs") and (said := interpreter.syntax_error(tests[path])):
            line, error = re.search(r"\[stdin\]:(\d+)", said), re.search(r"(?m)^\w*Error: .*", said)
            raise Rejected(f"{path}, line {line[1] if line else 1}: {error[0] if error else 'it cannot be parsed'}")
    return names(tests)


def names(tests: Tree) -> list[str]:
    """Lists a suite's tests. Raises Rejected for a test that would be left out, or could not be run by itself."""
    for path in filter(_NEAR_MISS.search, tests):
        if is_test_file(path) and not re.fullmatch(r"(\w[\w.-]*/)*\w[\w.-]*", path):
            raise Rejected(f"node --test can't load a file named {path}. Use letters, digits and hyphens.")
        if not is_test_file(path) and _TEST.search(_text(tests[path])):
            raise Rejected(f"{path} would not be run. End its name in .test.mjs.")
    found = [f"{path}::{name}" for path in sorted(tests) if is_test_file(path) for name in _names(path, tests[path])]
    if repeated := [name for name, times in Counter(found).items() if times > 1]:
        raise Rejected(f"Defined more than once, so one would hide the other: {', '.join(repeated)}")
    return found


def is_test_file(path: str) -> bool:
    return path.endswith(".test.mjs")


def importers(tests: Tree, module: str) -> set[str]:
    """Finds the files that import a module."""
    imports = re.compile(rf"""\b(from|import)[\s(]*["'`]{module}["'`]""")
    return {path for path, source in tests.items() if path.endswith(".mjs") and imports.search(_text(source))}


def _names(path: str, source: bytes) -> Iterator[str]:
    text = _text(source)
    for match in _TEST.finditer(text):
        name = match["name"]
        if not (match["comma"] and name.isprintable() and re.fullmatch(r"(?!.*(\\|\$\{))\S(.*\S)?", name)):
            rule = "one plain string, with no backslash, no ${…} and no space at its ends, and a function must follow"
            raise Rejected(f"{path}: the name of the test {name!r} must be {rule}.")
        yield name
    if call := _RUNNER_CALL.search(_STRING_OR_COMMENT.sub("", _TEST.sub("", text))):
        raise Rejected(
            f'{path} calls `{call[0]}…)` in a way that can\'t be listed. Write each test as `test("name", …)` at the '
            "start of a line: no describe, hook or skip, and loops inside a test. Each has a process of its own."
        )


def _text(source: bytes) -> str:
    return _BLOCK_COMMENT.sub("", source.decode(errors="replace"))
