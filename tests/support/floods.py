"""Makes comments of each kind that can pile up, and has them wait together."""

from collections import defaultdict
from datetime import UTC, datetime

from devloop.github.inbound.comments import review_text
from devloop.github.state import message_ids
from devloop.records.base import digest
from devloop.records.change.model import Coverage
from devloop.records.change.plan import PlannedRequirement
from devloop.records.change.pull import LineComment, Review
from devloop.records.messages import Message
from devloop.records.prd.model import NoChange
from devloop.records.references import Reference
from devloop.testing import library
from tests.engine.parts import Held

PULL = (1, 2)
AMPERSAND = PlannedRequirement(id="R2", text="& becomes and.")


def script_the_ampersand(script):
    """Sets the replies that build `AMPERSAND` on the library's fix."""
    tests = library.NEW_TESTS + library.method("ampersand", "A&B", "a-and-b")
    script["coder/implement"] = library.codes(library.FIXED.replace(".lower()", '.lower().replace("&", " and ")'))
    script["tester/write"] = library.writes_tests(tests, Coverage(tests={"R2": [library.named("ampersand")]}))


def comment(number, text, place=None, author="ann"):
    message_id = message_ids.of_comment(number, place)
    return Message(id=message_id, kind="comment", author=author, text=text, at=datetime.now(UTC))


def alternating(number, text):
    return comment(number, text, PULL if number % 2 else None)


def with_image(number, text):
    name, png = f"https://example.com/{number}.png", b"\x89PNG\r\n\x1a\n%d" % number
    image = Reference(kind="image", name=name, digest=digest(png), content=png)
    return comment(number, f"{text} ![]({name})").but(references=[image])


def thread(number):
    return message_ids.of("thread", number, PULL)


def review(number, text, summary="", author="ann", line=1, commit="0" * 40):
    """Gives a review with one comment, on a line of the README."""
    note = LineComment(
        thread=thread(number), text=text, path="README.md", first_line=line, last_line=line, commit=commit, code="+# A"
    )
    return comment(number, review_text(summary, [note]), author=author).but(
        id=message_ids.of("review", number, PULL), review=Review(comments=[note], summary=summary)
    )


async def pile_up(project, script, messages, replies):
    """Sends messages to a shipped project while its PM reads a word of thanks. `replies` are its later ones."""
    key = "pm/incremental" if project.state.project.is_new else "pm/replan"
    script[key] = thanks = Held(NoChange())
    await project.send("Thanks!")
    await project.until(lambda: thanks.asked)
    read = project.state.progress.messages_read + len(messages)
    for message in messages:
        await project.engine.send(project.id, message)
    await project.until(lambda: project.state.progress.messages_read == read)
    script[key] = replies
    thanks.let_go()
    await project.rest()


def replies(project, messages):
    """Gives what was said to each of these messages and their threads."""
    ids = {each.id for each in messages} | {c.thread for each in messages if each.review for c in each.review.comments}
    said = defaultdict(list)
    for notice in (each for each in project.folder.notices() if each.reply_to in ids):
        said[notice.reply_to].append("\n".join(notice.lines) or notice.headline)
    return said
