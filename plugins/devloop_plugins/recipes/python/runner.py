"""Chooses the command that runs a project's tests, and the plugins that it needs."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from devloop_plugins.recipes.folder import Folder, lines, words
from devloop_plugins.recipes.python import ci, layout, manifests

TEST_LIMIT_S = 90  # less than the shortest limit of a whole run, so that a test which hangs is in the report

# What shows that a plugin is needed, in pytest's settings or in the tests.
_IN_SETTINGS = {
    "pytest-asyncio": r"asyncio.mode",
    "pytest-benchmark": r"--benchmark",
    "pytest-cov": r"--cov\b",
    "pytest-django": r"(?i)django_settings_module|--ds\b|--reuse-db",
    "pytest-xdist": r"(?<![\w-])-n ?(\d|auto|logical)|--numprocesses|--dist\b",
}
_IN_TESTS = {
    "pytest-asyncio": r"pytest\.mark\.asyncio",
    "pytest-django": r"pytest\.mark\.django_db",
    "pytest-mock": r"def test\w*\([^)]*\bmocker\b",
}
# Flags that come after `addopts`, and undo what is costly there or spoils the report.
_UNDONE = {r"--cov\b": "--no-cov", r"(?<![\w-])-[vsq]*x|--exitfirst|--maxfail": "--maxfail=0", r"--color": "--color=no"}
_SETTINGS_MODULE = re.compile(r"(?:DJANGO_SETTINGS_MODULE|--settings|--ds)[\"'\]]*\s*[,=: ]\s*[\"']?(\w[\w.]*)")
_SETTINGS_FILE = re.compile(r"(.*/)?(test\w*/(\w+/)?settings|test_?settings|settings[_/]test\w*)\.py")


@dataclass(frozen=True)
class Runner:
    variables: Mapping[str, str]
    command: str
    packages: Sequence[str]

    def line(self, variables: Mapping[str, str]) -> str:
        """Returns the command with these variables, and its own, set in front."""
        both = {**variables, **self.variables}
        return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in both.items()), self.command])


def choose_runner(folder: Folder, tests: Sequence[str], ignored: Sequence[str], packages: Collection[str]) -> Runner:
    """Returns how to run the tests, whose code is in `tests`, given the packages that are declared or imported."""
    settings = layout.pytest_settings(folder)
    configured = "\n".join(f"{name} {' '.join(lines(value))}" for name, value in settings.items() if name != "markers")
    code = "\n".join(map(folder.text, tests))
    plugins = {name for name, sign in _IN_SETTINGS.items() if re.search(sign, configured)}
    plugins |= {name for name, sign in _IN_TESTS.items() if re.search(sign, code)}
    plugins |= manifests.names(words(settings.get("required_plugins"))) | {"pytest-benchmark"}.intersection(packages)
    options = " ".join(lines(settings.get("addopts")))
    flags = [flag for sign, flag in _UNDONE.items() if re.search(sign, options)]
    if "pytest-benchmark" in plugins:
        flags.append("--benchmark-disable")
    if "timeout" not in settings and "--timeout" not in options:
        flags.append(f"--timeout={TEST_LIMIT_S}")
    patterns = layout.module_patterns(folder)
    if "python_files" not in settings and tuple(patterns) != layout.USUAL_MODULES:
        flags += ["-o", f"python_files={' '.join(patterns)}"]
    flags += [f"--ignore={path}" for path in ignored]
    variables = {}
    if "django" in packages and not re.search(_IN_SETTINGS["pytest-django"], configured):
        if found := _django_settings(folder):
            module, home = found
            plugins.add("pytest-django")
            flags.append(f"--ds={module}")
            variables = {"PYTHONPATH": home} if home else {}
        elif "settings.configure(" in folder.text("runtests.py") and "settings.configure(" not in code:
            return Runner({}, "python runtests.py", [])  # only that script knows the settings
    command = f"python -m pytest --continue-on-collection-errors {shlex.join(flags)}".strip()
    return Runner(
        variables, f"{command} --junitxml=$JUNIT_XML $TEST_FILES", ["pytest", "pytest-timeout", *sorted(plugins)]
    )


def _django_settings(folder: Folder) -> tuple[str, str] | None:
    """Returns the module of settings that the tests use, and the folder that it is imported from."""
    paths = sorted(folder.paths, key=lambda path: path.count("/"))
    launchers = [path for path in paths if path.endswith(("conftest.py", "runtests.py", "manage.py"))]
    if any("settings.configure(" in folder.text(path) for path in launchers if path.endswith("conftest.py")):
        return None
    named = _SETTINGS_MODULE.findall("\n".join([ci.scripts(folder), *map(folder.text, launchers)]))
    found = [path for path in paths if _SETTINGS_FILE.fullmatch(path) and "INSTALLED_APPS" in folder.text(path)]
    named += [path.removesuffix(".py").replace("/", ".") for path in found]
    for module in sorted(named, key=lambda module: "test" not in module):
        for path in paths:
            if home := re.fullmatch(rf"(?:(.*)/)?{module.replace('.', '/')}(/__init__)?\.py", path):
                return module, home[1] or ""
    return None
