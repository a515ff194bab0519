"""Lists the environments to try for each root, from the most faithful to the most forgiving."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from devloop.api import Environment, Machine
from devloop_plugins.recipes.folder import Folder, lines
from devloop_plugins.recipes.jobs import servers
from devloop_plugins.recipes.python import ci, layout, manifests, requirements
from devloop_plugins.recipes.python.checks import find_checks
from devloop_plugins.recipes.python.folder import LOCKS
from devloop_plugins.recipes.python.requirements import Wanted
from devloop_plugins.recipes.python.runner import choose_runner

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".f90")
_EXTENSIONS = re.compile(r"ext[_-]modules|cffi_modules")
_OTHER_COMPILERS = re.compile(r"maturin|meson|scikit.build|rust|cython|pybind|nanobind|cffi|cmake", re.IGNORECASE)


@dataclass(frozen=True)
class _Attempt:
    """Holds what differs between the candidates for one root."""

    wanted: Wanted
    guessed: Sequence[str] = ()  # packages that are known only from imports
    as_package: bool = True
    is_pinned: bool = True  # it keeps to the lock, and has the checks
    has_steps: bool = True


def propose(top: Folder, machine: Machine) -> list[Environment]:
    """Returns the candidates of every project that has tests. Raises EnvironmentFault if one lacks its Python."""
    projects = layout.projects(top)
    tested: list[_Root] = []
    for folder in sorted(projects, key=lambda each: (each.root == ".", -len(each.root))):  # the innermost first
        below = [each.folder.root for each in tested if layout.is_inside(each.folder.root, folder.root)]
        modules, ignored = layout.find_modules(folder, [posixpath.relpath(root, folder.root) for root in below])
        if _is_root(folder, modules, is_alone=not tested):
            tested.append(_Root(folder, modules, ignored, projects, machine))
    return [each for root in reversed(tested) for each in root.candidates()]


def _is_root(folder: Folder, modules: Sequence[str], *, is_alone: bool) -> bool:
    """Tells whether a project is worth running. One root that runs no test would leave all without a baseline."""
    if folder.root != ".":
        return bool(modules)
    has_others = any(posixpath.basename(path) in ("package.json", "go.mod") for path in folder.paths)
    if manifests.is_package(folder):
        return bool(modules) or (is_alone and not has_others)  # it may have doctests
    return any(not folder.text(path) or "test" in folder.text(path).lower() for path in modules)


class _Root:
    """Describes a project with tests, and all that the rules have learnt of it."""

    def __init__(
        self,
        folder: Folder,
        modules: Sequence[str],
        ignored: Sequence[str],
        projects: Sequence[Folder],
        machine: Machine,
    ) -> None:
        self.folder = folder
        self._is_package = manifests.is_package(folder)
        own = [
            path
            for path in folder.paths
            if path.endswith(".py") and not path.startswith(tuple(f"{each}/" for each in ignored))
        ]
        tests = sorted({*modules, *filter(layout.is_test_code, own)})
        imported = requirements.imported(folder, tests if self._is_package else own)
        self._guessed = requirements.packages_of(folder, imported)
        self._features = requirements.for_features(folder, tests)
        packages = {*manifests.names(requirements.declared(folder)), *self._guessed}
        self._runner = choose_runner(folder, tests, ignored, packages)
        self._servers = servers(folder, packages, ci.RUNS_TESTS)
        self._steps = ci.build_steps(folder)
        self._checks, self._checkers = find_checks(folder)
        self._tests = layout.tests_patterns(folder, modules)
        self._lock = folder.nearest(*LOCKS)
        self._neighbours = _neighbours(folder, projects, packages | manifests.names(imported))
        python = manifests.interpreter(folder, machine)
        # Left to itself, uv would try to download the exact version that a file names.
        is_plain = python == machine.pythons[0] and not folder.nearest(".python-version")
        self._python = "" if is_plain else f" --python python{python}"
        self._build_requires = lines(folder.pyproject("build-system").get("requires"))
        scripts = folder.text("setup.py") + " ".join(folder.pyproject("tool", "setuptools"))
        self._has_extensions = self._is_package and bool(_EXTENSIONS.search(scripts))
        self._compiled = self._sources_compiled_by_install() if self._is_package else []

    def candidates(self) -> list[Environment]:
        found = {repr(each): each for each in map(self._environment, self._attempts())}
        return list(found.values())

    def _attempts(self) -> Iterator[_Attempt]:
        declared = _Attempt(requirements.for_tests(self.folder), as_package=self._is_package)
        guessed = [name for name in self._guessed if name not in self._runner.packages]
        yield replace(declared, wanted=declared.wanted | self._features)
        yield replace(declared, wanted=requirements.for_anything(self.folder) | self._features, guessed=guessed)
        yield replace(declared, has_steps=False)
        yield (bare := replace(declared, wanted=Wanted(), guessed=guessed, is_pinned=False))
        # Without its compiled parts, a package's tests could pass for the wrong reason.
        if not self._has_extensions and not self._compiled:
            yield replace(bare, as_package=False, has_steps=False)

    def _environment(self, attempt: _Attempt) -> Environment:
        build = ["build-extensions"] * self._has_extensions + self._steps * attempt.has_steps + self._servers.setup
        variables = dict(self._servers.variables)
        if not attempt.as_package and any(re.fullmatch(r"src/.*\.py", path) for path in self.folder.paths):
            variables["PYTHONPATH"] = "src"
        environment = Environment(
            root=self.folder.root,
            install="\n".join(self._install(attempt)),
            build="\n".join(build),
            test=self._runner.line(variables),
            checks=self._checks if attempt.is_pinned else [],
            tests=self._tests,
            services=self._servers.names,
        )
        unusual = [f"/{path}" for path in attempt.wanted.files if not environment.is_manifest(path)]
        return environment.but(manifests=[*self._compiled, *unusual])

    def _install(self, attempt: _Attempt) -> Iterator[str]:
        if "required-version" in {**self.folder.pyproject("tool", "uv"), **self.folder.data("uv.toml")}:
            yield "export UV_NO_CONFIG=1"  # the sandbox has only DevLoop's version of uv
        yield f"uv venv{self._python}"
        installer = "uv pip install"
        if attempt.is_pinned and self._lock:
            installer = f"locked-versions {self._lock} | {installer} -c -"
        elif attempt.is_pinned and self.folder.has("constraints.txt"):
            installer += " -c constraints.txt"
        if attempt.guessed:  # first, since one of them may bring a published version of the project
            yield f"for name in {shlex.join(attempt.guessed)}; do {installer} $name || true; done"
        arguments = self._arguments(attempt)
        if "meson-python" in manifests.names(self._build_requires):
            # It builds again on import, with the very tools that built it first.
            yield f"{installer} {shlex.join([*self._build_requires, 'ninja'])}"
            arguments += ["--no-build-isolation-package", manifests.project_name(self.folder)]
        yield f"{installer} {shlex.join(arguments)}"
        if self._has_extensions:
            yield "build-extensions"

    def _arguments(self, attempt: _Attempt) -> list[str]:
        wanted = attempt.wanted
        arguments = [word for root in self._neighbours for word in ("-e", root)]
        if attempt.as_package:
            arguments += ["-e", f".[{','.join(wanted.extras)}]" if wanted.extras else "."]
        else:
            extras = manifests.extras(self.folder)
            of_extras = Wanted(packages=tuple(each for name in wanted.extras for each in extras[name]))
            wanted = requirements.for_running(self.folder) | wanted | of_extras
        arguments += [word for name in wanted.groups for word in ("--group", name)]
        arguments += [word for path in wanted.files for word in ("-r", path)]
        packages = [*wanted.packages, *self._checkers * attempt.is_pinned]
        if self._has_extensions:
            packages += self._build_requires or ["setuptools"]
        packages += [name for name in self._runner.packages if name not in manifests.names(packages)]
        own = {manifests.project_name(self.folder)}
        return [*arguments, *(each for each in dict.fromkeys(packages) if manifests.names([each]) - own)]

    def _sources_compiled_by_install(self) -> list[str]:
        """Returns patterns for the sources that only a new install compiles again."""
        suffixes = {posixpath.splitext(path)[1] for path in self.folder.paths}.intersection(_COMPILED)
        if self._has_extensions:
            suffixes &= {".rs"}
        elif not (_OTHER_COMPILERS.search(" ".join(self._build_requires)) or "setuptools" in self._build_requires):
            suffixes = suffixes if self.folder.has("setup.py") or self._has_build_hook() else set()
        builds = [name for name in ("CMakeLists.txt", "meson.build") if suffixes and self.folder.has(name)]
        return [*(f"*{suffix}" for suffix in sorted(suffixes)), *builds]

    def _has_build_hook(self) -> bool:
        return "build" in self.folder.pyproject("tool", "poetry") or any(
            map(self.folder.has, ("hatch_build.py", "pdm_build.py"))
        )


def _neighbours(folder: Folder, projects: Sequence[Folder], packages: set[str]) -> list[str]:
    """Returns the repository's other packages that this one needs, lest their published versions be tested instead."""
    others = {manifests.project_name(each): each for each in projects if each != folder and manifests.is_package(each)}
    others.pop(manifests.project_name(folder), None)
    found, due = [], sorted(packages)
    while due:
        if other := others.pop(due.pop(), None):
            path = posixpath.relpath(f"/{other.root}", f"/{folder.root}")
            found.append(path if path.startswith(".") else f"./{path}")
            due += manifests.names(manifests.dependencies(other))
    return sorted(found)
