"""The rule for a Python project at the top of a repository: uv installs it, and pytest tests it."""

import shlex
from collections.abc import Sequence

from devloop.api import Environment, Files, Machine, Tree

_TEST = "python -m pytest --continue-on-collection-errors --junitxml=$JUNIT_XML $TEST_FILES"


class PythonRule:
    name = "python"

    @property
    def programs(self) -> Tree:
        return {}

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment]:
        top = {path for path in files.paths if "/" not in path}
        requirements = sorted(name for name in top if name.startswith("requirements") and name.endswith(".txt"))
        wanted = [f"-r {shlex.quote(name)}" for name in requirements]
        if top & {"pyproject.toml", "setup.py"}:
            wanted.append("-e .")
        installs = ["uv sync --frozen --all-extras && uv pip install pytest"] if "uv.lock" in top else []
        if wanted:
            installs.append(f"uv venv && uv pip install {' '.join(wanted)} pytest")
        return [Environment(install=install, test=_TEST) for install in installs]
