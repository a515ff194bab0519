"""The Python scaffold as files, and those parts of it that run with nothing installed."""

import ast
import importlib
import json
import sqlite3
import subprocess
import sys
import tomllib

import pytest
import yaml

from devloop.api import EnvironmentFault, Machine
from devloop_plugins.stacks.python import PythonStack
from tests.stacks.examples import design, unit

STACK, MACHINE = PythonStack(), Machine(pythons=["3.11"], node="20.19.0")
STORE = unit("notes-db", tables=["CREATE TABLE notes (title TEXT)"])
ROUTES = unit("notes-be", routes=["/api/notes"], needs=["notes-db"])
APP = unit("app-be", "service")
ABOVE = APP.but(depends_on=["notes-be"])
PAGES = unit("home-fe", "pages", routes=["/", "/admin/"])
ALWAYS = "run test .gitignore .gitattributes ci.yml pyproject.toml __init__.py conftest.py test_smoke.py"
SERVICE = "Dockerfile __main__.py settings.py"
WEB = f"{SERVICE} app.py pages.py .dockerignore package.json playwright.config.ts fixtures.ts smoke.spec.ts index.html"

SHAPES = {
    "library": (design(unit("notes-mw")), ""),
    "command": (design(unit("cli-be", "command")), "__main__.py"),
    "command with data": (
        design(STORE, unit("cli-be", "command", needs=["notes-db"], paths=["src/note_book/cli/"]), services=["redis"]),
        "__main__.py __init__.py notes.py settings.py database.py compose.yaml",
    ),
    "service with no framework": (design(APP), SERVICE),
    "django": (design(STORE, APP, framework="Django 5", packages=["Django>=5"]), f"{SERVICE} notes.py"),
    "flask": (
        design(STORE, ROUTES, ABOVE, framework="Flask"),
        f"{SERVICE} app.py notes_api.py notes_store.py database.py",
    ),
    "plain pages": (design(PAGES, APP, framework="aiohttp"), f"{WEB} index.html home.js"),
    "vite": (
        design(PAGES, APP.but(paths=["src/note_book/app.py"]), web=["vite"]),
        f"{WEB} index.html home.ts tsconfig.json vite.config.ts",
    ),
    "react": (
        design(PAGES, APP, framework="fastapi", web=["react"], services=["postgres", "redis"]),
        f"{WEB} HomePage.tsx main.tsx tsconfig.json vite.config.ts database.py compose.yaml",
    ),
}
READERS = {"py": ast.parse, "toml": tomllib.loads, "json": json.loads, "yml": yaml.safe_load, "yaml": yaml.safe_load}


def texts(plan):
    return {path: content.decode() for path, content in STACK.scaffold(plan, MACHINE).files.items()}


def write(plan, folder):
    for path, text in texts(plan).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


@pytest.mark.parametrize(("plan", "names"), SHAPES.values(), ids=SHAPES)
def test_a_scaffold_is_well_formed_and_holds_only_what_the_design_uses(plan, names):
    files, scaffold = texts(plan), STACK.scaffold(plan, MACHINE)

    assert STACK.design_problems(plan) == []
    assert sorted(path.rpartition("/")[2] for path in files) == sorted(f"{ALWAYS} {names}".split())
    for path, text in files.items():
        READERS.get(path.rpartition(".")[2], str)(text)
        assert "devloop" not in text.lower()
        assert not any(each.id in text or each.module in text for each in plan.units)
    assert all(scaffold.paths[each.id][0] in files for each in plan.units)
    assert all(each.services == plan.conventions.services for each in scaffold.environments)
    assert "./test" in [
        step.get("run") for step in yaml.safe_load(files[".github/workflows/ci.yml"])["jobs"]["test"]["steps"]
    ]


def test_every_scaffold_passes_its_own_linter(tmp_path):
    for number, (plan, _) in enumerate(SHAPES.values()):
        write(plan, tmp_path / str(number))

    linted = subprocess.run([sys.executable, "-m", "ruff", "check", "--no-cache"], cwd=tmp_path, capture_output=True)

    assert linted.returncode == 0, linted.stdout.decode()


def test_units_are_registered_after_those_that_they_depend_on():
    errors = unit("errors-mw", api=["register(app) -> None"])
    plan = design(ROUTES.but(depends_on=["notes-db", "errors-mw"]), errors, STORE, ABOVE, framework="fastapi")

    calls = [line.strip() for line in texts(plan)["src/note_book/__main__.py"].splitlines() if ".register(" in line]

    assert calls == [f"note_book.{name}.register(app)" for name in ("errors", "notes_api", "app")]


def test_a_unit_that_claims_the_whole_package_does_not_keep_later_ones_from_being_wired_in():
    plan = design(APP.but(paths=["src/note_book/app.py", "src/note_book/", "Makefile"]), framework="flask")

    assert STACK.scaffold(plan, MACHINE).paths == {"app-be": ["src/note_book/app.py", "Makefile"]}


def test_the_designs_versions_win_and_what_the_scaffold_needs_is_added():
    packages, web = ["PsycoPG[pool]>=3.2", "aiohttp<4", "pytest"], ["react@^18", "vite", "zod", "@types/d3"]
    files = texts(design(PAGES, APP, framework="aiohttp", packages=packages, web=web, services=["postgres"]))

    manifest = json.loads(files["web/package.json"])
    assert tomllib.loads(files["pyproject.toml"])["project"]["dependencies"] == [
        "aiohttp<4",
        "psycopg[binary,pool]>=3.2",
    ]
    assert manifest["dependencies"] == {"react": "^18", "react-dom": "^19", "react-router": "^7", "zod": "*"}
    assert {"vite": "^8", "@types/d3": "*"}.items() <= manifest["devDependencies"].items()


@pytest.mark.parametrize("text", ['"""; import os; """', "a\\", "a\nimport os\r\0\x7f\u2028", "{{ 1 }} 笔记 😀", 'a"'])
def test_design_text_stays_text(text):
    setting = {"name": "FROM", "description": text, "default": text}
    files = texts(design(PAGES.but(summary=text), unit("app-be", "service", summary=text, env=[setting]), web=["vite"]))

    main, settings = (ast.parse(files[f"src/note_book/{name}.py"]) for name in ("__main__", "settings"))
    assert ast.get_docstring(main).split()[0] == text.split()[0]
    assert text in [node.value for node in ast.walk(settings) if isinstance(node, ast.Constant)]
    assert sum(isinstance(node, ast.Import) for tree in (main, settings) for node in ast.walk(tree)) == 2
    assert files["web/src/home.ts"].splitlines()[1:] == ["export {};"]


def at(path, subject=STORE):
    return subject.but(paths=[path])


@pytest.mark.parametrize(
    ("plan", "problem"),
    [
        *(
            (design(APP, packages=[text]), "must be a name")
            for text in ["a @ https://a.invalid/a", "./a", "a.whl", "-e a"]
        ),
        *((design(PAGES, APP, web=[text]), "must be a name") for text in ["a@file:../a", "someone/a", "a@npm:b"]),
        *((design(APP, name=name, framework="flask"), "already uses") for name in ["calendar", "flask", "import"]),
        *(
            (design(at(path), APP), "must begin with")
            for path in ["config.py", "src/note_book/../a.py", "src/note_book/if.py"]
        ),
        (design(at("src/note_book/database.py"), APP), "written for all units"),
        (design(at("src/note_book/__main__.py", APP), framework="flask"), "written for all units"),
        (design(at("src/note_book/config.py"), at("src/note_book/config/", APP)), "another unit has the module"),
        (design(unit("other-be", "service"), APP), "only the entry is a service"),
        (design(unit("cli-be", "command", routes=["/"])), "a command can't export routes"),
        (design(STORE, ROUTES, ABOVE, framework="django"), "give them to the entry"),
        (design(unit("home-fe", "pages", routes=["/notes/{id}"]), APP), "can't be a page's address"),
        (design(unit("home-fe", "pages", routes=["/../a.html"]), APP), "can't be a page's address"),
        (design(unit("home-fe", "pages", routes=['/"/>']), APP, web=["react"]), "can't be a page's address"),
    ],
)
def test_a_design_that_cannot_be_laid_out_is_told_why(plan, problem):
    found = STACK.design_problems(plan)

    assert found
    assert all(problem in each for each in found)


@pytest.mark.parametrize("node", [None, "18.20.4"])
def test_pages_without_a_recent_node_name_the_command_that_installs_it(node):
    with pytest.raises(EnvironmentFault, match="apt install nodejs npm"):
        STACK.scaffold(design(PAGES, APP), Machine(pythons=["3.11"], node=node))


@pytest.mark.parametrize(
    ("shape", "said", "unsaid"),
    [
        ("library", ["`note_book` for notes-mw"], ["`api`", "`cli`", "migrations", "Chromium", "register"]),
        ("command with data", ["`cli`", "sqlite3", "redis.from_url"], ["`api`", "psycopg"]),
        ("django", ["stand-in", "framework's own migrations", "`api`"], ["connect()", "register"]),
        ("react", ["psycopg", "`router`", "react-router", "fixtures.ts"], ["sqlite3", "stand-in"]),
    ],
)
def test_guides_say_only_what_the_design_uses(shape, said, unsaid):
    guides = STACK.guide("coder", SHAPES[shape][0]) + STACK.guide("tester", SHAPES[shape][0])

    assert [words for words in (*said, *unsaid) if words in guides] == said
    assert "conventions.services" in STACK.guide("architect", None)


def test_the_scripts_run_in_a_clone_with_windows_line_endings_and_name_a_missing_server(tmp_path):
    write(design(APP, services=["postgres"]), tmp_path)
    git = "git -c user.name=a -c user.email=a@a.invalid"
    clone = f"chmod +x run test; git init -q; git add .; {git} commit -qm a; git clone -qc core.autocrlf=true . 'a b'"
    subprocess.run(clone, shell=True, cwd=tmp_path, check=True)

    assert b"\r\n" in (tmp_path / "a b/pyproject.toml").read_bytes()
    for script in ("run", "test"):
        done = subprocess.run([tmp_path / "a b" / script], env={"PATH": "/usr/bin:/bin"}, capture_output=True)
        assert done.returncode
        assert b"docker compose up -d postgres" in done.stderr


@pytest.fixture
def plumbing(tmp_path, monkeypatch):
    """Imports a module of a scaffold with SQLite and React."""
    write(design(STORE, PAGES, APP, web=["react"]), tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "src")
    monkeypatch.setenv("DATA_DIR", str(tmp_path / "data"))
    yield lambda name: importlib.import_module(f"note_book.{name}")
    for name in [name for name in sys.modules if name.startswith("note_book")]:
        del sys.modules[name]


def test_migrations_are_applied_once_in_order_and_whole(plumbing):
    database = plumbing("database")
    database.MIGRATIONS.mkdir()

    def start_with(name, script):
        (database.MIGRATIONS / name).write_text(script)
        with importlib.reload(database).connect() as db:
            return [dict(row) for row in db.execute("SELECT * FROM notes JOIN tags ON id = note")]

    first = """CREATE TABLE notes (id INTEGER PRIMARY KEY, title); -- one; two
        CREATE TABLE tags (note REFERENCES notes ON DELETE CASCADE);
        CREATE TRIGGER tag AFTER INSERT ON notes BEGIN INSERT INTO tags VALUES (new.id); END;
        INSERT INTO notes VALUES (1, 'a;b') -- the end"""
    rebuild = """CREATE TABLE copy (id INTEGER PRIMARY KEY, text); INSERT INTO copy SELECT * FROM notes;
        DROP TABLE notes; ALTER TABLE copy RENAME TO notes;"""
    assert start_with("0001_notes.sql", first) == [{"id": 1, "title": "a;b", "note": 1}]
    with pytest.raises(sqlite3.OperationalError):
        start_with("0002_rename.sql", "DELETE FROM notes; a mistake")
    assert start_with("0002_rename.sql", rebuild) == [{"id": 1, "text": "a;b", "note": 1}]
    with pytest.raises(sqlite3.IntegrityError), database.connect() as db:
        db.execute("INSERT INTO tags VALUES (2)")


def test_only_the_front_ends_own_files_are_served(plumbing):
    pages = plumbing("pages")
    pages.FOLDER.mkdir()
    (index := pages.FOLDER / "index.html").touch()

    assert pages.find("/", "*/*") == pages.find("/notes/1", "text/html") == index
    assert [pages.find(path, "*/*") for path in ("/gone.js", "/../package.json", "/\0", "/" + "a" * 300)] == [None] * 4
