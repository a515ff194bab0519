"""Words a notice as a comment, adding what only the GitHub side knows, such as whether a version has arrived."""

from devloop.github.api import markdown
from devloop.github.state.mirror_state import MirrorState, StateLabel
from devloop.github.text.refused_push import push_refused
from devloop.records.messages import Notice, Suggestion
from devloop.records.text import fenced, trimmed
from devloop.store import layout

_ROOM = 45_000  # of a comment's 65,536 characters; the rest is for what surrounds the notice
_ALLOWANCES = (30_000, 10_000, 3_000, 1_000)  # escaping can make a text several times as long
_LONGEST_LOG = 8_000
_MOST_SUGGESTIONS = 30


def notice_comment(notice: Notice, mirror: MirrorState) -> str | None:
    """Word a notice, or return None while its tag has not arrived, or if replies or a later version tell of it."""
    project_id = mirror.snapshot.project.id
    if notice.topic == "routine" or (notice.tag and not mirror.arrived(notice.tag)):
        return None
    if (notice.kind, notice.topic) == ("reply", "pull_request"):  # a few sentences, as a colleague would write them
        return markdown.paragraph(trimmed(notice.headline, _ALLOWANCES[2]))
    if (tag := notice.tag) is None:
        return render(_as_seen_from_github(notice, mirror), project_id)
    was_replaced = (
        notice.kind == "shipped" and tag != mirror.snapshot.project.shipped_tag and not mirror.branch.ref(tag)
    )
    if was_replaced or not mirror.arrived(tag):
        return None
    if notice.kind == "ended" and tag not in mirror.branch.tagged:  # the engine's words name the tag
        notice = notice.but(headline="Abandoned." if mirror.snapshot.project.status == "abandoned" else "Signed off.")
    if notice.kind == "shipped" and mirror.pushed.pull_request and not mirror.snapshot.project.is_new:
        notice = notice.but(lines=[])  # the pull request says it all
    return render(notice, project_id, _how_to_get(notice, tag, mirror))


def pull_request(mirror: MirrorState) -> str:
    if not (pull := mirror.pushed.pull_request):
        return ""
    link, subject = (f"[{words} {pull.number}]({pull.url})" for words in ("pull request", "Pull request"))
    if pull.merged:
        return f"{subject} was merged."
    if pull.closed:
        return f"{subject} was closed without a merge. Reopen it to take this version."
    if pull.red:
        return f"CI has failed on {link}, which is a draft until it passes."
    if pull.unproven:
        return f"**Review {link}** with care: it says what is not proven."
    return f"**Review and merge {link}** to take it into the repository."


def render(notice: Notice, project_id: str | None = None, addition: str = "") -> str:
    heading = f"### {markdown.text(notice.headline, 300)}"
    if notice.kind == "reply":  # these are often whole sentences
        heading = f"**{markdown.text(notice.headline, 1000)}**"
    return markdown.blocks(heading, details(notice, project_id, addition))


def details(notice: Notice, project_id: str | None, addition: str = "", room: int = _ROOM) -> str:
    """Word all of a notice but its headline."""
    for allowance in _ALLOWANCES:
        body = markdown.blocks(_words_and_log(notice, project_id, allowance), addition, next_steps(notice.suggestions))
        if markdown.fits(body, room):
            break
    return body


def next_steps(suggestions: list[Suggestion], heading: str = "What you can type") -> str:
    items = "\n".join(
        f"- {markdown.code(s.type, 100) if s.type else 'Any comment'}: {markdown.text(s.effect, 150)}"
        for s in suggestions[:_MOST_SUGGESTIONS]
    )
    return f"{heading}:\n\n{items}" if items else ""


def _as_seen_from_github(notice: Notice, mirror: MirrorState) -> Notice:
    """Correct a notice for pushes. To the engine a project is shipped once tagged, and no push blocks it."""
    pushed = mirror.pushed
    was_stuck = pushed.refusal or pushed.delay or mirror.posted.heading == StateLabel.REFUSED.text
    if notice.topic == "nothing_to_resume" and was_stuck:
        return notice.but(headline="Trying the push again.", lines=[], suggestions=[])
    if notice.topic == "status" and mirror.label in (StateLabel.PUSHING, StateLabel.REFUSED):
        again = push_refused(pushed.refusal, mirror.branch).suggestions if pushed.refusal else []
        return notice.but(headline="Built and tested, but not pushed yet.", suggestions=again)
    return notice


def _words_and_log(notice: Notice, project_id: str | None, allowance: int) -> str:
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


def _how_to_get(notice: Notice, tag: str, mirror: MirrorState) -> str:
    link, branch = mirror.tag_link(tag), mirror.branch
    if branch.ref(tag) is None:
        what = "This version is not in the repository by itself" if branch.has_pushed else "Nothing was pushed"
        return f"{what}. The work is kept on the DevLoop server."
    if notice.kind != "shipped":
        return f"Browse {link}."
    if not mirror.snapshot.project.is_new:
        return f"It is {link}. {pull_request(mirror) if tag == mirror.snapshot.project.shipped_tag else ''}".strip()
    proof = "what changed, and which tests prove each requirement"
    if tag in mirror.posted.releases:
        where = f"The release {link} shows {proof}. To run it:"
    elif tag not in branch.tagged:
        shown = "The pull request and the commit's check runs" if branch.name else "The commit's check runs"
        where = f"It is the commit {link}, with no tag or release. {shown} show {proof}. To run it:"
    else:
        where = f"Browse {link}, or run it:"
    return markdown.blocks(
        where,
        fenced(f"{mirror.checkout_commands(tag)}\n./run", "sh"),
        pull_request(mirror) if tag == mirror.snapshot.project.shipped_tag else "",
    )
