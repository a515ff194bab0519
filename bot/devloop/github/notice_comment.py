"""A notice as a comment."""

import re

from devloop.github import markdown
from devloop.github.own_notices import WHY_NOT_PUSHED
from devloop.github.standing import Situation
from devloop.records.messages import Notice, Suggestion
from devloop.records.text import fenced, trimmed
from devloop.store import layout

_ROOM = 45_000  # of a comment's 65,536 characters; the rest is for what surrounds the notice
_ALLOWANCES = (30_000, 10_000, 3_000, 1_000)  # escaping can make a text several times as long
_LONGEST_LOG = 8_000
_MOST_SUGGESTIONS = 30


def notice_comment(notice: Notice, situation: Situation) -> str | None:
    """None while it may not be said, because its tag has not arrived."""
    project_id = situation.snapshot.project.id
    if notice.kind == "reply":
        notice = notice.but(headline=_as_seen_from_github(notice.headline, situation))
    if notice.tag is None:
        return render(notice, project_id)
    if situation.arrived(notice.tag):
        return render(notice, project_id, _how_to_get(notice, notice.tag, situation))
    if situation.publishes:
        return None
    headline = "Built and tested, but not pushed" if notice.kind == "shipped" else notice.headline
    return render(notice.but(headline=headline), project_id, kept_on_server(project_id))


def _as_seen_from_github(reply: str, situation: Situation) -> str:
    """The engine knows nothing of pushes: to it a project is shipped once tagged, and a refused push blocks nothing."""
    if situation.pushed.refusal and reply.startswith("The build is not blocked"):
        return "Trying the push again."
    if situation.arrived(situation.snapshot.project.shipped_tag):
        return reply
    return re.sub(r" is shipped(-final)?\.$", " is built and tested, but not pushed.", reply)


def kept_on_server(project_id: str) -> str:
    return f"The work is on the DevLoop server, where `devloop status {project_id}` shows its folder. {WHY_NOT_PUSHED}"


def render(notice: Notice, project_id: str | None = None, addition: str = "") -> str:
    heading = f"### {markdown.text(notice.headline, 300)}"
    if notice.kind == "reply":  # these are often whole sentences
        heading = f"**{markdown.text(notice.headline, 1000)}**"
    return markdown.blocks(heading, details(notice, project_id, addition))


def details(notice: Notice, project_id: str | None, addition: str = "", room: int = _ROOM) -> str:
    """All but the headline."""
    for allowance in _ALLOWANCES:
        body = markdown.blocks(_account(notice, project_id, allowance), addition, next_steps(notice.suggestions))
        if markdown.fits(body, room):
            break
    return body


def next_steps(suggestions: list[Suggestion]) -> str:
    items = "\n".join(
        f"- {markdown.code(s.type, 100) if s.type else 'Any comment'}: {markdown.text(s.effect, 150)}"
        for s in suggestions[:_MOST_SUGGESTIONS]
    )
    return f"What you can type:\n\n{items}" if items else ""


def _account(notice: Notice, project_id: str | None, allowance: int) -> str:
    whole = "\n\n".join(notice.lines)
    words, log = trimmed(whole, allowance), trimmed(notice.log, min(allowance, _LONGEST_LOG))
    shortened = (words, log) != (whole, notice.log)
    return markdown.blocks(
        markdown.paragraph(words),
        markdown.code_block(log) if log.strip() else "",
        _where_the_rest_is(notice, project_id) if shortened else "",
    )


def _where_the_rest_is(notice: Notice, project_id: str | None) -> str:
    if project_id is None:
        return "This is shortened."
    file = layout.NOTICES if notice.id else "mirror/pushed.json"
    return f"This is shortened. All of it is on the DevLoop server, in `{file}` of project `{project_id}`."


def _how_to_get(notice: Notice, tag: str, situation: Situation) -> str:
    link = f"[{markdown.code(tag)}]({situation.url('tree', tag)})"
    if notice.kind != "shipped":
        return f"The tag is {link}."
    url = situation.pushed.clone_url
    commands = f"git clone --branch {tag} {url}\ncd ./{url.rpartition('/')[2].removesuffix('.git')}\n./run"
    return markdown.blocks(f"Browse {link}, or run it:", fenced(commands, "sh"))
