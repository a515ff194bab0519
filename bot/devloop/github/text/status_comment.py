"""Words the status comment, which is the one that is kept current."""

from devloop.github.api import markdown
from devloop.github.state.mirror_state import MirrorState, StateLabel
from devloop.github.text.attachments import not_read
from devloop.github.text.notice_comment import details, next_steps, pull_request
from devloop.github.text.refused_push import push_refused
from devloop.github.text.release_notes import document_links
from devloop.github.text.review import decisions_section
from devloop.records.amounts import format_dollars
from devloop.records.messages import Suggestion
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Unit

_MOST_UNITS = 60
_MOST_DECISIONS = 8
_MOST_BUGS = 10
_MOST_OUTAGES = 3
_MOST_EARLIER_RELEASES = 5
_ROOM_PER_NOTICE = 20_000  # it may have to show a stop and a refused push at once
_UNIT_STATES = {
    "pending": "⏳ waiting",
    "coding": "✏️ being written",
    "testing": "🧪 being tested",
    "failed": "❌ failed",
    "passed": "✅ passed",
    "blocked": "🛑 blocked",
}
_HEADLINES = {
    StateLabel.QUEUED: "Queued",
    StateLabel.PLANNING: "Planning",
    StateLabel.BUILDING: "Building",
    StateLabel.BLOCKED: "Stopped",
    StateLabel.PAUSED: "Paused",
    StateLabel.PUSHING: "Built and tested; pushing",
    StateLabel.REFUSED: "Built and tested, but the push was refused",
    StateLabel.SHIPPED: "Shipped",
    StateLabel.SIGNED_OFF: "Signed off",
    StateLabel.ABANDONED: "Abandoned",
    StateLabel.WITHDRAWN: "Nothing to build",
}
_WHEN_BUILT = [
    Suggestion(type="", effect="ask for a change"),
    Suggestion(type="/bug TEXT", effect="report something that doesn't work"),
    Suggestion(type="/sign-off", effect="accept this version as final"),
]


def status_comment(mirror: MirrorState) -> str:
    snapshot = mirror.snapshot
    return markdown.blocks(
        f"### DevLoop: {_headline(mirror)}",
        _decisions(mirror),
        _now(mirror),
        _push(mirror),
        _result(mirror),
        "" if snapshot.project.withdrawn else _destination(mirror),
        not_read(mirror.messages, snapshot),
        _missing(mirror),
        _units(snapshot),
        _open_bugs(mirror),
        _links(mirror),
        next_steps(_WHEN_BUILT) if mirror.label is StateLabel.SHIPPED and snapshot.listening else "",
        f"<sub>{_spending(snapshot.project)} · project `{snapshot.project.id}` · `/help` lists the commands</sub>",
    )


def _headline(mirror: MirrorState) -> str:
    shipment = mirror.shipments.get(mirror.snapshot.project.shipped_tag or "")
    shipped = shipment.change if shipment and not mirror.snapshot.project.is_new else None
    if mirror.label is StateLabel.SHIPPED and shipped and not shipped.is_proven:
        return "Shipped, but not proven"
    return _HEADLINES[mirror.label]


def _decisions(mirror: MirrorState) -> str:
    """Shows the decisions to check while the work goes on, which is when they are cheapest to change."""
    prd, project = mirror.snapshot.prd, mirror.snapshot.project
    return decisions_section(prd.content.scope.to_check, _MOST_DECISIONS) if prd and not project.ended else ""


def _now(mirror: MirrorState) -> str:
    snapshot = mirror.snapshot
    if stop := snapshot.stop:  # its log is in a comment of its own
        headline = markdown.text(stop.headline.removeprefix("Stopped: "), 300)
        return markdown.blocks(f"**{headline}**", details(stop.but(log=""), snapshot.project.id, room=_ROOM_PER_NOTICE))
    if snapshot.project.ended:
        return "This project takes no more changes. For further work, open a new issue."
    doing = "; ".join(agent.label for agent in snapshot.running_agents)
    if not (snapshot.project.is_new or snapshot.change.base):
        doing = doing or "fetching the repository, and running its tests as they are"
    if snapshot.project.at_work and doing:
        waits = [f"⚠️ DevLoop is waiting, and keeps trying: {markdown.code(cause, 500)}" for cause in snapshot.outages]
        return markdown.blocks(*waits[:_MOST_OUTAGES], "Now: " + markdown.text(doing, 500))
    return ""


def _push(mirror: MirrorState) -> str:
    project, pushed = mirror.snapshot.project, mirror.pushed
    if pushed.refusal:
        heading = "" if mirror.label is StateLabel.REFUSED else "**A push was refused.**"
        return markdown.blocks(
            heading, details(push_refused(pushed.refusal, mirror.branch), project.id, room=_ROOM_PER_NOTICE)
        )
    if pushed.delay:
        return f"The last push failed, and DevLoop keeps trying: {markdown.code(pushed.delay, 300)}"
    return ""


def _result(mirror: MirrorState) -> str:
    tags = [tag for tag in mirror.shipments if mirror.arrived(tag) and mirror.branch.ref(tag)]
    if not tags:
        return ""
    earlier = ", ".join(mirror.tag_link(tag) for tag in tags[-2 : -2 - _MOST_EARLIER_RELEASES : -1])
    latest = f"release: {mirror.tag_link(tags[-1])}"
    if tags[-1] not in mirror.branch.tagged:
        latest = f"version: {mirror.tag_link(tags[-1])}. Branch: {markdown.code(mirror.branch_name)}"
    is_listed = mirror.pushed.pull_request and {*tags}.isdisjoint(mirror.branch.tagged)  # as its commits
    releases = f"Latest {latest}." + (f" Before it: {earlier}." if earlier and not is_listed else "")
    return markdown.blocks(releases, pull_request(mirror))


def _destination(mirror: MirrorState) -> str:
    """Say where the code goes, unless that is simply this repository's default branch."""
    link, folder = mirror.link, mirror.folder
    elsewhere = link.target.repo_id != link.repo_id
    repo = f"`{link.target.repo_owner}/{link.target.repo_name}`" if elsewhere else "this repository"
    if not mirror.snapshot.project.is_new:
        is_told = mirror.pushed.pull_request or mirror.snapshot.project.ended
        return "" if is_told and not elsewhere else f"The change goes to {repo}, by pull request."
    branch = mirror.branch
    if not (folder or branch.name) and (branch.owns_base or (not branch.has_pushed and not mirror.snapshot.change.tip)):
        return f"The code goes to {repo}." if elsewhere else ""
    where = f"the folder {markdown.code(folder)} in " if folder else ""
    return f"The code goes to {where}{repo}, by pull request."


def _missing(mirror: MirrorState) -> str:
    causes = [markdown.text(cause, 400) for cause in dict.fromkeys(mirror.posted.refused.values()) if cause]
    advice = "⚠️ Some things are missing here. DevLoop tries again from time to time, and when you type `/status`."
    return markdown.blocks(advice, markdown.bullets(causes, 5)) if causes else ""


def _open_bugs(mirror: MirrorState) -> str:
    issues = [issue for issue in mirror.posted.bugs.values() if issue.url and issue.state == "open" and not issue.gone]
    links = [f"[issue {issue.number}]({issue.url})" for issue in issues[:_MOST_BUGS]]
    rest = [f"{len(issues) - _MOST_BUGS} more"] if len(issues) > _MOST_BUGS else []
    return f"Open bugs: {', '.join([*links, *rest])}." if issues else ""


def _units(snapshot: Snapshot) -> str:
    units = snapshot.units.units
    if not units or (not snapshot.project.is_new and [unit.status for unit in units] == ["passed"]):
        return ""
    rows = [f"| `{unit.id}` | {_unit_state(unit, snapshot.project)} |" for unit in units[:_MOST_UNITS]]
    rows += [f"| {len(units) - _MOST_UNITS} more | |"] if len(units) > _MOST_UNITS else []
    passed = sum(unit.status == "passed" for unit in units)
    return "\n".join([f"| Unit | {passed} of {len(units)} passed |", "|---|---|", *rows])


def _unit_state(unit: Unit, project: Project) -> str:
    if unit.status in ("coding", "testing") and not project.at_work:
        return "⏸️ stopped"
    retrying = unit.retries and unit.status not in ("passed", "blocked")
    return _UNIT_STATES[unit.status] + (f" (attempt {unit.retries + 1} of {unit.retry_budget})" if retrying else "")


def _links(mirror: MirrorState) -> str:
    shipments = [shipment for tag, shipment in mirror.shipments.items() if mirror.arrived(tag)]
    return document_links(shipments[-1], mirror, mirror.branch_name) if shipments else ""


def _spending(project: Project) -> str:
    usage = project.total_usage
    tokens = f"{project.token_used:,} of {project.token_budget:,} tokens"
    if not usage.is_priced:
        return f"{tokens}, cost unknown" if usage.requests else tokens
    return f"{tokens}, {usage.cost_text('about ')} of {format_dollars(project.cost_budget_usd)}"
