import pytest

from devloop.github.api.payloads import IssueEvent
from devloop.github.inbound.comments import changes_what_is_read, edited_requirement, feedback_text
from devloop.github.inbound.issue_text import requirement
from devloop.records.errors import UsageError
from devloop.records.messages import Message
from tests.comments.test_parser import parsed
from tests.comments.test_quoted_mail import FOOTER, GMAIL, OUTLOOK, QUOTED, THEIRS
from tests.github.inbound.test_directives import HOME

BODY = "Sell things at [our shop](https://example.org/a).\n\n- [ ] List `a[x]`\n- [x] Pay\n\n```\nif x:\n  [ ]\n```"


def edit(body, was=BODY):
    issue = {"id": 1, "number": 1, "title": "Shop", "body": body, "updated_at": "2027-01-04T10:00:00Z"}
    changes = {"body": {"from": was}}
    return IssueEvent(
        action="edited", issue=issue, repository=HOME, sender=HOME.owner, installation={"id": 1}, changes=changes
    )


def new_requirement(event, accepted=BODY, author_writes=True):
    first = Message(
        id="1", kind="requirement", author="ann", text=requirement("Shop", accepted), at=event.issue.updated_at
    )
    return edited_requirement(event, [first], author_writes=author_writes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- [ ]", "- [x]"),
        ("- [ ]", "- [X]"),
        ("- [x]", "- [ ]"),
        ("- [ ] ", "- "),
        ("- [", "* ["),
        ("- [", "1. ["),
        ("Sell things", "Sell  \nthings"),
        ("Sell things", "## Sell **things**"),
        ("Pay", "`Pay`"),
    ],
)
def test_an_edit_that_changes_no_words_does_nothing(old, new):
    event = edit(BODY.replace(old, new))

    assert not changes_what_is_read(event)
    assert new_requirement(event) is None
    assert new_requirement(event, accepted="What its author wrote at first.", author_writes=False) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[x] Pay", "[ ] Pay twice"),
        ("Pay", "~~Pay~~"),
        ("Pay", "pay"),
        ("Pay", "__Pay__"),
        ("a[x]", "a[ ]"),
        ("  [ ]", "  [x]"),
        ("  [ ]", "[ ]"),
        ("org/a", "org/b"),
    ],
)
def test_an_edit_of_words_code_or_a_link_is_the_new_requirement(old, new):
    body = BODY.replace(old, new)

    assert changes_what_is_read(edit(body))
    assert new_requirement(edit(body)) == f"Shop\n\n{body}"


def test_a_change_of_formatting_does_not_stand_in_the_way_of_a_later_edit():
    was = BODY.replace("- [", "* [")

    assert new_requirement(edit(f"{was}\n\nShip.", was), author_writes=False).endswith("Ship.")


def test_a_writers_edit_brings_in_no_mail_that_the_author_pasted_later():
    was = f"{BODY}\n\n{OUTLOOK}\n{THEIRS}"

    with pytest.raises(UsageError, match="its author added"):
        new_requirement(edit(f"Ship.\n\n{was}", was), author_writes=False)


@pytest.mark.parametrize("mail", [f"```\n{OUTLOOK}```", f"{GMAIL}\n{QUOTED}", f"{OUTLOOK}\n{THEIRS}\n{FOOTER}"])
def test_an_issue_with_a_mail_in_it_is_passed_on_whole_as_feedback(mail):
    text = feedback_text(edit(f"First.\n\n{mail}\n\nLast."))

    assert parsed(text) == ([], text, [])
