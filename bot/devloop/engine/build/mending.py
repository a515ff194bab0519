"""Lets the repository's own formatters and linters mend what an agent wrote, so that they don't cost it an attempt."""

import re
import shlex
from collections.abc import Iterator, Sequence

from devloop.records.proof.reports import Baseline

_RUNNER = r"((?:uv run (?:--\S+ )*|python3? -m |npx |\S*/bin/)?)"
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx")
# What a check holds, the command that mends its complaints, and the files that it takes. Formatters come last.
_MENDERS = [
    (r"ruff check\b", "ruff check --fix --force-exclude", (".py",)),
    (r"eslint\b", "eslint --fix", _SCRIPTS),
    (r"ruff format\b", "ruff format --force-exclude", (".py",)),
    (r"black\b", "black", (".py",)),
    (r"prettier\b", "prettier --write", (*_SCRIPTS, ".css", ".html", ".json")),
    (r"gofmt\b", "gofmt -w", (".go",)),
]


def mending_commands(baseline: Baseline, paths: Sequence[str]) -> Iterator[str]:
    """Yields the commands for these files. A check that fails in the baseline gets none, or old lines would change."""
    recipe = baseline.recipe
    for environment in recipe.environments:
        results = {
            check: baseline.report.checks.get(recipe.prefix(environment.label) + check) for check in environment.checks
        }
        checks = "\n".join(check for check, result in results.items() if result and result.exit_code == 0)
        own = [f"./{path}" for path in map(environment.relative, paths) if path and path.isprintable()]
        for finds, mender, suffixes in _MENDERS:
            files = [path for path in own if path.endswith(suffixes)]
            if files and (check := re.search(_RUNNER + finds, checks)):
                yield f"(cd {shlex.quote(environment.root)} && {check[1]}{mender} {shlex.join(files)})"
