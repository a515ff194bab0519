import pytest

from devloop.github.inbound.mentions import mentions


@pytest.mark.parametrize(
    "text",
    [
        "@acme-bot",
        "Over to @Acme-Bot.",
        "(@acme-bot[bot])",
        "- **@devloop**: go",
        "请@devloop开始",
        "> No\n\n@devloop go",
    ],
)
def test_the_app_is_mentioned(text):
    assert mentions(text, "acme-bot")


@pytest.mark.parametrize(
    "text",
    [
        "> @acme-bot go",
        "> Said:\n@acme-bot go",
        "`@acme-bot`",
        "```\n@acme-bot\n```",
        "    @acme-bot",
        "<!-- @acme-bot -->",
        "Type <code>@acme-bot</code>",
        "<blockquote>\n\n@acme-bot\n\n</blockquote>",
        "ann@acme-bot.example",
        "@acme-bot-two @acme-bots @acme-bot/team @devloop/core",
        "https://social.example/@acme-bot",
    ],
)
def test_the_app_is_not_mentioned(text):
    assert not mentions(text, "acme-bot")
