"""The recipe rules for Python, as tables from a repository's files to what its recipe says."""

import pytest

from devloop.api import EnvironmentFault, Machine, Rejected
from devloop_plugins.recipes.folder import Folder
from devloop_plugins.recipes.python import PythonRule
from devloop_plugins.recipes.python.candidates import propose
from devloop_plugins.recipes.python.folder import worth_reading
from devloop_plugins.recipes.python.manifests import from_table

MACHINE = Machine(pythons=["3.11", "3.13", "3.9"])
TEST = "def test_it(): pass\n"
OPTIONAL = "pytest.importorskip('a')\ndef test_it():\n    import c, undeclared\n"
PROJECT = '[project]\nname = "lib"\n'
POETRY = '[tool.poetry]\nname = "lib"\n'
LIBRARY = {"pyproject.toml": PROJECT, "lib/__init__.py": "", "tests/test_lib.py": TEST}
APPLICATION = {"pyproject.toml": None}
EXTENSION = {"pyproject.toml": None, "setup.py": "setup(ext_modules=[fast])", "lib/fast.c": ""}
WORKFLOW = ".github/workflows/ci.yml"


def recipes(files, base=LIBRARY):
    """Returns the candidates for `base` with these files laid over it. None removes one."""
    files = {path: text for path, text in {**base, **files}.items() if text is not None}
    return propose(Folder(list(files), {path: files[path] for path in worth_reading(list(files))}), MACHINE)


def pyproject(text, head=PROJECT):
    return {"pyproject.toml": head + text}


def workflow(*commands, job=""):
    return {WORKFLOW: f"jobs:\n  test:\n{job}    steps:\n" + "".join(f"    - run: {each}\n" for each in commands)}


def test_a_plain_library_gets_a_short_recipe():
    assert recipes({})[0].model_dump(exclude_defaults=True) == {
        "install": "uv venv\nuv pip install -e . pytest pytest-timeout",
        "test": "python -m pytest --continue-on-collection-errors --timeout=90 --junitxml=$JUNIT_XML $TEST_FILES",
    }


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        (pyproject("optional-dependencies = {Testing = ['a'], dev = ['b'], docs = ['c']}"), "-e '.[Testing]'"),
        (pyproject("optional-dependencies = {dev = ['b'], docs = ['c']}"), "-e '.[dev]'"),
        (pyproject("[dependency-groups]\ntests = ['a']\ndev = ['b']"), "-e . --group tests"),
        (pyproject("[tool.poetry.group.test.dependencies]\na = '^1.2'", POETRY), "-e . 'a<2,>=1.2'"),
        (pyproject("[tool.poetry.dev-dependencies]\na = '*'\nSphinx = '*'", POETRY), "-e . a"),
        (pyproject("package-mode = false\ndependencies = {python = '^3.9', a = '1.0'}", POETRY), "a==1.0"),
        (pyproject("[tool.pdm.dev-dependencies]\ntest = ['a', '-e file:///x']"), "-e . a"),
        (pyproject("[tool.hatch.envs.hatch-test]\nextra-dependencies = ['a']"), "-e . a"),
        (pyproject("[tool.uv]\ndev-dependencies = ['a']"), "-e . a"),
        (
            pyproject("[tool.flit.metadata.requires-extra]\ntest = ['a']", "[build-system]\nrequires = []\n"),
            "-e '.[test]'",
        ),
        (pyproject("[tool.tox.env_run_base]\ndeps = ['a']"), "-e . a"),
        ({"setup.py": "T = ['a']\nsetup(tests_require=T + ['b'], extras_require=dict(test=T))"}, "-e '.[test]' a b"),
        ({"setup.py": "a = a\nsetup(tests_require=a)"}, "-e ."),
        ({"setup.py": "print 'setup'"}, "-e ."),
        ({"setup.cfg": "[options.extras_require]\ntests =\n  a"}, "-e '.[tests]'"),
        ({"tox.ini": "[b]\ndeps = a\n[testenv]\ndeps =\n {[b]deps}\n old: c<2\n d>1  # why"}, "-e . a 'd>1'"),
        ({"tox.ini": "[testenv]\ndeps =\n -r{toxinidir}/x/a.txt\n -r gone.txt", "x/a.txt": ""}, "-e . -r x/a.txt"),
        (
            {"requirements/tests.txt": "", "requirements/tests.in": "", "requirements/docs.txt": ""},
            "-e . -r requirements/tests.txt",
        ),
        ({"tests/requirements.txt": "", "docs/requirements.txt": ""}, "-e . -r tests/requirements.txt"),
        (
            {
                **pyproject("""optional-dependencies.x = ['a', 'b', 'c; os_name == "nt"']"""),
                "tests/test_a.py": OPTIONAL,
            },
            "-e . a",
        ),
        (
            {**pyproject("optional-dependencies = {a = [], b = ['pytest-x']}"), "tox.ini": "[testenv]\nextras = a, b"},
            "-e '.[a]'",
        ),
        ({**pyproject("optional-dependencies.x = ['n.a', 'n.b']"), "tests/test_a.py": "import n.c"}, "-e ."),
        (
            pyproject("optional-dependencies.testing = []\n[dependency-groups]\ndev = ['pytest']"),
            "-e '.[testing]' --group dev",
        ),
        ({"requirements.txt": "a", "tox.ini": "[testenv]\ndeps = b", "tests/test_a.py": OPTIONAL}, "-e . b a"),
        ({"constraints.txt": ""}, "-c constraints.txt -e ."),
        (
            {**APPLICATION, "requirements.txt": "", "dev-requirements.txt": ""},
            "-r requirements.txt -r dev-requirements.txt",
        ),
        ({**APPLICATION, "Pipfile": "[packages]\na = '*'\n[dev-packages]\nb = '>=2'"}, "a 'b>=2'"),
        ({"pyproject.toml": "[tool.ruff]", "requirements.txt": ""}, "-r requirements.txt"),
        ({"pyproject.toml": "not [ toml", "requirements.txt": ""}, "-r requirements.txt"),
        (pyproject("optional-dependencies = 3\n[tool]\npoetry = ['x']\ntox = 1"), "-e ."),
        (pyproject("[tool.uv]\ndev-dependencies = ['a; touch x', '$(b)']"), "-e ."),
    ],
)
def test_what_is_declared_for_tests_is_installed(files, arguments):
    assert recipes(files)[0].install == f"uv venv\nuv pip install {arguments} pytest pytest-timeout"


@pytest.mark.parametrize(
    ("declared", "requirement"),
    [
        ("^0.2.3", "a<0.3,>=0.2.3"),
        ("~1.2.3", "a<1.3,>=1.2.3"),
        ("~=1.2", "a~=1.2"),
        ("1.2.*", "a==1.2.*"),
        (">= 1, < 3", "a<3,>=1"),
        ("^1 || ^2", "a"),
        ({"version": "*", "extras": ["x"], "python": "<3.8"}, 'a[x]; python_version < "3.8"'),
        ({"git": "somewhere"}, None),
    ],
)
def test_poetrys_constraints_become_standard_ones(declared, requirement):
    assert from_table({"a": declared}) == ([requirement] if requirement else [])


@pytest.mark.parametrize("lock", ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml"])
def test_versions_come_from_the_lock_until_that_has_failed(lock):
    first, *_, last = recipes({**pyproject("[build-system]\nrequires = []"), lock: ""})
    assert f"locked-versions {lock} | uv pip install -c - -e . " in first.install
    assert "lock" not in last.install


def test_imports_are_the_fallback_and_the_repositorys_own_modules_are_never_fetched():
    source = (
        'import os, yaml as y\nfrom one.x import z\nimport lib, aid, slug\ntry:\n  import maybe\n"""\nimport no\n"""'
    )
    files = {**pyproject("optional-dependencies.x = ['python-slug']"), "tests/test_lib.py": source, "tests/aid.py": ""}
    first, *others = recipes(files)
    assert "pyyaml" not in first.install
    assert [each.install.splitlines()[1].partition(";")[0] for each in others].count(
        "for name in one python-slug pyyaml"
    ) == 3
    assert "-e" not in others[-1].install


def test_the_fallback_has_the_extras_of_features_but_not_of_tools():
    extras = "optional-dependencies = {fast = ['a'], docs = ['b'], check = ['pytest-linter'], test = [], dev = []}"
    assert "-e '.[test,dev,fast]'" in recipes(pyproject(extras))[1].install


@pytest.mark.parametrize(
    ("files", "option"),
    [
        (pyproject("requires-python = '>=3.8'"), ""),
        (pyproject("requires-python = '>=3.11.4'"), ""),
        (pyproject("requires-python = '>=3.12'"), " --python python3.13"),
        (pyproject("dependencies.python = '~3.8 || ~3.9'", POETRY), " --python python3.9"),
        ({"setup.py": "setup(python_requires='<3.10')"}, " --python python3.9"),
        ({".python-version": "3.13.1\n"}, " --python python3.13"),
        ({".python-version": "3.10\n"}, " --python python3.11"),
    ],
)
def test_the_interpreter_is_one_that_the_project_asks_for(files, option):
    assert recipes(files)[0].install.startswith(f"uv venv{option}\n")


def test_a_missing_interpreter_is_named_with_the_command_that_installs_it():
    with pytest.raises(EnvironmentFault, match=r"`uv python install 3\.14`"):
        recipes(pyproject("requires-python = '>=3.14'"))


def test_no_candidate_goes_without_the_extensions():
    for each in recipes(EXTENSION):
        assert each.build == "build-extensions"
        assert each.install.endswith("\nbuild-extensions")
        assert "-e . setuptools" in each.install


@pytest.mark.parametrize(
    ("backend", "source", "is_installed_again"),
    [("maturin", "src/a.rs", True), ("scikit-build-core", "a.cpp", True), ("flit_core", "tests/a.c", False)],
)
def test_sources_that_only_an_install_compiles_are_manifests(backend, source, is_installed_again):
    found = recipes({**pyproject(f"[build-system]\nrequires = ['{backend}']"), source: ""})
    assert {each.is_manifest(source) for each in found} == {is_installed_again}


@pytest.mark.parametrize(
    ("files", "build"),
    [
        (
            {**workflow("pip install tox", "bin/compile-po.sh", "tox"), "bin/compile-po.sh": ""},
            "bash bin/compile-po.sh",
        ),
        (workflow("uv run pybabel compile -d lib && uv run pytest"), "pybabel compile -d lib"),
        (
            {"tox.ini": "[testenv]\ncommands_pre = {envpython} gen_x.py\ncommands = pytest", "gen_x.py": ""},
            "python gen_x.py",
        ),
        ({".gitlab-ci.yml": "unit:\n  script: [make messages, pytest]"}, "make messages"),
        (workflow("bin/compile-gone.sh", "pytest"), ""),
        (workflow("pytest", "make generate"), ""),
        (workflow("make generate"), ""),
        (workflow("make generate-docs", "make compile X=${{ y }}", "pytest"), ""),
    ],
)
def test_steps_that_generate_files_before_the_tests_are_the_build(files, build):
    found = recipes(files)
    assert found[0].build == build
    assert any(each.install == found[0].install and not each.build for each in found)


SERVICE = "    services:\n      db: {image: 'postgres:16', env: {POSTGRES_DB: shop}}\n    env: {DB_HOST: db, X: y}\n"
CLIENTS = pyproject("dependencies = ['psycopg[binary]', 'redis']")


@pytest.mark.parametrize(
    ("files", "services"),
    [
        ({**CLIENTS, **workflow("pytest", job=SERVICE)}, ["postgres"]),
        ({**CLIENTS, **workflow("deploy", job=SERVICE)}, []),
        ({**CLIENTS, "compose.yaml": "services: {a: {image: redis}, b: {build: .}}"}, ["redis"]),
        (
            {**CLIENTS, ".gitlab-ci.yml": "services: [postgres, {name: redis}]\nt: {script: [tox]}"},
            ["postgres", "redis"],
        ),
        ({**CLIENTS, "examples/compose.yaml": "services: {a: {image: redis}}"}, []),
        ({"compose.yaml": "services: {a: {image: redis}}"}, []),
    ],
)
def test_servers_are_started_for_a_project_that_has_their_clients(files, services):
    assert recipes(files)[0].services == services


def test_tests_find_the_database_that_ci_gives_them():
    first = recipes({**CLIENTS, **workflow("pytest", job=SERVICE)})[0]
    assert first.build == "createdb shop || true"
    assert first.test.startswith("DB_HOST=127.0.0.1 python ")


DJANGO = pyproject("dependencies = ['Django']")
MANAGE = "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')"


@pytest.mark.parametrize(
    ("files", "words", "plugin"),
    [
        ({"pytest.ini": "[pytest]\naddopts = --cov=lib -m 'not slow'"}, "errors --no-cov --timeout", "pytest-cov"),
        ({"setup.cfg": "[tool:pytest]\naddopts = -vx -n auto"}, "--maxfail=0", "pytest-xdist"),
        (pyproject("[tool.pytest]\naddopts = ['--color=yes']"), "--color=no", ""),
        (pyproject("[tool.pytest.ini_options]\ntimeout = 5"), "errors --junitxml", ""),
        ({"requirements-test.txt": "pytest-benchmark"}, "--benchmark-disable", "pytest-benchmark"),
        ({"tests/test_a.py": "@pytest.mark.asyncio\nasync def test(): ..."}, "", "pytest-asyncio"),
        ({"test.py": "class A(unittest.TestCase): ..."}, "'python_files=test_*.py *_test.py test.py'", ""),
        ({"tests/test_lib.py": None, "tests/parsing.py": TEST}, " tests/*.py'", ""),
        ({"examples/test_a.py": TEST}, "--ignore=examples", ""),
        ({**DJANGO, "web/manage.py": MANAGE, "web/shop/settings.py": ""}, "PYTHONPATH=web python", "pytest-django"),
        ({**DJANGO, "manage.py": MANAGE, "shop/settings.py": ""}, "--ds=shop.settings", "pytest-django"),
        ({**DJANGO, "tests/settings.py": "INSTALLED_APPS = []"}, "--ds=tests.settings", "pytest-django"),
        ({**DJANGO, "runtests.py": "settings.configure()"}, "python runtests.py", ""),
        ({**APPLICATION, "src/app.py": ""}, "PYTHONPATH=src python", ""),
    ],
)
def test_the_command_suits_the_suite(files, words, plugin):
    first = recipes(files)[0]
    assert words in first.test
    assert plugin in first.install
    assert "addopts" not in first.test


def hook(repository, revision, name):
    return {".pre-commit-config.yaml": f"repos:\n- repo: x/{repository}\n  rev: {revision}\n  hooks: [id: {name}]"}


@pytest.mark.parametrize(
    ("files", "checks", "pin"),
    [
        (pyproject("[tool.ruff]\n[tool.mypy]\nfiles = 'lib'"), [], ""),
        ({"requirements-lint.txt": "ruff==0.5.0"}, [], ""),
        ({"ruff.toml": "", "poetry.lock": 'name = "ruff"'}, ["ruff check --no-fix ."], " ruff "),
        (hook("ruff-pre-commit", "v0.5.0", "ruff"), ["ruff check --no-fix ."], "ruff==0.5.0"),
        (hook("black", "0a1b2c  # frozen: 24.1.0", "black"), ["black --check ."], "black==24.1.0"),
        (hook("black", "stable", "black"), [], ""),
        ({**hook("mirrors-mypy", "v1.9.0", "mypy"), "mypy.ini": "[mypy]\nfiles = lib"}, [], ""),
        (
            {"mypy.ini": "", "requirements/lint.txt": "mypy==1.9\ntypes-a", **workflow("mypy lib")},
            ["mypy lib"],
            "1.9 types-a",
        ),
        (
            {
                **hook("ruff-pre-commit", "v0.5.0", "ruff"),
                **pyproject("[tool.ruff]\nexclude = ['old']\n[tool.x]\nversion-file = 'lib/_v.py'"),
            },
            ["ruff check --no-fix --exclude=.venv,old,lib/_v.py ."],
            "",
        ),
    ],
)
def test_a_check_is_run_only_if_it_is_configured_and_pinned(files, checks, pin):
    first = recipes(files)[0]
    assert first.checks == checks
    assert pin in first.install


@pytest.mark.parametrize(
    ("files", "tests", "code"),
    [
        ({"testing/test_a.py": TEST}, ["testing/data.json", "tests/aid.py", "conftest.py"], ["lib/testing/aid.py"]),
        ({"test.py": TEST}, ["test.py"], ["lib/a.py"]),
        ({"lib/test.py": "class Client: ..."}, ["tests/aid.py"], ["lib/test.py"]),
        ({"lib/test/__init__.py": ""}, ["tests/aid.py"], ["lib/test/client.py"]),
        (
            {"pytest.ini": "[pytest]\npython_files = check_*.py", "lib/check_a.py": TEST},
            ["lib/check_b.py"],
            ["lib/a.py"],
        ),
    ],
)
def test_tests_are_told_from_code(files, tests, code):
    assert list(filter(recipes(files)[0].is_test, [*tests, *code])) == tests


def package(root, name, text=""):
    return {f"{root}/pyproject.toml": f"[project]\nname = '{name}'\n{text}", f"{root}/tests/test_a.py": TEST}


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        ({**package("libs/a", "a"), **package("libs/b", "b"), "pyproject.toml": PROJECT}, {"libs/a", "libs/b"}),
        ({**LIBRARY, **package("plugin", "a")}, {".", "plugin"}),
        ({**LIBRARY, **package("examples/a", "a"), **package("tests/b", "b"), **package("x/fixtures/c", "c")}, {"."}),
        ({**LIBRARY, "lib/setup.py": "def setup(): ...", "lib/test_a.py": TEST, "tool/setup.py": "setup()"}, {"."}),
        ({"api/requirements.txt": "", "api/app/tests.py": TEST, "web/package.json": ""}, {"api"}),
        ({"app.py": "", "test_app.py": TEST}, {"."}),
        ({"package.json": "", "pyproject.toml": PROJECT, "tools/release.py": ""}, set()),
        ({"go.mod": "", "README.md": ""}, set()),
    ],
)
def test_roots_are_the_projects_that_have_tests(files, roots):
    assert {each.root for each in recipes(files, base={})} == roots


def test_a_root_uses_its_neighbours_sources_and_leaves_their_tests_to_them():
    files = {**package("a", "a", "dependencies = ['b']"), **package("b", "b", "dependencies = ['lib']"), "pdm.lock": ""}
    first = {each.root: each for each in reversed(recipes(files))}
    assert "locked-versions ../pdm.lock | uv pip install -c - -e .. -e ../b -e . " in first["a"].install
    assert "--ignore=a --ignore=b" in first["."].test


async def test_files_are_read_as_editors_save_them_and_one_that_is_too_large_is_passed_over():
    class Files:
        paths = ("pyproject.toml", "tests/test_huge.py")

        async def read(self, path):
            if "huge" in path:
                raise Rejected("too large")
            return f"{PROJECT}optional-dependencies.test = []\n".replace("\n", "\r\n").encode("utf-8-sig")

    assert "-e '.[test]'" in (await PythonRule().propose(Files(), MACHINE))[0].install
