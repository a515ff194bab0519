"""Tells from a runner's words how a test failed, and which test hung."""

import re
from collections.abc import Callable, Iterable
from posixpath import basename

from devloop.records.proof.reports import FailureKind, Outcome

_TIMEOUT = re.compile(r"Failed: Timeout|[Tt]est timed out|Exceeded timeout of|Timeout of \d+ms exceeded")
_ASSERTION = re.compile(
    r"^(E +)?(assert[ .(]|Failed: )|AssertionError|ERR_ASSERTION|\bexpect\(.*\)\.|^ *operator: (?!error)", re.MULTILINE
)
_WRONG_EXAMPLE = re.compile(r"^(Expected(:| nothing)$|Differences \().*DocTestFailure\Z", re.MULTILINE | re.DOTALL)
# A page's test that waits in vain for an element has asserted that it is there.
_NO_ELEMENT = re.compile(
    r"(?i:locator|page)\.(?!goto)\w+: (Test t|T)imeout |TestingLibraryElementError|Unable to find (an|a label)"
)
# Raised where a name is used. In a test that shows only that the name is missing; in the code it is a real fault.
_UNKNOWN_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|NameError"
    r"|(?<!'NoneType' object )has no attribute"
    r"|is not (a function|a constructor|defined)|Cannot find (module|package)|Cannot read propert.* of undefined"
)
# These show a missing name or parameter wherever they are raised, as in a decorator or a mocking library.
_MISSING = re.compile(
    r"unexpected keyword argument|takes (no|(from \d+ to )?\d+ positional) arguments?|does not have the attribute"
    r"|fixture '.*' not found|= (hasattr|callable)\(|provide an export named|Failed to (resolve import|load url)"
    r"|error.{0,12} TS2(304|305|307|339|551|554|724)|async def functions are not natively supported"
)
_NOT_INSTALLED = re.compile(
    r"ImportError|ModuleNotFoundError|No module named|Cannot find (module|package)|fixture '.*' not found"
    r"|Failed to (resolve import|load url)|TS2307"
)
_LOOKS_UP_NAMES = re.compile(r"\b(in|def) __getattr__\b")  # as an enum or a lazy module does
_AIDS_TESTS = re.compile(r"(^|[/_.-])(test(s|ing|case|-?utils?)?|spec|e2e|assert[a-z]*)[/_.-][^/]*$")
_PYTEST_FRAME = re.compile(r"^(\S+\.py):\d+: ", re.MULTILINE)
_PYTHON_FRAME = re.compile(r'^ *File "(.+)", line \d+', re.MULTILINE)
_LIBRARY = re.compile(r"/(lib/python[\d.]+|node_modules)/")
_ABSENT_FILE = re.compile(r"(?i)no such file or directory[:,] (?:\w+ )?'([^']+)'")
_TRACEBACK = "Traceback (most recent call last):"
_WHOLE_FRAME = re.compile(r'^  File ".+", line \d+.*\n(?:    .*\n)*', re.MULTILINE)
_JAVASCRIPT_FRAME = re.compile(r"([^\s()']+\.[cm]?[jt]sx?):\d+:\d+")


def failure_kind(message: str, log: str, is_code: Callable[[str], bool]) -> FailureKind:
    """Tells how a test failed. `is_code` says whether a path in a traceback is the repository's, and no test."""
    # pytest quotes the test's source and earlier exceptions, in which any words can stand.
    marked = re.findall(r"(?:^E .*\n?)+", log, re.MULTILINE)
    if log.startswith(_TRACEBACK):  # Python's own form, in which the last exception follows the last frame
        raised = _WHOLE_FRAME.split(log)[-1]
    else:
        raised = marked[-1] if marked else "" if _PYTEST_FRAME.search(log) else log
    said, origin = f"{message}\n{raised}", frames(log)[-1:]
    if _WRONG_EXAMPLE.search(log):
        return "assertion"
    if _TIMEOUT.search(message):
        return "timeout"
    if _MISSING.search(said) or ("AttributeError: " in message and _LOOKS_UP_NAMES.search(log)):
        return "missing_name"
    if _ASSERTION.search(said) or _NO_ELEMENT.search(said):
        # Neither a fixture's assertion nor the code's is the test's own.
        in_code = any(is_code(path) and not _AIDS_TESTS.search(path) for path in origin)
        is_codes = in_code and re.search(r"^(E +)?(assert |AssertionError)|ERR_ASSERTION", raised, re.MULTILINE)
        return "error" if is_codes or message.startswith(("failed on setup", "failed on teardown")) else "assertion"
    if _UNKNOWN_NAME.search(said):
        return "error" if any(map(is_code, origin)) else "missing_name"
    return "error"


def frames(log: str) -> list[str]:
    """Returns the paths in a traceback, the innermost last."""
    python = _PYTEST_FRAME.findall(log) or _PYTHON_FRAME.findall(log)
    return python or _JAVASCRIPT_FRAME.findall(log.rpartition(" stack: ")[2])[::-1]


def lacks_a_file(outcome: Outcome, files: Iterable[str], tests: Iterable[str]) -> bool:
    """Tells whether one of these test files, and not the code that it calls, failed to open one of those files."""
    if not (absent := _ABSENT_FILE.search(outcome.message)):
        return False
    opener = [path for path in frames(outcome.log) if not _LIBRARY.search(path)][-1:]
    is_the_tests = any(basename(path) == basename(test) for test in tests for path in opener)
    return is_the_tests and basename(absent[1]) in map(basename, files)


def without_runner(log: str) -> str:
    """Takes pytest's own frames out of a traceback in Python's form."""
    return _WHOLE_FRAME.sub(lambda frame: "" if re.search(r"/(_pytest|pluggy)/", frame[0]) else frame[0], log)


_RUNNING = (
    re.compile(r'File "(?:.*/)?(.+)", line \d+ in (test\w*)'),  # a dump of Python's threads
    re.compile(r"^(\S+\.py(?:::\S+)?) [.FEsxX]*\s*\Z", re.MULTILINE),  # pytest's unfinished line of progress
    re.compile(r"^ *# (?:Subtest: )?(.+)\n(?: *(?:not )?ok .*\n)*\Z", re.MULTILINE),  # TAP
)


def hung_test(output: str) -> str | None:
    """Names the test, or else the file, that a runner was in when it was stopped, if its output tells."""
    found = (match for pattern in _RUNNING if (match := pattern.search(output[-20_000:])))
    return next(("::".join(match.groups()) for match in found), None)


def may_lack_a_package(outcome: Outcome) -> bool:
    """Says whether another install might cure a failure. Each that is tried costs a run of the whole suite."""
    if outcome.failure and outcome.scope == "file":
        return True
    return outcome.failure == "missing_name" and bool(_NOT_INSTALLED.search(f"{outcome.message}\n{outcome.log}"))
