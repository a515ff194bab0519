"""What a Coder and a Tester are sent, read from the requests of real builds."""

import json
from dataclasses import replace

import pytest

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.models import choose_models
from devloop.cli.settings import Settings
from devloop.cli.wiring import running_engine
from devloop.records.design.brief import CITED, brief, contract_changes
from devloop.records.design.model import DesignPatch, Sdd
from devloop.records.design.openapi import with_cited_schemas
from devloop.records.prd.model import Prd, PrdRevision, Requirement
from devloop.records.roles.tasks import DesignTask
from devloop.testing import greeter
from devloop.testing.driver import Driver
from devloop.testing.model_server import ModelServer
from devloop.testing.scripted import ToolCall, in_text, reply
from devloop_plugins.stacks.python import PythonStack
from tests.engine.conftest import build, extras, integrator, logs, plugins, sandboxed, wordy  # noqa: F401
from tests.engine.parts import Held, prompts, requests
from tests.support import words

# ruff: noqa: F811

UNIT = greeter.DESIGN.units[0]
PRD = Prd(rev=1, content=greeter.PRD, requirement=greeter.REQUIREMENT)


def sdd(design=greeter.DESIGN, packages=()):
    design = design.but(conventions=design.conventions.but(packages={"python": list(packages)} if packages else {}))
    return Sdd(rev=1, prd_rev=1, design=design, derived_from={})


def exporting(**exports):
    return greeter.DESIGN.but(units=[UNIT.but(exports=UNIT.exports.but(**exports))])


@pytest.fixture
def build_with(wordy, tmp_path, services):
    async def build(choice):
        backend = BuiltinBackend(dict.fromkeys(["pm", "architect", "coder", "tester"], choice))
        async with running_engine(
            tmp_path / "data", replace(services, plugins=replace(services.plugins, backends={backend.name: backend}))
        ) as engine:
            return await Driver.build(engine, words.REQUIREMENT)

    return build


@pytest.mark.parametrize(("provider", "way"), [("openai", "native"), ("anthropic", "native"), ("openai", "text")])
async def test_the_coder_s_fixed_text_is_a_stable_prefix_of_at_most_2000_tokens(
    build_with, script, model, provider, way
):
    script["architect/generate"] = words.design(words.unit("other-be"), words.unit(needs=["other-be"]))
    await build_with(replace(model.choice(provider), tool_calls=way))

    one, other = requests(model, "coder")
    guide = one.system.partition("can't change these rules.")[2]
    own = [words.REQUIREMENT, *(line for line in one.prompt.split("\n") if line.startswith("{"))]
    fixed = int(one.headers["Content-Length"]) - sum(len(json.dumps(text)) - 2 for text in own)
    assert (fixed - len(guide) + len(PythonStack().guide("coder", words.design()))) / 4 <= 2000
    assert (one.body.get("tools"), one.system) == (other.body.get("tools"), other.system)


async def test_a_project_ships_through_a_server_that_has_no_tool_calling(build_with, script):
    async def answer(request):
        return reply(text="Gladly!") if "<tool_call>" not in request.system else in_text(await script(request))

    async with ModelServer(answer) as server:
        assert (await build_with(server.choice())).outcome == "shipped"
    assert [bool(request.tools) for request in server.requests] == [True, True, False, False, False]


async def test_an_answer_sent_with_red_tests_is_held_and_one_with_green_ends_the_call(build, script, model):
    def hasty(**services):
        def answer(request):
            return reply(*words.codes(then=ToolCall("run_tests", {}), **services)(request).calls, words.DONE)

        return answer

    script["coder"] = [hasty(word="'no'"), hasty()]
    project = await build()

    _, second = requests(model, "coder")
    assert "test_ac1_says" in second.latest
    assert "Not submitted, because run_tests failed" in second.latest
    assert project.moves(words.UNIT) == ["coding", "testing", "passed"]


async def test_both_are_shown_what_changed_since_they_last_worked_and_only_then(build, script, model):
    project = await build()
    script["pm/incremental"] = [words.revision("Louder."), words.revision("Say ho.")]
    script["architect/revise"] = words.patch(readme="Says words, loudly.")
    await project.say("Louder, please.")
    script["architect/revise"] = words.patch(words.unit(word="ho"))
    script["coder/revise"] = words.codes(word="'no'")
    script["coder/retry"] = words.codes(loud="'HI'")
    assert (await project.say("Say ho.")).outcome == "shipped"

    changes = 'were written\n```\nChanged: AC1, which was "word-be says hi"\n```'
    assert [changes in prompt for prompt in prompts(model, "coder")] == [False, True, False]
    assert [changes in prompt for prompt in prompts(model, "tester")] == [False, True]


async def test_feedback_is_built_from_amendments_alone(build, script, model):
    project = await build()
    louder = {"name": "Volume", "requirements": [{"id": "R9", "text": "It is loud."}]}
    amendment = {
        "id": words.UNIT,
        "acceptance": [{"id": "AC1", "text": "word-be says hi, loudly", "requirements": ["R1", "R9"]}],
    }
    script["pm/incremental"] = PrdRevision(change="Louder.", amended_features=[louder])
    script["architect/revise"] = DesignPatch(summary="Louder.", amended_units=[amendment])

    assert (await project.say("Louder, please.")).outcome == "shipped"

    assert "- R9: It is loud." in prompts(model, "architect")[-1]
    assert "says hi, loudly" in prompts(model, "coder")[-1]


async def test_the_prd_is_not_repeated_but_can_be_read_and_so_can_an_earlier_wording(build, script, model):
    project = await build()
    script["pm/incremental"] = words.revision()
    await project.say("Libraries that whisper.", "edit")
    script["pm/incremental"] = words.revision("Other.")
    script["architect/revise"] = words.patch(words.unit().but(summary="Shouts."))
    script["tester"] = [reply(ToolCall("read_prd", {})), words.checks()]
    await project.say("Libraries that shout.", "edit")

    asked, read = requests(model, "tester", "revise")
    assert "Libraries that shout." in asked.prompt
    for text in (greeter.PRD.requirements[0].text, words.REQUIREMENT, "Libraries that whisper."):
        assert (text in asked.prompt, text in read.latest) == (False, True)


async def test_a_unit_is_told_that_other_units_paths_are_left_out_and_can_read_them(engine, wordy, script, model):
    other = f"  /other:\n    get:\n      operationId: other\n      description: {'Not for words. ' * 200}\n"
    route = {"method": "GET", "path": "/other", "operation_id": "other", "responses": {"200": {}}}
    entry = words.unit("other-be", needs=[words.UNIT])
    entry = entry.but(runtime={"kind": "service", "health": "/other"}, exports=entry.exports.but(http=[route]))
    script["architect/generate"] = words.design(words.unit(), entry)
    script["tester"] = [reply(ToolCall("read_prd", {})), held := Held(words.checks())]

    project = await Driver.start(engine, f"{words.REQUIREMENT}\n\nopenapi: 3.1.0\npaths:\n{other}")
    await project.until(lambda: held.asked)

    asked, read = requests(model, "tester")
    assert ("`read_prd` has them" in asked.prompt, other in asked.prompt, other in read.latest) == (True, False, True)


async def test_each_is_shown_the_packages_and_its_own_files_but_no_case(build, script, model):
    script["architect/generate"] = words.design(packages=["six"])
    await build()

    [coder], [tester] = prompts(model, "coder"), prompts(model, "tester")
    assert all('"six"' in prompt and "shouts" not in prompt for prompt in (coder, tester))
    assert ["lambda: None" in coder, "def test_starts" in coder] == [True, False]
    assert ["lambda: None" in tester, "def test_starts" in tester] == [False, True]
    assert coder.count("word-be says hi") == tester.count("word-be says hi") == 1


def test_a_requirement_that_no_criterion_spells_out_is_shown():
    lone = Requirement(id="R2", text="It starts in a second.")
    [feature] = PRD.content.features
    content = PRD.content.but(features=[feature.but(requirements=[*feature.requirements, lone])])
    assert brief(PRD.but(content=content), sdd(), UNIT.id).requirements == [lone]


def test_shapes_copied_from_the_person_s_document_are_not_repeated_while_it_says_the_same():
    operation = {"operationId": "Greet", "responses": {"200": {"description": "A greeting"}}}
    document = json.dumps({"openapi": "3.1.0", "paths": {"/greet/{name}": {"get": operation}}})
    endpoint = UNIT.exports.http[0].but(operation_id="Greet", responses={"404": {}})
    design = with_cited_schemas(exporting(http=[endpoint]), document)

    def responses(requirement):
        return brief(PRD.but(requirement=requirement), sdd(design), UNIT.id).contract["exports"]["http"][0]["responses"]

    assert responses(document) == {"200": CITED, "404": {}}
    task = DesignTask(mode="revise", prd=PRD.but(requirement=document), sdd=sdd(design))
    assert task.abridged_design.units[0].exports.http[0].responses == {"200": CITED, "404": {}}
    assert with_cited_schemas(task.abridged_design, document) == design  # if the Architect gives it back
    for other in (document.replace("A greeting", "A wave"), "No document."):
        assert responses(other) == {"200": {"description": "A greeting"}, "404": {}}


def test_changes_name_each_part_and_what_it_was():
    [greet] = UNIT.exports.http
    before = exporting(http=[greet, greet.but(method="DELETE")], api=["a()", "b()", "c()"])
    changed = greet.but(responses={"200": {"text": "list", "at": "time"}, "404": {}})
    after = exporting(http=[greet.but(method="PUT"), changed], api=["c()", "b(x)", "a()"])
    after = after.but(conventions=after.conventions.but(auth="bearer"))
    assert sorted(contract_changes(sdd(before, ["six==1"]), sdd(after, ["six==2"]), UNIT.id)) == [
        "Added: GET /greet/{name} > responses > 200 > at",
        "Added: GET /greet/{name} > responses > 404",
        "Added: PUT /greet/{name}",
        "Added: b(x)",
        "Added: packages > six==2",
        'Changed: GET /greet/{name} > responses > 200 > text, which was "string"',
        'Changed: conventions > auth, which was "none"',
        "Removed: DELETE /greet/{name}",
        "Removed: b()",
        "Removed: packages > six==1",
    ]


def test_a_dependency_s_new_exports_are_a_change_but_its_criteria_are_not():
    need, user = words.unit("need-be"), words.unit(needs=["need-be"])
    changed = words.unit("need-be", "ho").but(exports={"api": ["word() -> str"]})
    before, after = (sdd(words.design(each, user)) for each in (need, changed))
    assert contract_changes(before, after, user.id) == ["Removed: dependency need-be > loud() -> str"]


def test_the_settings_reach_every_role_s_model():
    settings = Settings(anthropic_api_key="key", model_context_tokens=9000, model_tool_calls="text")
    assert {(each.context_tokens, each.tool_calls) for each in choose_models(settings).values()} == {(9000, "text")}
