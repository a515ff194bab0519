from dataclasses import dataclass

import pytest

from devloop.api import Environment, EnvironmentFault, Machine, UsageError
from devloop.environments.finding import MAX_CANDIDATES, find_recipes
from devloop.environments.written import read_recipe
from devloop.records.recipe import Recipe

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
        Recipe(environments=[awkward, awkward.but(root=".")], source="rules"),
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


async def test_each_root_falls_back_on_its_own():
    rules = [Rule([("web", "w1"), ("web", "w2")]), Rule([]), Rule([("api", "a1"), ("api", "a2"), ("lib", "l1")])]
    found = [
        " ".join(each.test for each in recipe.environments) for recipe in await find_recipes(Files(), rules, MACHINE)
    ]
    assert found == ["a1 l1 w1", "a2 l1 w1", "a1 l1 w2", "a2 l1 w2"]
    many = Rule([(f"root{number}", test) for number in range(50) for test in "ab"])
    assert len(await find_recipes(Files(), [many], MACHINE)) == MAX_CANDIDATES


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
