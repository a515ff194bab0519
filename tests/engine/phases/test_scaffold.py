"""How a design reaches the product: generated files, the units' work, and what the record keeps."""

import pytest

from devloop.api import EnvironmentFault
from devloop.engine.product.generated import in_the_way
from devloop.records.proof.checks import InstallFailed
from devloop.testing.scripted import write
from tests.engine.parts import prompts, requests
from tests.support import words
from tests.support.words import UNIT, codes


def with_packages(*packages):
    return words.design(packages=packages).conventions


def history(project):
    return project.product("log", "--reverse", "--format=%s", project.shipped).splitlines()


async def test_the_record_has_a_commit_for_each_stage_and_one_for_code_that_took_three_attempts(build, script):
    script["coder"] = [codes(word="'no'"), codes(word="'nope'"), codes()]

    project = await build()

    assert project.git("show", "--name-only", "--format=%s", "HEAD~4").split() == [
        "init:",
        "a",
        "new",
        "project",
        ".gitignore",
    ]
    assert project.subjects[1].startswith("prd: rev 1")
    assert [each for each in project.subjects if each.startswith("code")] == [f"code({UNIT}): retry · attempt 3"]
    assert project.tags == ["shipped-v1-1"]
    assert history(project) == ["Set up words", "Done."]


async def test_a_package_that_cannot_be_had_goes_back_to_the_architect(build, installing, model):
    installing.append(InstallFailed("The install failed: there is no flusk."))

    project = await build()

    assert (project.tags, len(project.calls("architect"))) == (["shipped-v1-1"], 1)
    assert "there is no flusk" in requests(model, "architect")[-1].latest


async def test_what_the_machine_lacks_stops_before_any_coder_and_the_architect_is_paid_once(build, installing, model):
    installing += [EnvironmentFault("Run `apt install postgresql`.")] * 2

    project = await build()
    assert (project.outcome, "apt install postgresql" in project.told) == ("environment", True)
    assert project.calls("coder") == []

    assert ((await project.say("/resume")).tags, len(requests(model, "architect"))) == (["shipped-v1-1"], 1)


@pytest.mark.extended
async def test_a_design_that_could_not_be_tried_at_first_still_goes_back_for_a_bad_package(build, installing, model):
    installing += [EnvironmentFault("The index is down."), InstallFailed("The install failed: there is no flusk.")]

    assert (await build()).tags == ["shipped-v1-2"]
    assert "there is no flusk" in prompts(model, "architect", "revise")[0]


@pytest.mark.extended
async def test_a_revision_of_documents_cases_and_packages_calls_no_coder(build, script):
    project = await build()
    script["pm/incremental"] = [words.revision("Explain it."), words.revision("Take six.")]
    script["architect"] = words.patch(readme="Explained.", cases=[words.case(case_id="again")])
    await project.say("Explain it.")
    script["architect"] = words.patch(conventions=with_packages("six"))
    await project.say("Take six.")

    assert (project.tags[-1], len(project.calls("coder")), len(project.calls("tester"))) == ("shipped-v3-3", 1, 1)
    assert history(project)[2:] == ["Update the documentation", "Update the project for the new design"]
    assert ("Explained." in project.file("README.md"), project.file("pyproject.toml")) == (True, "six\n")
    assert "Unit tests passed: 1. Integration cases passed: 2 of 2." in project.told


@pytest.mark.extended
async def test_a_contract_that_changes_under_the_same_criteria_is_coded_again_and_may_need_no_edit(build, script):
    project = await build()
    script["pm/incremental"] = words.revision()
    script["architect"] = words.patch(words.unit().but(summary="Says a short word."))

    await project.say("Keep it short.")

    assert (project.tags[-1], project.calls("coder")[1:]) == ("shipped-v2-2", [("revise", UNIT)])
    assert "not proven" not in project.told


@pytest.mark.extended
async def test_generated_files_merge_with_edits_and_a_conflict_is_left_to_the_coder(build, script, model):
    script["architect/generate"] = words.design(packages=["a", "b", "c", "d"])
    script["coder/implement"] = codes(write("pyproject.toml", "mine\na\nb\nc\nd\n"))
    project = await build()
    script["pm/incremental"] = [words.revision("One."), words.revision("Two.")]

    script["architect"] = words.patch(conventions=with_packages("a", "b", "c", "d", "e"))
    assert (await project.say("Add e.")).file("pyproject.toml") == "mine\na\nb\nc\nd\ne\n"

    script["architect"] = words.patch(
        words.unit(word="Hi"), conventions=with_packages("first", "a", "b", "c", "d", "e")
    )
    assert (await project.say("Add another.")).file("pyproject.toml") == "mine\na\nb\nc\nd\ne\n"
    assert "+first" in prompts(model, "coder")[-1]
    assert ["pyproject.toml"] in [notice.lines for notice in project.folder.notices()]


@pytest.mark.extended
async def test_a_coder_cannot_take_a_document_away_from_the_design(build, script, model):
    script["coder"] = codes(write("README.md", "Mine"))

    assert "Says words." in (await build()).file("README.md")
    assert "README.md: it is written from the design" in requests(model, "coder")[-1].latest


async def test_a_waived_test_stays_in_the_code_and_the_readme_says_that_it_fails(build, script):
    script["tester"] = words.checks(ac1_odd="word() == 'odd'")
    project = await build(retry_budget=1)
    [bug] = project.state.bugs

    await project.say(f"/wontfix {bug} Never mind.\n/resume")

    assert (project.tags, "test_ac1_odd" in project.file(words.tests_file())) == (["shipped-v1-1"], True)
    assert all(words.id_of("ac1_odd") in text for text in (project.file("README.md"), project.told))
    assert "Unit tests passed: 1." in project.told


@pytest.mark.parametrize(
    ("present", "is_blocked"),
    [("docs", True), ("docs/PRD.md/x", True), ("docs/prd.md", True), ("docs/PRD.md", False), ("docs/x.md", False)],
)
def test_a_generated_file_never_takes_the_place_of_something_else(present, is_blocked):
    assert bool(in_the_way({present}, ["docs/PRD.md"])) is is_blocked
