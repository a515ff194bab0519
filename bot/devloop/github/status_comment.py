"""The one comment that is kept current."""

from devloop.github import markdown
from devloop.github.notice_comment import details, kept_on_server, next_steps
from devloop.github.own_notices import WHY_NOT_PUSHED, push_refused
from devloop.github.standing import Situation, Standing
from devloop.records.messages import Suggestion
from devloop.records.project import Project
from devloop.records.snapshot import Snapshot
from devloop.records.units import Unit

_MOST_UNITS = 60
_ROOM_PER_NOTICE = 20_000  # it may have to show a stop and a refused push at once
_DOCUMENTS = {"PRD.md": "Requirements", "DESIGN.md": "Design"}
_UNIT_STATES = {
    "pending": "⏳ waiting",
    "coding": "✏️ being written",
    "testing": "🧪 being tested",
    "failed": "❌ failed",
    "passed": "✅ passed",
    "blocked": "🛑 blocked",
}
_HEADLINES = {
    Standing.PLANNING: "Planning",
    Standing.BUILDING: "Building",
    Standing.BLOCKED: "Stopped",
    Standing.PAUSED: "Paused",
    Standing.PUSHING: "Built and tested; pushing",
    Standing.REFUSED: "Built and tested, but the push was refused",
    Standing.BUILT: "Built and tested, but not pushed",
    Standing.SHIPPED: "Shipped",
    Standing.SIGNED_OFF: "Signed off",
    Standing.ABANDONED: "Abandoned",
}
_WHEN_BUILT = [
    Suggestion(type="", effect="ask for a change"),
    Suggestion(type="/bug TEXT", effect="report something that doesn't work"),
    Suggestion(type="/sign-off", effect="accept this version as final"),
]


def status_comment(situation: Situation) -> str:
    snapshot = situation.snapshot
    return markdown.blocks(
        f"### DevLoop: {_HEADLINES[situation.standing]}",
        _now(situation),
        _push(situation),
        _units(snapshot),
        _links(situation),
        next_steps(_WHEN_BUILT) if situation.standing in (Standing.SHIPPED, Standing.BUILT) else "",
        f"<sub>{_spending(snapshot.project)} · project `{snapshot.project.id}` · `/help` lists the commands</sub>",
    )


def _now(situation: Situation) -> str:
    snapshot = situation.snapshot
    if stop := snapshot.stop:  # its log is in a comment of its own
        headline = markdown.text(stop.headline.removeprefix("Stopped: "), 300)
        return markdown.blocks(f"**{headline}**", details(stop.but(log=""), snapshot.project.id, room=_ROOM_PER_NOTICE))
    if snapshot.project.at_work and (agents := snapshot.running_agents):
        return "Now: " + markdown.text("; ".join(agent.label for agent in agents), 500)
    return ""


def _push(situation: Situation) -> str:
    project, pushed = situation.snapshot.project, situation.pushed
    if not situation.publishes:
        if project.shipped_tag:
            return kept_on_server(project.id)
        return f"**Nothing will be pushed to this repository.** {WHY_NOT_PUSHED}"
    if pushed.refusal:
        heading = "" if situation.standing is Standing.REFUSED else "**A push was refused.**"
        return markdown.blocks(
            heading, details(push_refused(pushed.refusal, pushed), project.id, room=_ROOM_PER_NOTICE)
        )
    if pushed.delay:
        return f"The last push failed, and DevLoop keeps trying: {markdown.code(pushed.delay, 300)}"
    return ""


def _units(snapshot: Snapshot) -> str:
    units = snapshot.units.units
    if not units:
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


def _links(situation: Situation) -> str:
    pushed = situation.pushed
    documents = [(path, name) for path, name in _DOCUMENTS.items() if path in pushed.top_files]
    links = [f"[{name}]({situation.url('blob', pushed.branch, path)})" for path, name in documents]
    links += [f"[`{tag}`]({situation.url('tree', tag)})" for tag in pushed.tags[-1:]]
    return " · ".join(links)


def _spending(project: Project) -> str:
    usage = project.total_usage
    tokens = f"{project.token_used:,} of {project.token_budget:,} tokens"
    if usage.requests == usage.unpriced_requests:
        return f"{tokens}, cost unknown" if usage.requests else tokens
    return f"{tokens}, {'at least' if usage.unpriced_requests else 'about'} ${usage.cost_usd:,.2f}"
