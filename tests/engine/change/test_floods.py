"""A backlog on a change's pull request takes few calls, and every comment is answered in its own place."""

import pytest

from devloop.api import NoChange, PlanRevision, ThreadAnswers
from devloop.testing.scripted import ModelReply
from tests.engine.parts import prompts
from tests.support import floods

REVISION = PlanRevision(change="Spell out &.", requirements=[floods.AMPERSAND])


async def test_reviews_and_the_comments_between_them_share_a_call_and_keep_their_order_and_replies(
    change, script, model
):
    project = await change()
    floods.script_the_ampersand(script)
    shipped = project.state.change.shipped
    messages = [
        floods.review(1, "Word 2?", summary="Word 1?"),
        floods.review(2, "```suggestion\n# Slugs\n```", commit=shipped),
        floods.comment(3, "Word 3?"),
        floods.review(4, "Word 5.", summary="Word 4?", author="bob"),
        floods.review(5, "Word 6.\n```suggestion\nSlugs.\n```", line=3, commit=shipped),
        floods.review(6, "Word 7?"),
        floods.review(7, "Word 8?"),
    ]
    answers = [{"thread": n, "reply": f"On {n + 1}.", "requirements": ["R2"] * (n == 4)} for n in range(1, 8)]
    script["pm/threads"] = ThreadAnswers(threads=answers, revision=REVISION, reply="On 1.")

    await floods.pile_up(project, script, messages, [])

    [prompt] = prompts(model, "pm", "threads")
    turns = [prompt.index(f"Word {n}", prompt.index("# A review")) for n in range(1, 9)]
    assert turns == sorted(turns)
    assert "bob wrote:\n```\nWord 5." in prompt
    assert "ann wrote:\n```\nWord 7?" in prompt
    assert project.file("README.md") == "# Slugs\n\nSlugs.\n"
    applied, done = (each.commit[:7] for each in project.shipped.commits[-2:])
    assert floods.replies(project, messages) == {
        messages[0].id: ["On 1."],
        floods.thread(1): ["On 2."],
        floods.thread(2): [f"Applied in {project.shipped.commits[-3].commit[:7]}, and the tests pass with it."],
        messages[2].id: ["On 3."],
        messages[3].id: ["On 4."],
        floods.thread(4): [f"Done in {done}. On 5."],
        floods.thread(5): [f"Applied in {applied}, and the tests pass with it. On 6."],
        floods.thread(6): ["On 7."],
        floods.thread(7): ["On 8."],
    }
    assert [(said.author, said.text) for said in project.state.prd.feedback] == [
        (each.author, each.text) for each in messages if each is not messages[1]
    ]
    assert project.state.progress.pull.reviews == {}


async def test_comments_in_two_places_share_a_call_and_an_answer_without_a_place_is_sent_back(change, script, model):
    project = await change()
    messages = [floods.alternating(n, f"Why {n}?") for n in range(6)]
    marked = "\n".join(f"[comment {n + 1}] For {n}." for n in range(6))

    await floods.pile_up(project, script, messages, [NoChange(reply="For all."), NoChange(reply=marked)])

    _, prompt = prompts(model, "pm", "replan")
    assert all(f"[comment {n + 1}] ann wrote:\n```\nWhy {n}?" in prompt for n in range(6))
    assert "with that comment's mark" in prompt.partition("# Your task")[2]
    assert floods.replies(project, messages) == {
        messages[4].id: ["For 0.\n\nFor 2.\n\nFor 4."],
        messages[5].id: ["For 1.\n\nFor 3.\n\nFor 5."],
    }


@pytest.mark.parametrize(
    ("most", "status", "shown"), [(15, 200, [15]), (5, 400, [15, 0, 5, 5]), (5, 413, [15, 0, 5, 5])]
)
async def test_every_image_is_seen_even_by_a_model_that_takes_few_at_once(change, script, model, most, status, shown):
    def look(request):
        is_too_many = request.prompt.count("[image]") > most
        return ModelReply(status=status, text="No.") if is_too_many else NoChange(reply="Seen.")

    project = await change()
    messages = [floods.with_image(n, "Look.") for n in range(15)]

    await floods.pile_up(project, script, messages, look)

    counts = [prompt.count("[image]") for prompt in prompts(model, "pm", "replan")[1:]]
    assert (counts[:4], len(project.state.progress.images_seen)) == (shown, 15)
    assert len(floods.replies(project, messages)) == len([count for count in counts if 0 < count <= most])
