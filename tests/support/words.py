"""Projects of any shape that are quick to build: each unit is a plain library that says a word.

A unit's suite calls `word()` and its integration case calls `loud()`, so code can pass L1 and fail L2.
"""

import re

from devloop.records.design.model import Design, DesignPatch, UnitDesign
from devloop.records.integration.cases import Case
from devloop.records.prd.model import PrdRevision
from devloop.records.roles.triage import Diagnosis, ProposedPatch
from devloop.testing.script import DONE
from devloop.testing.scripted import reply, write

REQUIREMENT = "Libraries that each say a word, softly or loudly."
UNIT = "word-be"


def unit(unit_id=UNIT, word="hi", needs=()):
    return UnitDesign(
        id=unit_id,
        summary="Says a word.",
        depends_on=list(needs),
        paths=[code_file(unit_id)],
        runtime={"kind": "library"},
        exports={"api": ["word() -> str", "loud() -> str"]},
        acceptance=[{"id": "AC1", "text": f"{unit_id} says {word}", "requirements": ["R1"]}],
    )


def case(unit_id=UNIT, word="hi", case_id="shouts", expression="loud()"):
    call = f"$ python -c 'from words.{_module(unit_id)} import *; print({expression})'"
    return Case(id=case_id, steps=[{"unit": unit_id, "call": call, "expect": {"status": 0, "stdout": word.upper()}}])


def design(*units, packages=()):
    """The last unit is the entry, and has the one case."""
    units = units or [unit()]
    return Design(
        name="words",
        conventions={"framework": "none", "errors": "none", "packages": {"python": list(packages)}},
        units=list(units),
        entry=units[-1].id,
        cases=[case(units[-1].id)],
        readme="Says words.",
    )


def patch(*units, **changes):
    return DesignPatch(summary="The design follows.", units=list(units), **changes)


def revision(change="Something is different.", **changes):
    return PrdRevision(change=change, background=change, **changes)


def diagnosis(category, *units, confidence=0.9, evidence='integration/spec.json: "cases"'):
    proposal = ProposedPatch(target_section=UNIT, op="replace", text="Say what loud() gives.")
    return Diagnosis(
        root_cause="loud() does not give the word in capitals.",
        category=category,
        affected_units=list(units),
        proposed_sdd_patch=proposal if category == "contract_mismatch" else None,
        confidence=confidence,
        evidence=[evidence],
    )


def source(word="'hi'", loud="word().upper()", preamble=""):
    """`word` and `loud` are expressions."""
    return f"{preamble}\n\ndef word():\n    return {word}\n\n\ndef loud():\n    return {loud}\n# ruff: noqa\n"


def suite(unit_id=UNIT, check="word() == 'hi'", **more):
    """One test for AC1, and one for each further check by its name."""
    tests = [f"def test_{name}():\n    assert {it}\n" for name, it in {"ac1_says": check, **more}.items()]
    return "\n\n".join([f"from words.{_module(unit_id)} import loud, word  # noqa\n", *tests])


def codes(*first, then=DONE, **services):
    """A Coder's reply. With no arguments, it meets the contract in its prompt."""

    def answer(request):
        code = source(**{"word": repr(_word(request)), **services})
        return reply(*first, write(code_file(request.call.unit_id), code), then)

    return answer


def checks(check=None, then=DONE, **more):
    """A Tester's reply. With no arguments, it tests the contract in its prompt."""

    def answer(request):
        tests = suite(request.call.unit_id, check or f"word() == {_word(request)!r}", **more)
        return reply(write(tests_file(request.call.unit_id), tests), then)

    return answer


def by_unit(otherwise, **answers):
    """A reply that depends on the unit, which is named as its module is."""
    return lambda request: answers.get(_module(request.call.unit_id), otherwise)(request)


def code_file(unit_id=UNIT):
    return f"src/words/{_module(unit_id)}.py"


def tests_file(unit_id=UNIT):  # noqa: PT028 - it is no test
    return f"tests/test_{_module(unit_id)}.py"


def id_of(test="ac1_says", unit_id=UNIT):
    return f"tests.test_{_module(unit_id)}::test_{test}"


def _word(request):
    return re.search(rf"\b{request.call.unit_id} says (\w+)", request.prompt)[1]


def _module(unit_id):
    return unit_id.replace("-", "_")
