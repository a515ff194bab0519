"""Decides which packages a project's tests need: those that it declares for them, or else those that they import."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from devloop_plugins.recipes.folder import Folder, lines, table, words
from devloop_plugins.recipes.python import manifests
from devloop_plugins.recipes.python.folder import REQUIREMENTS

# What a group of requirements is for, by its name.
TESTS = re.compile(r"((dev|unit|hatch|py)[-_.]?)?test(s|ing)?([-_.](core|base|deps|requirements|requires))?")
DEVELOPMENT = re.compile(r"dev(el(op(ment)?)?)?|ci|local")
_RUN_TIME = re.compile(r"|base|common|main|prod(uction)?")
_ANYTHING_USEFUL = re.compile(r"(?!.*(doc|lint|typ|mypy|style|release|publish|build|bench|commit|min|constraint)).*")
# Groups for development hold these beside what tests need. They are slow to install, and have pins of their own.
_OTHER_TOOLS = re.compile(
    r".*(sphinx|mkdocs|jupyter|flake8).*|furo|pre.commit|tox.*|nox|twine|ipython|black|isort|ruff|mypy|pylint|pyright"
)

# Well-known modules whose package has another name.
_PACKAGES = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "git": "gitpython",
    "jwt": "pyjwt",
    "OpenSSL": "pyopenssl",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "psycopg2": "psycopg2-binary",
    "rest_framework": "djangorestframework",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "zmq": "pyzmq",
    "factory": "factory-boy",
    "py": "pytest",
}
_STRINGS = re.compile(r"(\"\"\"|''').*?\1", re.DOTALL)
_IMPORT = re.compile(r"^(?:from ([A-Za-z]\w*)[\w.]* import\b|import ([A-Za-z][\w., ]*))", re.MULTILINE)
_ANY_IMPORT = re.compile(r"(?:^\s*(?:import|from) |importorskip\([\"'])([A-Za-z]\w*)", re.MULTILINE)


@dataclass(frozen=True)
class Wanted:
    """Groups requirements by how an installer is told of them."""

    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()

    def __or__(self, other: "Wanted") -> "Wanted":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Wanted(*(tuple(dict.fromkeys([*mine, *theirs])) for mine, theirs in pairs))

    def __bool__(self) -> bool:
        return any(vars(self).values())


def for_running(folder: Folder) -> Wanted:
    """Returns what an application needs in order to run, if it is not installed as a package."""
    packages = manifests.from_table(table(folder.data("Pipfile"), "packages"))
    if folder.pyproject("project").get("dependencies"):
        return Wanted(files=("pyproject.toml", *_files(folder, _RUN_TIME)), packages=tuple(packages))
    packages += filter(manifests.parse_requirement, manifests.dependencies(folder))
    return Wanted(files=_files(folder, _RUN_TIME), packages=tuple(packages))


def for_tests(folder: Folder) -> Wanted:
    """Returns what is declared for the tests, or else for development."""
    tests = _named(folder, TESTS) | _of_tox(folder)
    if not tests.groups:  # an extra for testing may be meant for the project's users, which a group never is
        groups = (Wanted(groups=(name,)) for name in _named(folder, DEVELOPMENT).groups)
        tests |= next((each for each in groups if "pytest" in manifests.names(_requirements(folder, each))), Wanted())
    wanted = tests or _named(folder, DEVELOPMENT) or Wanted(files=_files(folder, _RUN_TIME))
    needed = (each for each in wanted.packages if not any(map(_OTHER_TOOLS.fullmatch, manifests.names([each]))))
    return wanted if tests else replace(wanted, packages=tuple(needed))


def for_features(folder: Folder, tests: Iterable[str]) -> Wanted:
    """Returns the packages that tests use, if only to skip without them, and that are declared for other purposes."""
    modules = {each for path in tests for each in _ANY_IMPORT.findall(folder.text(path))} - sys.stdlib_module_names
    everywhere = manifests.names(each for each in declared(folder) if ";" not in each)
    installed = manifests.names([*manifests.dependencies(folder), *_requirements(folder, for_tests(folder))])
    if not manifests.is_package(folder):
        installed |= manifests.names(_requirements(folder, for_running(folder)))
    return Wanted(
        packages=tuple(sorted(everywhere.intersection(packages_of(folder, modules)) - installed - {"pytest"}))
    )


def for_anything(folder: Folder) -> Wanted:
    """Returns what is declared for tests and development, with the extras of optional features."""
    features = Wanted(tuple(_plain_extras(folder)), files=_files(folder, _RUN_TIME))
    return for_tests(folder) | _named(folder, DEVELOPMENT) | features


def declared(folder: Folder) -> list[str]:
    """Returns every requirement that the project's files have, for whatever purpose."""
    listed = [
        *manifests.dependencies(folder),
        *(each for group in manifests.tool_groups(folder).values() for each in group),
    ]
    groups = tuple(folder.pyproject("dependency-groups"))
    everything = Wanted(tuple(manifests.extras(folder)), groups, tuple(_all_files(folder)), tuple(listed))
    return _requirements(folder, everything | _of_tox(folder) | for_running(folder))


def imported(folder: Folder, paths: Iterable[str]) -> set[str]:
    """Returns the modules that these files import whatever happens, apart from the standard library's."""
    found = set()
    for path in paths:
        for module, listed in _IMPORT.findall(_STRINGS.sub("", folder.text(path))):
            found.update(re.findall(r"(?:^|,) *(\w+)", module or listed))
    return found - sys.stdlib_module_names


def packages_of(folder: Folder, modules: Iterable[str]) -> list[str]:
    """Returns the packages that are likely to hold these modules. The repository's own are never asked of an index."""
    sources = (path for path in folder.all_paths if path.endswith((".py", ".pyx", ".c")))
    own = {part.partition(".")[0] for path in sources for part in path.split("/")}
    known = manifests.names(declared(folder))
    found: set[str] = set()
    for module in set(modules) - own:
        name = canonicalize_name(_PACKAGES.get(module, module))
        # A declared package whose name holds the module's, as `python-NAME` does, is a better guess than the bare name.
        similar = {each for each in known if name in (*each.split("-"), each.removeprefix("py"))}
        if name in known or not similar:
            found.add(name)
        elif len(similar) == 1:  # with more, it is a namespace that they share
            found |= similar
    return sorted(found - {manifests.project_name(folder)})


def _plain_extras(folder: Folder) -> Iterator[str]:
    """Yields the extras for tests or features. Another's plugin of pytest may add tests, such as a linter's."""
    for name, wanted in manifests.extras(folder).items():
        is_feature = _ANYTHING_USEFUL.fullmatch(name) and not any(each.startswith("pytest-") for each in wanted)
        if is_feature or "test" in name or DEVELOPMENT.fullmatch(name):
            yield name


def _requirements(folder: Folder, wanted: Wanted) -> list[str]:
    extras, groups = manifests.extras(folder), folder.pyproject("dependency-groups")
    lists = [*(extras[name] for name in wanted.extras), *(lines(groups[name]) for name in wanted.groups)]
    lists += (lines(folder.text(path)) for path in wanted.files if path != "pyproject.toml")
    return [each.partition(" --hash")[0].strip() for listed in (*lists, wanted.packages) for each in listed]


def _named(folder: Folder, purpose: re.Pattern[str]) -> Wanted:
    def chosen(candidates: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in candidates if purpose.fullmatch(name.lower()))

    groups = manifests.tool_groups(folder)
    packages = tuple(each for name in chosen(groups) for each in groups[name])
    standard = chosen(folder.pyproject("dependency-groups"))
    return Wanted(chosen(manifests.extras(folder)), standard, _files(folder, purpose), packages)


def _of_tox(folder: Folder) -> Wanted:
    """Returns what tox installs in every environment. A line that begins with a condition is no requirement."""
    settings = manifests.tox_settings(folder)
    entries = lines(settings.get("deps"))
    files = (posixpath.normpath(found[1]) for each in entries if (found := re.fullmatch(r"-r\s*(\S+)", each)))
    extras = [each for line in lines(settings.get("extras")) if ":" not in line for each in words(line)]
    groups = [each for line in lines(settings.get("dependency_groups")) if ":" not in line for each in words(line)]
    return Wanted(
        tuple(each for each in extras if each in _plain_extras(folder)),
        tuple(each for each in groups if each in folder.pyproject("dependency-groups")),
        tuple(filter(folder.has, files)),
        tuple(filter(manifests.parse_requirement, entries)),
    )


def _all_files(folder: Folder) -> Iterator[str]:
    for path in folder.paths:
        if posixpath.dirname(path) in ("", "requirements", "test", "tests", "ci") and REQUIREMENTS.fullmatch(path):
            yield path


def _files(folder: Folder, purpose: re.Pattern[str]) -> tuple[str, ...]:
    """Returns the requirements files whose path names the purpose. A compiled one stands for its source."""
    found = []
    for path in _all_files(folder):
        stem, suffix = posixpath.splitext(path)
        label = re.sub(r"[-_./]?requirements[-_./]?", "", stem).lower()
        if purpose.fullmatch(label) and (suffix == ".txt" or not folder.has(f"{stem}.txt")):
            found.append(path)
    return tuple(found)
