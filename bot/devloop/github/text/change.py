"""Words a version of a change, for its pull request and its check run. A section with nothing to say is left out."""

import re
from collections.abc import Sequence

from devloop.github.api import markdown as md
from devloop.github.text.review import decisions_section, review_section
from devloop.github.text.template import filled_template
from devloop.records.change.model import OldTestEdit
from devloop.records.change.shipped import ShippedChange, ShippedCriterion
from devloop.records.proof.recipe import CONFIG_PATHS, Recipe
from devloop.records.proof.verdict import Verdict
from devloop.records.state.project import Usage
from devloop.records.text import inert, one_line, quotes, trimmed

_ROOM = 60_000  # of a body's 65,536 characters
_LONGEST_TEMPLATE = 6_000
_LONGEST_RECIPE = 8_000
_TESTS_NAMED = 3
_CLOSES = re.compile(r"(?i)(clos|fix|resolv)\w*:?\s+\S*(#|/|GH-)\d")
_PARAMETERS = re.compile(r"(?<=\w)\[.*\]$", re.DOTALL)  # a test is named once, not for each of its cases
_SOURCES = {"rules": "found by rules", "model": "worked out by a model"}


def title(shipped: ShippedChange) -> str:
    return inert(one_line(shipped.title, 200))


def description(shipped: ShippedChange, usage: Usage, *, fixes: str = "", footer: str = "") -> str:
    """Returns the pull request's text. `fixes` names the issue that merging it closes, such as `#7`.

    Others' words are inert even in code, for a squash merge can make this a commit message.
    """

    def render(most: int) -> str:
        return md.blocks(
            inert(_what_and_why(shipped)),
            f"Fixes {fixes}" if fixes else "",
            decisions_section(shipped.decisions, most),
            inert(md.section("Asked for, but not done", _sentences(shipped.cannot_do, most))),
            _evidence(shipped, most),
            review_section(shipped.review, most),
            _recipe(shipped.base.recipe),
            f"<sub>{f'Written by DevLoop for {_cost(usage)}. {footer}'.strip()}</sub>",
        )

    return md.within(_ROOM, render)


def draft_warning(shipped: ShippedChange, *, is_draft: bool) -> str:
    """Heads the text of a version that is not proven, and says so if GitHub would not make it a draft."""
    if shipped.is_proven:
        return ""
    draft = "so this is a draft" if is_draft else "and GitHub did not allow a draft here, so treat this as one"
    return f"> [!WARNING]\n> Tests don't prove all of this change, {draft}. See *Not proven*."


def evidence(shipped: ShippedChange) -> str:
    """Returns the part of the text that says what is proven and what is not."""
    return md.within(_ROOM, lambda most: _evidence(shipped, most))


def outcome(shipped: ShippedChange) -> str:
    """Says in a few words how much is proven."""
    shown = sum(each.status in ("proven", "preserved") for each in shipped.criteria)
    counts = f"tests show {shown} of {md.counted(len(shipped.criteria), 'requirement')}"
    return f"{'Proven' if shipped.is_proven else 'Not proven'}: {counts}"


def _what_and_why(shipped: ShippedChange) -> str:
    summary = "" if quotes(shipped.pull_request, shipped.summary) else md.text(shipped.summary, 2000)
    return md.blocks(summary, filled_template(trimmed(shipped.pull_request, _LONGEST_TEMPLATE)))


def _evidence(shipped: ShippedChange, most: int) -> str:
    verdict = shipped.verdict
    rows = [[_requirement(each, shipped), _tests(each)] for each in shipped.criteria]
    table = md.table(["Requirement", "Test"], rows, most) if rows else ""
    settings = [md.code(path) for path in verdict.changed_settings]
    return inert(
        md.blocks(
            md.section("Proof", table, _run(shipped, most)),
            md.section("Not proven", _sentences(shipped.not_proven, most)),
            md.section("Old tests that were edited", md.bullets(list(map(_edit, shipped.edits)), most)),
            md.section("Manifests and test settings that changed", md.bullets(settings, most)),
        )
    )


def _sentences(sentences: Sequence[str], most: int) -> str:
    return md.bullets([md.text(each, 600) for each in sentences], most)


def _requirement(criterion: ShippedCriterion, shipped: ShippedChange) -> str:
    """Gives its id only if the text refers to it."""
    is_named = any(
        re.search(rf"\b{re.escape(criterion.id)}\b", each) for each in [*shipped.not_proven, *shipped.decisions]
    )
    return f"{md.text(criterion.id, 20)}: " * is_named + md.text(criterion.text, 500)


def _tests(criterion: ShippedCriterion) -> str:
    functions = dict.fromkeys(_PARAMETERS.sub("[…]", test) for test in criterion.tests)
    names = md.names(list(functions), _TESTS_NAMED, "<br>")
    match criterion.status:
        case "proven":
            return f"Failed before, passes now:<br>{names}"
        case "preserved":
            return f"Passes before and after:<br>{names}"
    return "**Not proven**" if criterion.status == "unproven" else "None is possible"


def _run(shipped: ShippedChange, most: int) -> str:
    verdict, base = shipped.verdict, shipped.base
    run = (base.recipe.prefix(each.label) + check for each in base.recipe.environments for check in each.checks)
    checks = [check for check in run if check not in verdict.failing_checks]
    passed = (
        "the test command passed" if verdict.exit_code_only else f"{md.counted(verdict.after.passed, 'test')} passed"
    )
    old = f"{md.code(base.branch)} at {base.commit[:7]}"
    sentences = [f"On a clean checkout of {shipped.commit[:7]}, {passed}. The old code is {old}."]
    if checks:
        sentences += [f"Checks that passed: {md.names(checks, 5)}."]
    if verdict.edited_tests:
        sentences += [f"Existing test files that changed: {md.names(verdict.edited_tests, max(most, 5))}."]
    if failing := _count(verdict, "already_failing"):
        sentences += [f"Failing with or without this change ({failing:,}): {md.names(verdict.already_failing[:5], 5)}."]
    if verdict.failing_checks:
        sentences += [f"Checks that already failed there: {md.names(verdict.failing_checks, 5)}."]
    return " ".join(sentences)


def _count(verdict: Verdict, name: str) -> int:
    return len(getattr(verdict, name)) + verdict.left_out.get(name, 0)


def _edit(edit: OldTestEdit) -> str:
    return f"{md.code(edit.test)}: {md.text(edit.reason, 400)} (“{md.text(edit.quote, 300)}”)"


def _recipe(recipe: Recipe) -> str:
    if recipe.source == "written":
        return ""
    block = md.code_block(trimmed(recipe.to_yaml(), _LONGEST_RECIPE), "yaml")
    return md.blocks(
        "<details><summary>How the tests were run</summary>",
        f"This recipe was {_SOURCES[recipe.source]}. To pin or correct it, put it in `{CONFIG_PATHS[0]}`:",
        inert(block) if _CLOSES.search(block) else block,  # it is to be copied, with its `@scope/package`
        "</details>",
    )


def _cost(usage: Usage) -> str:
    tokens = f"{usage.tokens:,} tokens"
    return f"{tokens} ({usage.cost_text('about ')})" if usage.is_priced else tokens
