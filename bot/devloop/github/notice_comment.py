"""A notice as a comment."""

from devloop.github import markdown
from devloop.github.push_notices import push_refused
from devloop.github.situation import Situation
from devloop.github.standing import Standing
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
    if (tag := notice.tag) is None:
        return render(_as_seen_from_github(notice, situation), project_id)
    if not situation.arrived(tag):
        return None
    if notice.kind == "ended" and tag in situation.pushed.untagged:  # the engine's words name the tag
        notice = notice.but(
            headline="Abandoned." if situation.snapshot.project.status == "abandoned" else "Signed off."
        )
    return render(notice, project_id, _how_to_get(notice, tag, situation))


def _as_seen_from_github(notice: Notice, situation: Situation) -> Notice:
    """The engine knows nothing of pushes: to it a project is shipped once tagged, and a refused push blocks nothing."""
    pushed = situation.pushed
    was_stuck = pushed.refusal or pushed.delay or situation.posted.heading == Standing.REFUSED.label
    if notice.topic == "nothing_to_resume" and was_stuck:
        return notice.but(headline="Trying the push again.", lines=[], suggestions=[])
    if notice.topic == "status" and situation.standing in (Standing.PUSHING, Standing.REFUSED):
        again = push_refused(pushed.refusal, pushed).suggestions if pushed.refusal else []
        return notice.but(headline="Built and tested, but not pushed yet.", suggestions=again)
    return notice


def pull_request(situation: Situation) -> str:
    if not (pull := situation.pushed.pull_request):
        return ""
    link = f"[pull request {pull.number}]({pull.url})"
    if pull.merged:
        return f"The last {link} was merged."
    if pull.closed:
        return f"The last {link} was closed without a merge. Reopen it to take this version."
    return f"**Review and merge {link}** to take it into the repository."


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


def next_steps(suggestions: list[Suggestion], heading: str = "What you can type") -> str:
    items = "\n".join(
        f"- {markdown.code(s.type, 100) if s.type else 'Any comment'}: {markdown.text(s.effect, 150)}"
        for s in suggestions[:_MOST_SUGGESTIONS]
    )
    return f"{heading}:\n\n{items}" if items else ""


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
    link, pushed = situation.tag_link(tag), situation.pushed
    if pushed.ref(tag) is None:
        what = "This version is not in the repository by itself" if pushed.head else "Nothing was pushed"
        return f"{what}. The work is kept on the DevLoop server."
    if notice.kind != "shipped":
        return f"Browse {link}."
    proof = "what changed, and which tests prove each requirement"
    if tag in situation.posted.releases:
        where = f"The release {link} shows {proof}. To run it:"
    elif tag in pushed.untagged:
        shown = "The pull request and the commit's check runs" if pushed.folder else "The commit's check runs"
        where = f"It is the commit {link}, with no tag or release. {shown} show {proof}. To run it:"
    else:
        where = f"Browse {link}, or run it:"
    return markdown.blocks(
        where,
        fenced(f"{pushed.checkout_commands(tag)}\n./run", "sh"),
        pull_request(situation) if tag == situation.snapshot.project.shipped_tag else "",
    )
