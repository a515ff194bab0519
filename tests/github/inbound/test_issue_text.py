import pytest

from devloop.github.inbound.issue_text import requirement

FORM = (
    "<!-- Please fill in\r\nevery field. -->\r\n"
    "### What to build\r\n\r\nA to-do API.\r\n\r\n"
    "### Port\r\n\r\n_No response_\r\n\r\n"
    "### Notes\r\n\r\nKeep it small.<!-- optional -->\r\n\r\n"
    "### Links\r\n\r\n_No response_"
)


def test_a_form_gives_the_same_requirement_as_plain_text():
    plain = "### What to build\n\nA to-do API.\n\n### Notes\n\nKeep it small."

    assert requirement("To-dos", FORM) == requirement("To-dos", plain) == f"To-dos\n\n{plain}"


@pytest.mark.parametrize("body", [None, "", " \r\n", "<!-- describe it -->", "### Details\n\n_No response_"])
def test_with_nothing_in_the_body_the_title_is_the_requirement(body):
    assert requirement("在庫管理 API 📦", body) == "在庫管理 API 📦"


@pytest.mark.parametrize(
    "body",
    [
        "Serve this page:\n\n```html\n<!-- banner -->\n\n\n\n<p>Hi</p>\n```",
        "Serve this page:\n\n    <!-- banner -->",
        "Strip `<!-- notes -->` from the input.",
        "An arrow <!-- that never closes is text.\n\nSo is this.",
        "```\n### Port\n\n_No response_\n```",
    ],
)
def test_what_a_reader_sees_is_kept_to_the_letter(body):
    assert requirement("T", body) == f"T\n\n{body}"


@pytest.mark.parametrize(
    "hidden",
    ["<!--\nhidden\n\nstill hidden\n-->", "<!--\n```\nhidden\n```\n-->", "<!-- `hidden` -->", "<!-- hidden to the end"],
)
def test_what_a_reader_does_not_see_is_left_out(hidden):
    assert requirement("T", f"Seen.\n\n{hidden}") == "T\n\nSeen."
