"""New software is reviewed too, and its risky decisions reach people. Stand-ins play the roles."""

import pytest

from devloop import api
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.testing.driver import Driver

RISKY = [
    "Any signed-in member can read everyone's address. Say “only admins” to narrow it.",
    "With no gateway, payment is simulated, and the invoice says so. Name a gateway to charge for real.",
]


@pytest.fixture
def plugins(stand_ins):
    scope = stand_ins.prd.scope.but(to_check=RISKY, assumptions=["Unknown ids give 404."])
    stand_ins.prd = stand_ins.prd.but(scope=scope)
    return [stand_ins]


def once(stand_ins, name, answer):
    """Has a role's next call give this answer, and returns the list that its task is put in."""
    tasks = []

    async def say(task, context):
        tasks.append(task)
        return answer

    next(role for role in [*stand_ins.roles, *stand_ins.reviewers] if role.name == name).mishaps.append(say)
    return tasks


def shipped(project):
    assert project.outcome == "shipped", project.told
    return project.folder.read(layout.shipment(project.state.project.shipped_tag), Shipment).change


async def test_an_objection_to_new_software_gets_a_test_and_a_repair_before_the_first_tag(engine, stand_ins):
    # The stand-in Coder ends its file with the id of the last requirement that it met.
    fault = api.Objection(problem="Anyone may become owner.", path="app.txt", command="tail -n1 app.txt", shows="AC1")
    first = once(stand_ins, "reviewer", api.Review(objections=[fault]))
    once(stand_ins, "reviewer", api.Review())

    project = await Driver.build(engine)

    assert [mode for mode, _ in project.calls("tester")] == ["write", "regression"]
    assert [(bug.title, bug.status) for bug in project.state.bugs.values()] == [(fault.problem, "verified")]
    assert project.tags == ["shipped-v1-1"]
    assert (first[0].has_old_code, first[0].paths) == (False, ["app.txt", "tests/test_ac1_greets"])
    assert shipped(project).decisions == [*RISKY, "Unknown ids give 404."]

    later = once(stand_ins, "reviewer", api.Review())
    unit = project.state.sdd.design.units[0]
    waving = unit.but(acceptance=[*unit.acceptance, {"id": "AC2", "text": "It waves.", "requirements": ["R2"]}])
    once(stand_ins, "architect", api.DesignPatch(summary="Waves.", units=[waving]))
    await project.say("Also wave.")

    assert (later[0].has_old_code, later[0].is_follow_up) == (True, True)
    assert "+app-be.FIX1" not in later[0].diff
    assert shipped(project).review.defects == []


async def test_the_architect_can_send_a_decision_back_once_and_its_words_never_become_peoples(engine, stand_ins):
    once(stand_ins, "architect", api.Challenge(decision="can read everyone's address", reason="That leaks."))
    once(stand_ins, "pm", stand_ins.prd)
    safer = "Only admins read addresses. Say so to widen it."
    asked = once(
        stand_ins, "pm", api.PrdRevision(change="Narrow it.", removed=RISKY[:1], added_to_scope={"to_check": [safer]})
    )

    project = await Driver.build(engine)

    assert [(each.author, each.by_role) for each in asked[0].feedback] == [("The Architect", True)]
    assert shipped(project).decisions[:2] == [RISKY[1], safer]
    assert project.state.prd.feedback == []
