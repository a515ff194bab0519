"""The text of a change's pull request."""

import re

import pytest
from markdown_it import MarkdownIt

from devloop.github.api import markdown
from devloop.github.text.change import description, draft_warning, title
from devloop.github.text.check_runs import change_check
from devloop.github.text.template import filled_template
from devloop.records.change.model import ChangeBase, OldTestEdit
from devloop.records.change.shipped import ShippedChange, ShippedCriterion
from devloop.records.proof.recipe import Environment, Recipe
from devloop.records.proof.reports import Counts
from devloop.records.proof.verdict import Verdict
from devloop.records.state.project import Usage

CRITERION = ShippedCriterion(id="R1", text="Runs become one hyphen.", status="proven", tests=["t.py::test_runs"])
VERDICT = Verdict(green=True, after=Counts(passed=3))
BASE = ChangeBase(
    branch="main",
    commit="b" * 40,
    recipe=Recipe(environments=[{"test": "pytest"}], source="written"),
    baseline=Counts(),
)
SHIPPED = ShippedChange(
    commit="c" * 40, base=BASE, title="fix: slugs", summary="Why.", criteria=[CRITERION], verdict=VERDICT
)
USAGE = Usage(requests=3, input_tokens=4000, cost_usd=0.021)


def with_recipe(**commands):
    return {"base": BASE.but(recipe=Recipe(environments=[Environment(test="pytest", **commands)], source="rules"))}


def filled_with(words, times=1):
    many = [words] * times
    return SHIPPED.but(
        **dict.fromkeys(("title", "summary", "pull_request"), words),
        **dict.fromkeys(("decisions", "cannot_do", "not_proven"), many),
        base=BASE.but(branch=words),
        criteria=[CRITERION.but(text=words, tests=many)] * times,
        edits=[OldTestEdit(test=words, quote=words, reason=words)] * times,
        verdict=VERDICT.but(**dict.fromkeys(("edited_tests", "changed_settings", "already_failing"), many)),
    )


def test_a_plain_fix_says_no_more_than_this():
    assert description(SHIPPED, USAGE, fixes="#7").split("\n\n") == [
        "Why.",
        "Fixes #7",
        "### Proof",
        "| Requirement | Test |\n| --- | --- |\n"
        "| Runs become one hyphen. | Failed before, passes now:<br>`t.py::test_runs` |",
        "On a clean checkout of ccccccc, 3 tests passed. The old code is `main` at bbbbbbb.",
        "<sub>Written by DevLoop for 4,000 tokens (about $0.02).</sub>",
    ]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"decisions": ["Tabs count."]}, "### Decisions to check\n\n- Tabs count."),
        ({"cannot_do": ["Mail it."]}, "### Asked for, but not done\n\n- Mail it."),
        ({"not_proven": ["R1 is not proven."]}, "| R1: Runs become"),
        ({"criteria": [CRITERION.but(status="unproven")]}, "hyphen. | **Not proven** |"),
        ({"criteria": [CRITERION.but(status="preserved")]}, "Passes before and after:<br>`t.py::test_runs`"),
        (
            {"edits": [OldTestEdit(test="t.py::a", quote="not two", reason="It wanted two")]},
            "`t.py::a`: It wanted two (“",
        ),
        ({"verdict": VERDICT.but(edited_tests=["t.py"])}, "Existing test files that changed: `t.py`."),
        ({"verdict": VERDICT.but(changed_settings=["tox.ini"])}, "settings that changed\n\n- `tox.ini`"),
        ({"verdict": VERDICT.but(already_failing=["x"], left_out={"already_failing": 2})}, "this change (3): `x`"),
        ({"verdict": VERDICT.but(exit_code_only=["make"])}, "the test command passed"),
        (with_recipe(checks=["ruff", "mypy"]) | {"verdict": VERDICT.but(failing_checks=["mypy"])}, "passed: `ruff`."),
        (with_recipe(install="npm i @scope/a"), "```yaml\nenvironment:\n  install: npm i @scope/a\n"),
        (with_recipe(install="echo fixes GH-1"), "fixes GH-\u20601"),
    ],
)
def test_each_part_appears_when_it_has_something_to_say(changes, words):
    assert words in description(SHIPPED.but(**changes), USAGE)
    assert words not in description(SHIPPED, USAGE)


def test_a_summary_that_the_template_holds_is_said_once():
    assert description(SHIPPED.but(pull_request="## What\nWhy."), USAGE).startswith("## What\nWhy.\n\n### Proof")


@pytest.mark.parametrize(
    ("status", "is_draft", "warning", "conclusion"),
    [
        ("proven", False, "^$", "success"),
        ("unproven", True, "so this is a draft", "neutral"),
        ("untestable", False, "did not allow a draft", "neutral"),
    ],
)
def test_what_is_not_proven_is_never_shown_as_green(status, is_draft, warning, conclusion):
    shipped = SHIPPED.but(criteria=[CRITERION.but(status=status)])

    assert re.search(warning, draft_warning(shipped, is_draft=is_draft))
    assert change_check(shipped).conclusion == conclusion


@pytest.mark.parametrize(
    ("template", "shown"),
    [
        ("## Why <!-- Say\nwhy -->\n**Bold** and `a_b`", "## Why\n**Bold** and `a_b`"),
        (
            "- [x] Tests pass\n  * [X] Docs\n1. [ ] Read\n[x] Bare",
            "- [ ] Tests pass\n  * [ ] Docs\n1. [ ] Read\n- [ ] Bare",
        ),
        ("- - [x] Nested", r"- \- \[x\] Nested"),
        ("I read [the guide](https://example.com/g.md).", "I read [the guide](https://example.com/g.md)."),
        (
            "See [this](https://github.com/a/b/issues/3) ![x](https://a.b/c)",
            "See \u2060this\u2060 \\![x](https://a.b/c)",
        ),
        ("Text\nFixes #12\nCloses #\n- Fixes # (issue)\nResolves: #<number>", "Text"),
        ("| a | b |\n|---|---|\n| 1 | <i> |", "| a | b |\n|---|---|\n| 1 | &lt;i> |"),
        ("```python\nopen_for_ever", "```python\nopen_for_ever\n```"),
    ],
)
def test_a_template_keeps_its_layout_and_has_no_box_ticked(template, shown):
    assert filled_template(template) == shown


@pytest.mark.parametrize(
    "words",
    [
        "Thanks @ann, this fixes #3 and closes a/b#4 and GH-5",
        "`fixes #3` &commat;ann @<!-- -->ann [@](x)ann GH\\-5 [GH](x)-5 fixes https://github.com/a/b/issues/3",
        "</details><img src=x> ![x](https://a.b/c) | a\n```\nfixes #3\n/merge <!--",
    ],
)
def test_others_words_stay_text(words):
    shipped = filled_with(words)

    text = f"{title(shipped)}\n\n{description(shipped, USAGE)}".partition("\n\n")
    page = MarkdownIt("commonmark").enable("table").render(text[2])

    assert not re.search(r"@\w|#\d|GH-\d|/issues/\d", text[0] + text[2] + page)
    assert not re.search(r"<img|</details|<!--", page)
    assert page.endswith("</sub></p>\n")


def test_any_amount_of_text_fits():
    text = description(filled_with("<|" * 1000, 10), USAGE, fixes="#7")

    assert markdown.fits(text, 65_000)
    assert "Fixes #7" in text


def test_a_test_with_many_cases_is_named_once():
    tests = ["t::test_runs[a[0]]", "t::test_runs[b]", "keeps a [] in a key"]

    text = description(SHIPPED.but(criteria=[CRITERION.but(tests=tests)]), USAGE)

    assert "<br>`t::test_runs[…]`<br>`keeps a [] in a key` |" in text
