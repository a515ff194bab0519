"""Decides which edits may be made to pass the repository's CI. None may change what it runs, or weaken a test."""

import re
from collections import Counter
from collections.abc import Collection

from pathspec import GitIgnoreSpec

from devloop.records.proof.recipe import Recipe

CI_FILES = GitIgnoreSpec.from_lines(
    [
        *("/.github/", "/.circleci/", "/.buildkite/", "/.semaphore/", "/.ci/", "/ci/", "Jenkinsfile*"),
        *("/.gitlab-ci.yml", "/.travis.yml", "/.cirrus.*", "/.drone.*", "*appveyor.yml", "azure-pipelines*"),
    ]
)
_TOOL_SETTINGS = GitIgnoreSpec.from_lines(
    [
        *(
            ".*",
            "!.change*",
            "*.ini",
            "*.config.*",
            "*ruff.toml",
            "tsconfig*.json",
            "biome.json*",
            "pyrightconfig.json",
        ),
        *("*pylintrc", "noxfile.py", "Makefile", "[Jj]ustfile", "Taskfile.y*ml", "codecov.y*ml", "conftest.py"),
    ]
)
_ASSERTS = re.compile(r"(?i)assert|expect|raises|throws|\b(should|require|t)\.\w+")
_SKIPS = re.compile(
    r"(?i)skip|xfail|expectedFailure|flaky|rerun|retry|\.(only|todo|failing)\b|\bx(it|test|describe)\b|#\[ignore"
    r"|@Disabled|@Ignore|go:build|\breturn\b|\b(except|catch|suppress|platform|GOOS|version_info)\b|\bos\.name\b"
)
_LAYOUT = re.compile(r"""[\s"'(),;\\]""")  # all that a formatter may change


def why_off_limits(path: str, recipe: Recipe, changed: Collection[str], ci_text: str, *, is_new: bool) -> str | None:
    """Says why a path may not be edited, given those that the change has edited anyway and the CI's own files."""
    if CI_FILES.match_file(path):
        return "it is part of the CI, which DevLoop never edits to get it to pass"
    if path in changed:
        return None
    if recipe.is_manifest(path) or _TOOL_SETTINGS.match_file(path):
        return "it may decide what is checked, which DevLoop never changes to get CI to pass"
    if re.search(rf"((?<![\w.])(python3?|bash|sh|node|ruby|source|run:)\s+(-\S+\s+)*|\./){re.escape(path)}\b", ci_text):
        return "the CI runs it, and DevLoop never edits that to get it to pass"
    if recipe.is_test(path) and not is_new:
        return "it holds old tests, which DevLoop never edits to get CI to pass"
    return None


def weakenings(before: str, after: str) -> list[str]:
    """Says how an edit may weaken a test file: an assertion is gone or differs, or there is a new way round one."""
    old, new = (Counter(_LAYOUT.sub("", each) for each in _assertions(source)) for source in (before, after))
    lost = old - new
    ways_round = Counter(each[0] for each in _SKIPS.finditer(after))
    ways_round -= Counter(each[0] for each in _SKIPS.finditer(before))
    return [
        *(
            f"This assertion must stay as it is: {each}"
            for each in _assertions(before)
            if _LAYOUT.sub("", each) in lost
        ),
        *(f"A new `{word}` could let a test pass without checking." for word in ways_round),
    ]


def _assertions(source: str) -> list[str]:
    """Returns the statements that assert, each with the lines up to where its brackets close."""
    found: list[str] = []
    depth = 0
    for line in map(str.strip, source.split("\n")):
        if depth > 0:
            found[-1] += f" {line}"
        elif _ASSERTS.search(line) and not line.startswith(("import ", "from ", "#", "//", "def ", "func ")):
            found.append(line)
        else:
            continue
        depth = max(depth, 0) + sum(map(line.count, "([")) - sum(map(line.count, ")]"))
    return found
