from dataclasses import dataclass

import pytest

from devloop.api import Environment, EnvironmentFault, Machine, Omitted, UsageError
from devloop.environments.finding import MAX_CANDIDATES, find_recipes
from devloop.environments.written import read_recipe
from devloop.records.proof.recipe import Recipe

MACHINE = Machine(pythons=["3.12"])
WRITTEN = """\
label: bot
environment:
  install: uv sync --frozen   # the only step with a network
  test: pytest --junitxml=$JUNIT_XML
  checks: [ruff check ., mypy]
  tests: ["tests/**"]
  services: [postgres]
"""


class Files(dict):
    paths = property(list)

    async def read(self, path):
        return self.get(path)


@dataclass
class Rule:
    proposals: list
    name: str = "go"
    sources = property(lambda self: [f"*.{self.name}"])

    async def propose(self, files, machine):
        if not self.proposals:
            raise EnvironmentFault("Install Go.")
        return [Environment(root=root, test=test) for root, test in self.proposals]


@pytest.mark.parametrize(
    "saved",
    [
        WRITTEN.encode("utf-8-sig").replace(b"\n", b"\r\n"),
        WRITTEN.encode("utf-16"),
        WRITTEN.replace("[postgres]", "PostgreSQL").replace('["tests/**"]', "tests/**").encode(),
        WRITTEN.replace("environment:", "Environment:\n  root: ./\n  build:").encode(),
        WRITTEN.replace("  install", "- install").encode(),
    ],
)
def test_a_recipe_as_people_save_it(saved):
    assert read_recipe(saved) == read_recipe(WRITTEN.encode())


def test_a_recipe_is_shown_as_it_can_be_pinned():
    awkward = Environment(root="web app", install="a: b\nc # d", test="true", checks=["*"], start="./run")
    for recipe in (
        read_recipe(WRITTEN.encode()),
        Recipe(environments=[awkward, awkward.but(root="."), awkward.but(name="b", sources=["*.b"])], source="rules"),
    ):
        assert read_recipe(recipe.to_yaml().encode()).environments == recipe.environments


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("environment:\n  test: a\n  instal: b", 'line 3: an environment has no "instal". Did you mean install?'),
        ("environment:\n  install: b", "line 2: add the command that runs the tests"),
        ("environment: pytest", 'line 1: write "name: value"'),
        ("environment:\n  test: a\n  test: b", "line 3: test is set twice"),
        ("environment:\n  test: a\n  services: [mysql]", "line 3: services: Input should be 'postgres' or 'redis'"),
        ("environment:\n  test: a\n  root: ../b", "line 3: root: root must be a folder inside"),
        ("environment:\n  test: a\n  root: /etc", "line 3: root: root must be a folder inside"),
        ("environment:\n- test: a\n- test: b", "line 3: the root . has an environment already"),
        ("environment:\n  test: a\n  checks:\n  - echo a: b", "line 4: write text here"),
        ("environment:\n  test: a\n  tests: **/a", "line 3: this is not YAML"),
        ("#" * 16_001, "larger than the limit"),
    ],
    ids=lambda text: text[:40],
)
def test_mistakes_are_named_by_line(text, message):
    with pytest.raises(UsageError) as error:
        read_recipe(text.encode())
    assert message in str(error.value)


async def test_a_written_recipe_comes_before_the_rules():
    rules = [Rule([(".", "guess")])]
    (written,) = await find_recipes(Files({".github/devloop.yaml": WRITTEN.encode()}), rules, MACHINE)
    (guessed,) = await find_recipes(Files({".github/devloop.yml": b"label: bot"}), rules, MACHINE)
    assert (written.source, guessed.source) == ("written", "rules")


PY, JS = Rule([(".", "p1"), (".", "p2")], "py"), Rule([(".", "j1")], "js")


@pytest.mark.parametrize(
    ("rules", "paths", "candidates", "omitted"),
    [
        ([PY], ["test_a.py", "examples/a.test.js"], [".=p1", ".=p2"], []),
        ([PY, JS], ["test_a.py", "a.test.js"], ["(py)=p1 (js)=j1", "(py)=p2 (js)=j1"], []),
        ([Rule([("web", "w1"), ("web", "w2")], "js"), PY], [], [".=p1 web=w1", ".=p2 web=w2"], []),
        ([JS, Rule([])], ["a_test.go"], [".=j1"], ["The go tests at the top were not run. Install Go."]),
        ([JS], ["spec/a_spec.rb", "spec/b_spec.rb"], [".=j1"], ["such files as spec/a_spec.rb."]),
        ([Rule([("web", "w1")], "js")], ["web/a.test.js", "e2e/a.spec.js"], ["web=w1"], ["as e2e/a.spec.js."]),
        ([Rule([(".", "all")], "*"), JS], ["a.test.js"], [".=all", ".=j1"], []),
    ],
)
async def test_rules_are_combined_and_what_none_runs_is_named(rules, paths, candidates, omitted):
    recipes = await find_recipes(Files.fromkeys(paths), rules, MACHINE)

    assert [" ".join(f"{each.label}={each.test}" for each in recipe.environments) for recipe in recipes] == candidates
    assert all(words in str(each) for words, each in zip(omitted, recipes[0].omitted, strict=True))


async def test_the_cap_on_candidates_drops_no_root():
    many = Rule([(f"root{number}", test) for number in range(20) for test in "abcdefghij"])
    assert [len(each.environments) for each in await find_recipes(Files(), [many], MACHINE)] == [20] * MAX_CANDIDATES


@pytest.mark.parametrize(
    ("path", "owners", "is_uncovered"),
    [
        ("tests/test_a.py", ["(py)"], False),
        ("tests/a.test.js", ["(js)"], False),
        ("tests/a_test.go", [], True),
        ("tests/data.json", ["(py)", "(js)"], False),
        ("web/test_a.py", ["(py)"], False),
        ("web/a.js", [], True),
        ("web/style.css", [], True),
        ("web/README.md", [], False),
    ],
)
def test_files_belong_to_their_languages(path, owners, is_uncovered):
    environments = [Environment(name=name, sources=[f"*.{name}"], test="t") for name in ("py", "js")]
    omitted = [Omitted(name="go", sources=["*.go"], reason=""), Omitted(root="web", sources=["*.js"], reason="")]
    recipe = Recipe(environments=environments, source="rules", omitted=omitted)

    assert [each.label for each in environments if recipe.test_files(each, [path])] == owners
    assert recipe.uncovered([path]) == [path] * is_uncovered


async def test_a_missing_toolchain_is_named_when_nothing_else_applies():
    assert await find_recipes(Files(), [], MACHINE) == []
    with pytest.raises(EnvironmentFault, match="Install Go"):
        await find_recipes(Files(), [Rule([])], MACHINE)


def test_a_command_of_several_lines_is_shown_as_a_block():
    recipe = Recipe(environments=[Environment(test="one 'a'\ntwo")], source="rules")
    assert recipe.to_yaml() == "environment:\n  test: |-\n    one 'a'\n    two\n"


def test_files_belong_to_their_roots():
    top, web = Environment(test="t"), Environment(root="web", test="t", tests=["/spec/"], manifests=["patches/"])
    recipe = Recipe(environments=[top, web], source="written")
    paths = [
        "tests/data.json",
        "a/b_test.go",
        "web/spec/a.js",
        "spec/a.js",
        "src/testing.py",
        "web/patches/x",
        "a/go.mod",
    ]
    assert [path for path in paths if recipe.is_test(path)] == paths[:3]
    assert [path for path in paths if recipe.is_manifest(path)] == paths[-2:]
    assert recipe.test_files(top, paths[:3]) == paths[:2]
    assert recipe.test_files(web, paths[:3]) == ["spec/a.js"]
