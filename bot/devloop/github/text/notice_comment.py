"""Words a notice as a comment, with what only GitHub's side knows: refused pushes and unread attachments."""

import re
from collections.abc import Sequence
from functools import lru_cache

from markdown_it import MarkdownIt

from devloop.comments.quoted_mail import without_quoted_mail
from devloop.github.api import markdown
from devloop.github.state.mirror_state import MirrorState, StateLabel
from devloop.github.state.pushed import Pushed, Refusal
from devloop.publish.advice import ADVICE
from devloop.publish.errors import Cause
from devloop.records.messages import Message, Notice, Suggestion
from devloop.records.text import fenced, trimmed
from devloop.store import layout

_ROOM = 45_000  # of a comment's 65,536 characters; the rest is for what surrounds the notice
_ALLOWANCES = (30_000, 10_000, 3_000, 1_000)  # escaping can make a text several times as long
_LONGEST_LOG = 8_000
_MOST_SUGGESTIONS = 30


def notice_comment(notice: Notice, mirror: MirrorState) -> str | None:
    """None while it may not be said, because its tag has not arrived."""
    project_id = mirror.snapshot.project.id
    if (tag := notice.tag) is None:
        return render(_as_seen_from_github(notice, mirror), project_id)
    if not mirror.arrived(tag):
        return None
    if notice.kind == "ended" and tag in mirror.pushed.untagged:  # the engine's words name the tag
        notice = notice.but(headline="Abandoned." if mirror.snapshot.project.status == "abandoned" else "Signed off.")
    return render(notice, project_id, _how_to_get(notice, tag, mirror))


def _as_seen_from_github(notice: Notice, mirror: MirrorState) -> Notice:
    """The engine knows nothing of pushes: to it a project is shipped once tagged, and a refused push blocks nothing."""
    pushed = mirror.pushed
    was_stuck = pushed.refusal or pushed.delay or mirror.posted.heading == StateLabel.REFUSED.label
    if notice.topic == "nothing_to_resume" and was_stuck:
        return notice.but(headline="Trying the push again.", lines=[], suggestions=[])
    if notice.topic == "status" and mirror.label in (StateLabel.PUSHING, StateLabel.REFUSED):
        again = push_refused(pushed.refusal, pushed).suggestions if pushed.refusal else []
        return notice.but(headline="Built and tested, but not pushed yet.", suggestions=again)
    return notice


def pull_request(mirror: MirrorState) -> str:
    if not (pull := mirror.pushed.pull_request):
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


def _how_to_get(notice: Notice, tag: str, mirror: MirrorState) -> str:
    link, pushed = mirror.tag_link(tag), mirror.pushed
    if pushed.ref(tag) is None:
        what = "This version is not in the repository by itself" if pushed.head else "Nothing was pushed"
        return f"{what}. The work is kept on the DevLoop server."
    if notice.kind != "shipped":
        return f"Browse {link}."
    proof = "what changed, and which tests prove each requirement"
    if tag in mirror.posted.releases:
        where = f"The release {link} shows {proof}. To run it:"
    elif tag in pushed.untagged:
        shown = "The pull request and the commit's check runs" if pushed.folder else "The commit's check runs"
        where = f"It is the commit {link}, with no tag or release. {shown} show {proof}. To run it:"
    else:
        where = f"Browse {link}, or run it:"
    return markdown.blocks(
        where,
        fenced(f"{pushed.checkout_commands(tag)}\n./run", "sh"),
        pull_request(mirror) if tag == mirror.snapshot.project.shipped_tag else "",
    )


_ADVICE: dict[Cause, str] = ADVICE | {
    "rule": "A rule of this repository, or a permission that the App lacks, stands in the way; GitHub names it below. "
    "Let the App bypass the rule, or grant the permission.",
    "workflows": "The App lacks the Workflows permission. GitHub asks for it when a pushed branch or tag differs from "
    "the repository's branches in .github/workflows, even if someone else made that change. Grant the App write "
    "access to Workflows, or bring DevLoop's branch up to date with its base.",
    "access": "The App may not write to this repository. "
    "Check that it is installed here, with read and write access to Contents.",
    "moved": "The name of this project's repository now belongs to another repository. Give it its name back.",
    "pull_request": "The branch has arrived, but GitHub refused the pull request, for the reason below. "
    "Check that the App has write access to Pull requests, or open one yourself.",
}


def push_refused(refusal: Refusal, pushed: Pushed) -> Notice:
    if refusal.cause == "ended":
        last = [pushed.remote_tag(tag) for tag in pushed.tags[-1:] if tag not in pushed.untagged]
        lines = [_ADVICE["ended"], *(f"The last tag is {tag}." for tag in last)]
        return Notice(kind="info", headline="The branch was left as it is", lines=lines, log=refusal.detail)
    return Notice(
        kind="blocked",
        headline=_headline(refusal),
        lines=[_ADVICE[refusal.cause], "Nothing is lost: the work is kept on the DevLoop server."],
        log=refusal.detail,
        suggestions=[Suggestion(type="/resume", effect="push again, once that is put right")],
    )


def _headline(refusal: Refusal) -> str:
    if refusal.cause == "pull_request":
        return "DevLoop could not open or update its pull request"
    return "The work is ready, but could not be pushed" if refusal.tags else "DevLoop could not push its work"


_EMBEDDED = re.compile(r"""(?i)<(?:img|video)\b[^<>]{0,500}?\bsrc\s*=\s*["']?([^\s"'>]+)""")
_UPLOADED = re.compile(r"""https://[\w.-]+(?::\d+)?/user-attachments/[^\s"'<>)]+""")


def unread(messages: Sequence[Message]) -> set[str]:
    """Their addresses. One that an edit has taken out of the requirement no longer counts."""
    versions = [message for message in messages if message.kind in ("requirement", "edit")]
    comments = [message for message in messages if message.kind == "comment"]
    return {address for message in [*versions[-1:], *comments] for address in _addresses(message.text)}


@lru_cache(maxsize=256)  # the status comment is worked out again at each step of a build
def _addresses(text: str) -> frozenset[str]:
    found = []
    for token in (
        inner for block in MarkdownIt().parse(without_quoted_mail(text)) for inner in block.children or [block]
    ):
        if token.type == "image":
            found.append(str(token.attrs["src"]))
        elif token.type in ("html_block", "html_inline"):
            found += _EMBEDDED.findall(token.content)
        elif token.type in ("link_open", "text"):
            found += _UPLOADED.findall(str(token.attrs.get("href", token.content)))
    return frozenset(found)
