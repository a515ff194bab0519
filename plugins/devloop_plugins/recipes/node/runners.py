"""Turns a script's call of a test runner into a command that writes a report and keeps to `$TEST_FILES`."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from devloop_plugins.recipes.node.package import Package
from devloop_plugins.recipes.node.scripts import Step, unquoted

JEST = "devloop-jest"
PLAYWRIGHT = "PLAYWRIGHT_JUNIT_OUTPUT_FILE=$JUNIT_XML playwright test"

_TAPE_GUARD = "-r $TOOLS/bin/tape-guard.cjs"
_TAP = "| tee $JUNIT_XML"
# Before Node 24 this limits each file, so it is generous. It is still less than any limit on a whole run.
_NODE_LIMIT_MS = 100_000
_TAP_LIBRARIES = {"tap", "blue-tape", "tape-promise", "brittle"}


@dataclass(frozen=True)
class Runner:
    """Holds a test command, and what it needs in `$TOOLS`."""

    command: str
    tools: tuple[str, ...] = ()


def runner_for(step: Step, package: Package, node: Sequence[int]) -> Runner | None:
    """Returns the command that stands in for a step, or None if it starts no runner whose report can be read."""
    program, *words = step.before_pipes().words or ("",)
    variables = step.variables
    if program == "node" and (started := _started_by_node(words)):
        options, program, words = started
        variables += (f"NODE_OPTIONS={shlex.quote(' '.join(map(unquoted, options)))}",) if options else ()
    if program == "borp" and not any(re.search(r"\.test\.[cm]?ts$", path) for path in package.test_files):
        # It wraps `node --test`, and adds coverage and a build of TypeScript.
        paths = _split(words, switches="C|coverage|check-coverage|expose-gc|only|T", dropped="")[1]
        program, words = "node", [*(word for word in words if word == "--expose-gc"), "--test", *paths]
    if program in ("node", "tsx", "ts-node"):
        command = _node(program, words, package, node)
    else:
        command = _RUNNERS[program](words, package) if program in _RUNNERS else None
    tools = ("jest-junit@16",) if program == "jest" else ()
    return Runner(" ".join(filter(None, [*variables, *command])), tools) if command else None


def usual_step(package: Package) -> Step | None:
    """Guesses the test command of a package that has no script for it."""
    if "node:test" in package.imports_of_tests:
        return Step(("node", "--test"))
    return next((Step((name,)) for name in ("vitest", "jest", "mocha", "ava") if name in package.dependencies), None)


def _started_by_node(words: Sequence[str]) -> tuple[Sequence[str], str, list[str]] | None:
    """Splits `node OPTIONS node_modules/.bin/jest ARGUMENTS`."""
    for index, word in enumerate(words):
        if (found := re.search(r"node_modules/.*?([\w-]+)(\.[cm]?js)?$", word)) and found[1] in _RUNNERS:
            return words[:index], found[1], list(words[index + 1 :])
    return None


def _split(words: Sequence[str], *, switches: str, dropped: str) -> tuple[list[str], list[str]]:
    """Returns the options that are kept, and the paths. Both patterns are of names without their dashes.

    A word after an option that is not known to be a switch is taken as its value. If it was a path after all, the
    command is still right, and merely runs more than `$TEST_FILES`.
    """
    groups: list[list[str]] = []
    paths, takes_value = [], False
    for word in words:
        if word.startswith("-"):
            groups.append([word])
        elif takes_value:
            groups[-1].append(word)
        else:
            paths.append(word)
        takes_value = word.startswith("-") and "=" not in word and not re.fullmatch(f"--?(no-.*|{switches}|)", word)
    return [word for group in groups if not re.fullmatch(f"--?({dropped}|)(=.*)?", group[0]) for word in group], paths


def _files(paths: Collection[str]) -> str:
    """Returns the shell's words for `$TEST_FILES`, or for these paths if that is empty."""
    quoted = (shlex.quote(unquoted(path)) if "}" in path and "$" not in path else path for path in paths)
    return f"${{TEST_FILES:-{' '.join(quoted)}}}" if paths else "$TEST_FILES"


def _vitest(words: Sequence[str], package: Package) -> list[str]:
    words = words[1:] if words[:1] in (["run"], ["watch"], ["dev"]) else words
    options, paths = _split(
        words,
        switches="run|w|watch|ui|u|update|coverage|coverage.enabled|globals|typecheck|passWithNoTests|silent",
        dropped=r"run|w|watch|ui|u|update|bail|coverage.*|reporter|outputFile.*",
    )
    report = "--coverage.enabled=false --reporter=default --reporter=junit --outputFile.junit=$JUNIT_XML"
    return ["vitest run", _files(paths), *options, "--bail=0" * package.may_bail("vitest"), report]


def _playwright(words: Sequence[str], package: Package) -> list[str]:
    """Handles a suite whose settings take the machine's Chromium. Any other wants a browser that it downloads."""
    if words[:1] != ["test"] or not package.takes_chromium:
        return []
    options, paths = _split(words[1:], switches="headed|ui|x|quiet", dropped="headed|ui|x|max-failures|reporter")
    return [PLAYWRIGHT, "--reporter=list,junit", _files(paths), *options]


def _jest(words: Sequence[str], package: Package) -> list[str]:
    options, paths = _split(
        words,
        switches="ci|i|runInBand|verbose|silent|coverage|watch.*|b|bail|u|forceExit|passWithNoTests|colors",
        dropped="ci|(collect)?[cC]overage.*|watch|watchAll|b|bail|u|updateSnapshot|reporters|json|outputFile",
    )
    # Jest takes its arguments as patterns, which a file's name need not be.
    return [JEST, "${TEST_FILES:+--runTestsByPath}", _files(paths), *options, "--bail=0" * package.may_bail("jest")]


def _mocha(words: Sequence[str], package: Package) -> list[str]:
    options, paths = _split(
        words,
        switches="recursive|exit|b|bail|w|watch|check-leaks|c|colors|forbid-.*|full-trace|p|parallel|throw-deprecation",
        dropped="R|reporter|O|reporter-options?|b|bail|w|watch|exit",
    )
    ending = "" if package.is_older("mocha", 4) else "--exit"  # or a server that a failed test left open holds it up
    options += ["--no-bail"] * package.may_bail("mocha")
    return ["mocha", *options, ending, "-R xunit -O output=$JUNIT_XML", _files(paths)]


def _tape(words: Sequence[str], package: Package) -> list[str]:
    options, paths = _split(words, switches="strict", dropped="")
    return ["tape", *options, _TAPE_GUARD, _files(paths), _TAP]


def _tap(words: Sequence[str], package: Package) -> list[str]:
    options, paths = _split(
        words,
        switches="100|cov|coverage|check-coverage|b|bail|J|ts|jsx|allow-.*|disable-.*|show-full-coverage|R.+|[jt]\\d+",
        dropped="100|(no-|check-|disable-|show-full-)?cov.*|allow-.*-coverage|b|bail|R.*|reporter",
    )
    coverage = "--no-coverage" if package.is_older("tap", 18) else "--disable-coverage --allow-empty-coverage"
    return ["tap", *options, coverage, "--reporter=tap", _files(paths), _TAP]


def _ava(words: Sequence[str], package: Package) -> list[str]:
    options, paths = _split(words, switches="v|verbose|s|serial|fail-fast|t|tap", dropped="v|verbose|fail-fast|t|tap")
    # What AVA puts before a title depends on which other files run, so a new file would rename the old tests.
    return ["ava", *options, "--tap", _files(paths), r"| sed -E 's/(^#| -) .* › /\1 /'", _TAP]


def _node(program: str, words: Sequence[str], package: Package, node: Sequence[int]) -> list[str] | None:
    """Handles `node --test`, and `node FILE` where the tests use a library that prints TAP."""
    options, paths = _split(
        words,
        switches="test|test-only|test-force-exit|experimental-(?!loader).*|expose.gc|enable-source-maps|watch|harmony",
        dropped="test|watch|test-reporter.*|experimental-test-coverage|test-coverage-.*",
    )
    limit = f"--test-timeout={_NODE_LIMIT_MS}" if tuple(node) >= (20, 11) and "--test-timeout" not in str(words) else ""
    report = ["--test-reporter=spec --test-reporter-destination=stdout"]
    report += ["--test-reporter=junit --test-reporter-destination=$JUNIT_XML"]
    if "--test" in words:
        if tuple(node) < (21,) and any(re.match(r"""["'].*\*""", path) for path in paths):  # it takes no globs yet
            paths = [f"$(shopt -s globstar nullglob; echo {' '.join(map(unquoted, paths))})"]
        return [program, *options, "--test", limit, *report, _files(paths)]
    if not paths or not re.match(r"(\./)?(test|spec)|.*[._-](test|spec)\.", unquoted(paths[0])):
        return None
    if "node:test" in package.imports_of_tests:
        return [program, *options, *report, *paths]
    if "tape" in package.imports_of_tests:
        return [program, _TAPE_GUARD, *words, _TAP]
    return [program, *words, _TAP] if _TAP_LIBRARIES & package.imports_of_tests else None


_RUNNERS: dict[str, Callable[[Sequence[str], Package], list[str]]] = {
    "vitest": _vitest,
    "playwright": _playwright,
    "jest": _jest,
    "mocha": _mocha,
    "_mocha": _mocha,
    "tape": _tape,
    "tap": _tap,
    "ava": _ava,
}
