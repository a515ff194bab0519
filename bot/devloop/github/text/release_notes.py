"""Words a release: how to run it, what changed, what is proven and what is not.

A pull request carries the same text, and so does a check run where no release is made.
"""

from collections.abc import Iterator

from devloop.github.api import markdown as md
from devloop.github.state.evidence import Evidence
from devloop.github.state.mirror_state import MirrorState
from devloop.github.text.review import decisions_section, review_section
from devloop.records.change.shipped import WAIVED
from devloop.records.prd.model import Requirement
from devloop.records.state.shipment import Shipment
from devloop.records.text import fenced, inert, one_line

_MAX_CHARACTERS = 125_000
_ROOM_IN_PULL_REQUEST = 60_000  # of the body's 65,536 characters
_LONGEST_WORKFLOW = 8_000
_DOCUMENTS = {"README.md": "README", "PRD.md": "Requirements", "DESIGN.md": "Design"}


def title(evidence: Evidence) -> str:
    return inert(one_line(evidence.prd.content.title, 120))


def document_links(shipment: Shipment, mirror: MirrorState, ref: str) -> str:
    links = ((_DOCUMENTS[path.rpartition("/")[2]], mirror.url("blob", ref, path)) for path in shipment.documents)
    return " · ".join(f"[{name}]({url})" for name, url in links)


def proposal(evidence: Evidence, mirror: MirrorState, issue: str) -> str:
    """Write the text of new software's pull request, which says all that its release does."""
    tag, asked = evidence.shipment.tag, f" as asked in {issue}" if issue else ""
    where = f" It is in {md.code(mirror.folder + '/')}." if mirror.folder else ""
    return md.blocks(
        f"DevLoop built this{asked}. The version that it tested is {mirror.tag_link(tag)}.{where}",
        release_notes(evidence, mirror, _ROOM_IN_PULL_REQUEST),
        "- **To have something changed,** review this pull request, or comment here or on the issue.\n"
        "- **To change it yourself,** push to this branch. DevLoop merges your commits and tests again.\n"
        "- **To take it,** merge in any way. The issue stays open, and a later version gets a new pull request.",
        "<sub>DevLoop rewrites this text for each version.</sub>",
    )


def release_notes(evidence: Evidence, mirror: MirrorState, room: int = _MAX_CHARACTERS) -> str:
    """Write the notes. Others' words are inert even in code, for a squash merge can make them a commit message."""

    def render(most: int) -> str:
        limits = list(_not_proven(evidence, mirror))
        return md.blocks(
            inert(md.text(evidence.prd.content.summary, 1000)),
            _verdict(evidence, has_limits=bool(limits)),
            decisions_section(evidence.shipped.decisions, most),
            md.section("Run it", _running(evidence, mirror)),
            md.section("What changed", _changes(evidence, mirror, most)),
            md.section("Not proven", inert(md.bullets(limits, most))),
            md.section("Requirements and their proof", inert(_proof(evidence, most))),
            review_section(evidence.shipped.review, most),
            _workflows(evidence),
            _spending(mirror),
            _footer(evidence, mirror),
        )

    return md.within(room, render)


def _verdict(evidence: Evidence, *, has_limits: bool) -> str:
    shipment = evidence.shipment
    tests, cases = md.counted(evidence.tests_passed, "unit test"), len(shipment.cases_passed)
    return " ".join(
        [
            f"**DevLoop ran {tests} and {md.counted(cases, 'integration case')} on this code, and they passed.**",
            *(["It was also tried on data that the previous version wrote."] if shipment.tried_on_old_data else []),
            *(["See *Not proven* for what that leaves out."] if has_limits else []),
        ]
    )


def _workflows(evidence: Evidence) -> str:
    """Offer the CI that could not be pushed. It is the stack's text, and is to be copied as it is."""
    return md.blocks(
        *(
            md.blocks(
                "<details><summary>Run the tests on each push</summary>",
                f"The App has no Workflows permission, so it left this file out. Commit it as {md.code(path)}:",
                fenced(text, "yaml"),
                "</details>",
            )
            for path, text in evidence.shipped.workflows.items()
            if len(text) <= _LONGEST_WORKFLOW
        )
    )


def _running(evidence: Evidence, mirror: MirrorState) -> str:
    design = evidence.sdd.design
    entry = design.unit(design.entry)
    start, effect = {
        "service": ("\n./run", f"It listens on port {entry.runtime.port or 8000}, or on `PORT`."),
        "command": ("\n./run ARGUMENTS", ""),
        "library": ("", "This is a library: the README says how to import it."),
    }[entry.runtime.kind]
    unset = sorted({setting.name for unit in design.units for setting in unit.runtime.env if setting.default is None})
    settings = f"These settings have no default, and the README explains them: {md.names(unset, 20)}." if unset else ""
    commands = f"{mirror.checkout_commands(evidence.shipment.tag)}\n./test{start}"
    return md.blocks(fenced(commands, "sh"), f"{effect} {settings}".strip())


def _changes(evidence: Evidence, mirror: MirrorState, most: int) -> str:
    shipment = evidence.shipment
    tags = list(mirror.shipments)
    if not any(map(mirror.branch.ref, tags[: tags.index(shipment.tag)])):
        return "This is the first version."
    kinds = {"prd_rev": "Requirements", "sdd_rev": "Design"}
    items = [f"{kinds[c.kind]}: {md.text(c.summary, 280)}" for c in evidence.changes if c.kind in kinds]
    for bug in mirror.snapshot.bugs.values():  # the others came and went between two releases
        if bug.source == "human" and shipment.integration_run in bug.fix_refs:
            items.append(f"Fixed: {md.text(bug.title, 120)}")
    previous = shipment.previous_tag or ""
    since = mirror.tag_link(previous) if mirror.branch.ref(previous) else "the last version, which was not pushed"
    return md.blocks(f"Since {since}:", inert(md.bullets(items, most)))


def _proof(evidence: Evidence, most: int) -> str:
    def row(requirement: Requirement) -> list[str]:
        shown, by_unit = max(most // 10, 1), evidence.tests_of(requirement.id)
        tests = [f"{unit}:<br>{md.names([_short(t) for t in tests], shown, '<br>')}" for unit, tests in by_unit.items()]
        cases = md.names(evidence.cases_of(requirement.id), shown, "<br>")
        return [f"**{requirement.id}** {md.text(requirement.text, 300)}", "<br>".join(tests) or "none", cases or "none"]

    rows = [row(requirement) for requirement in evidence.prd.content.requirements]
    return md.table(["Requirement", "Unit tests", "Integration cases"], rows, most * 5)


def _short(test: str) -> str:
    """Give a test's name without its file, which would make the table too wide to read."""
    return test.rpartition("::")[2]


def _not_proven(evidence: Evidence, mirror: MirrorState) -> Iterator[str]:
    for requirement in evidence.prd.content.requirements:
        if not (evidence.tests_of(requirement.id) or evidence.cases_of(requirement.id)):
            yield f"**No test proves {requirement.id}:** {md.text(requirement.text, 300)}"
    yield from (md.text(sentence, 600) for sentence in evidence.shipped.not_proven if not sentence.startswith(WAIVED))
    yield from _waived(evidence, mirror)
    for unit in evidence.shipment.units:
        for test in unit.unproven:
            yield f"**Never seen to fail:** {md.code(test)} of {unit.id} passes, but may check nothing."
    for edit in evidence.shipped.edits:
        yield f"**Edited:** the old test {md.code(edit.test)}, as allowed by “{md.text(edit.quote, 300)}”"
    for change in evidence.sdd.loosened:
        yield f"**Removed or loosened:** case {md.code(change.case)}, as allowed by “{md.text(change.quote, 300)}”"
    yield from _outside(evidence)
    for wish in evidence.prd.content.scope.cannot_do:
        yield f"**Asked for, but not done:** {md.text(wish, 300)}"


def _waived(evidence: Evidence, mirror: MirrorState) -> Iterator[str]:
    closed = [bug for bug in mirror.snapshot.bugs.values() if bug.status == "wontfix"]  # which never changes again
    moves = {(bug.unit_id, bug.test_name): bug.status_history[-1] for bug in closed}
    shipment = evidence.shipment
    tests: list[tuple[str | None, str]] = [(unit.id, test) for unit in shipment.units for test in unit.waived]
    for unit_id, test in [*tests, *((None, case) for case in shipment.cases_waived)]:
        move = moves.get((unit_id, test))
        why = f" {md.text(move.by, 60)} said: “{md.text(move.note or '', 300)}”" if move else ""
        yield f"**Waived:** {md.code(test)} of {unit_id or 'the integration cases'} is not known to pass.{why}"


def _outside(evidence: Evidence) -> Iterator[str]:
    """Tell of outside services, which a design names only by the settings that hold their addresses."""
    settings = {setting.name: setting for unit in evidence.sdd.design.units for setting in unit.runtime.env}
    for name, setting in settings.items():
        if {"URL", "URI", "ENDPOINT"} & set(name.split("_")):
            yield (
                f"**Tested at most against a stand-in:** the address in {md.code(name)} "
                f"({md.text(setting.description, 200)}). Tests have no network."
            )


def _spending(mirror: MirrorState) -> str:
    usage = mirror.snapshot.project.total_usage
    return f"The project has taken {usage.tokens:,} tokens ({usage.cost_text('about ')})." if usage.requests else ""


def _footer(evidence: Evidence, mirror: MirrorState) -> str:
    links = document_links(evidence.shipment, mirror, mirror.branch.ref(evidence.shipment.tag) or mirror.branch_name)
    if mirror.link.issue_gone:
        return links
    advice = "ask for a change in plain words, report a fault with `/bug TEXT`, or accept it with `/sign-off`."
    return md.blocks(links, f"In {mirror.issue_reference}, {advice}")
