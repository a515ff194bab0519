import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devloop.comments.parser import parse_comment
from tests.support.commands import COMMANDS


def parsed(text):
    comment = parse_comment(text, COMMANDS)
    calls = [f"{command.name} {arguments}".strip() for command, arguments in comment.calls]
    return calls, comment.feedback, [command.name for _, command in comment.near_misses]


@pytest.mark.parametrize(
    "text",
    [
        "/pause",
        "/PAUSE\u00a0",
        "\ufeff/pause\r\n",
        "  /pause",
        "/pause.",
        "/pause now, please!",
        "／ｐａｕｓｅ。",
        "@acme-devloop[bot], /pause",
        "/pause\n===",
        "<!-- template -->\n/pause\n\n---",
        "/pause\n/lgtm",
    ],
)
def test_a_command_as_people_type_it(text):
    assert parsed(text) == (["pause"], "", [])


@pytest.mark.parametrize("text", ["/signoff", "/sign_off", "/Sign off"])
def test_a_name_of_two_words_is_joined_in_any_way(text):
    assert parsed(text) == (["sign-off"], "", [])


@pytest.mark.parametrize(
    ("text", "calls", "feedback"),
    [
        ("/budget retries 9\r\n/resume api", ["budget retries 9", "resume api"], ""),
        ("Keep `__init__.py`, \\/ and *this*.\r\n/resume", ["resume"], "Keep `__init__.py`, \\/ and *this*."),
        ("One.\n/resume\nTwo.", ["resume"], "One.\nTwo."),
        ("- paging\n- search\n/resume", ["resume"], "- paging\n- search"),
        ("    code\n\n/resume", ["resume"], "    code"),
        ("<details>\n\nlog\n</details>\n\n/resume", ["resume"], "<details>\n\nlog\n</details>"),
        ("GET /<code> redirects, ` or not\n/resume", ["resume"], "GET /<code> redirects, ` or not"),
        ("Use `<details>`.\n\n/resume", ["resume"], "Use `<details>`."),
        ("Nice.\n/bug: it hangs\n```\n/pause\n```", ["bug it hangs\n```\n/pause\n```"], "Nice."),
        ("/bug：登录失败", ["bug 登录失败"], ""),
        ("/bug\n\nIt hangs.\n/bug It leaks.\n/resume", ["bug It hangs.", "bug It leaks.", "resume"], ""),
    ],
)
def test_the_rest_is_kept_word_for_word(text, calls, feedback):
    assert parsed(text) == (calls, feedback, [])


@pytest.mark.parametrize(
    "text",
    [
        "> /abandon",
        "> You could type\n/abandon",
        "~~~\n/abandon\n~~~",
        "```\n/abandon",
        "\t/abandon",
        "Like `this\n/abandon\nhere`",
        "Hm <!--\n/abandon\n--> no",
        "See <code>\n/abandon\n</code>",
        "<details>\n<details>\n\nx\n\n</details>\n\n/abandon\n\n</details>",
        "<div>\n\n/abandon\n\n</div>",
        "- /abandon",
        "- routes:\n  /abandon",
        "\\/abandon",
        "/abandon?",
        "/abandon/all is missing",
        "/status.json",
        "/resume should work",
        "/resume should return the CV",
        "/start returns 500",
        "/bugs should be paged",
        "Add these routes:\n/users\n/orders",
    ],
)
def test_quotes_code_html_and_routes_are_feedback(text):
    assert parsed(text) == ([], text, [])


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("/pause until I am back", "pause"),
        ("/resume 应该返回简历", "resume"),
        ("@other-bot /approve this one", "approve"),
        ("/wontfx nobody uses it", "wontfix"),
        ("Add this route:\n/stats", "status"),
    ],
)
def test_a_doubtful_line_is_kept_as_feedback_and_gets_a_suggestion(text, meant):
    assert parsed(text) == ([], text, [meant])


@pytest.mark.parametrize(
    ("text", "meant"),
    [("/puase", "pause"), ("/budgte tokens 8M", "budget"), ("/hlep", "help"), ("@other-bot /approve", "approve")],
)
def test_a_near_miss_alone_gets_a_suggestion_and_is_no_feedback(text, meant):
    assert parsed(text) == ([], "", [meant])


@pytest.mark.parametrize("text", ["", " \n\u200b", "/retest", "<!--\n/pause\n\n/abandon\n-->", "<!-- open\n/pause"])
def test_some_comments_say_nothing(text):
    assert parsed(text) == ([], "", [])


@pytest.mark.parametrize("filler", ["x <!-- ", "x ``` `` ", "[", "/users/{id} "])
def test_a_command_is_found_after_200_000_awkward_characters(filler):
    text = (filler * 200_000)[:200_000].strip()
    assert parsed(text + "\n\n/pause") == (["pause"], text, [])


PIECES = ["/pause", "/bug x", "/puase", "> ", "- ", "`", "```", "<div>", "</div>", "<!--", "-->", "\n", "\r", "\0", " "]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_person_s_words_are_never_lost(text):
    calls, feedback, _ = parsed(f"First words.\n{text} last words")
    assert feedback.startswith("First words.")
    assert "last words" in "".join([*calls, feedback])
