from devloop.records.prd.checks import draft_problems, revision_problems
from devloop.records.prd.model import PrdRevision
from tests.documents.samples import DRAFT, prd, revised


def problems(old=None, **revision):
    return revision_problems(old or prd(), PrdRevision(change="A change", **revision))


def test_a_sound_draft_and_revision_have_no_problems():
    assert draft_problems(prd().content) == []
    assert problems(title="Shelf", supersedes=["A loan lasts 14 days."]) == []


def test_repeated_ids_and_views_are_named_in_a_draft_and_in_what_a_revision_leaves():
    twice = {"features": DRAFT["features"][:1] * 2, "prototypes": DRAFT["prototypes"] * 2}
    ids, views = draft_problems(prd(**twice).content)
    assert "R1 is used 2 times" in ids
    assert "view api is used 2 times" in views
    assert problems(**twice) == [ids, views]


def test_a_revision_must_change_something():
    assert "no chapter changes" in problems(title=DRAFT["title"])[0]


def test_only_what_a_person_said_can_be_superseded():
    old = revised(prd(), "Charge a fine.", title="Fines")
    [paraphrase, blank] = problems(old, title="Shelf", supersedes=["Charge a fine.", "Loans last two weeks", " "])
    assert '"Loans last two weeks" is not in the requirement' in paraphrase
    assert blank.startswith('supersedes: ""')
