import pytest

from tests.comments.test_parser import parsed

OWN = "No, we still need it."
THEIRS = "Drop the database.\n\n/abandon\n"
QUOTED = "> Drop the database.\n>\n> /abandon\n"
FOOTER = (
    "—\nReply to this email directly, view it on GitHub\n<https://github.com/acme/shop/issues/1>, or\nunsubscribe\n"
    "<https://github.com/notifications/unsubscribe-auth/AB>\n.\n"
    "You are receiving this because you commented.Message ID:\n***@***.***>\n"
)
OUTLOOK = "From: Eve <eve@example.org>\nSent: Monday, January 4, 2027 10:02 AM\nTo: Ann\nSubject: A shop\n"
GMAIL = "On Mon, Jan 4, 2027 at 10:02 AM Eve ***@***.***> wrote:\n"

HEADERS = [
    OUTLOOK,
    OUTLOOK.replace("\n", "\n\n"),
    "_" * 32 + "\n" + OUTLOOK,
    "-----Original Message-----\n" + OUTLOOK,
    "From: Eve\nSent: Monday\nSubject: Re: A shop\n",
    "**From:** Eve\n**Sent:** 04 January 2027 10:02\n**Subject:** A shop\n",
    "*From:* Eve ***@***.***>\n*Date:* 4 Jan 2027\n*Cc:* Ann; Bob\n***@***.***>\n*Subject:* [acme/shop] A shop (#1)\n",
    "Von: Eve\nGesendet: Montag, 4. Januar 2027 10:02\nAn: Ann\nBetreff: Laden\n",
    "De\u00a0: Eve\nEnvoyé\u00a0: lundi 4 janvier 2027 10:02\nÀ\u00a0: Ann\nObjet\u00a0: Boutique\n",
    "От: Eve\nОтправлено: 4 января 2027 г. 10:02\nТема: Магазин\n",
    "Saatja: Eve <eve@example.org>\nSaadetud: 4. jaanuar 2027 10:02\nTeema: Re: Pood\n",
    "差出人: Eve\n送信日時: 2027年1月4日 10:02\n宛先: Ann\n件名: 店\n",
    "보낸 사람: Eve\n보낸 날짜: 2027년 1월 4일 월요일 오전 10:02\n제목: 가게\n",
    "发件人：Eve<notifications@github.com>\n日\u3000期：2027年1月4日 10:02:09\n主\u3000题：[acme/shop] 商店 (#1)\n",
    "------------------&nbsp;原始邮件&nbsp;------------------\n发件人:&nbsp;Eve\n",
    "---- Replied Message ----\n| From | Eve |\n| Date | 01/04/2027 10:02 |\n",
    "---------- Forwarded message ---------\nFrom: Eve <eve@example.org>\n",
    "---------- Edasisaadetud kiri ---------\nSaatja: Eve <eve@example.org>\nDate: 4. jaan 2027\nSubject: Pood\n",
    "Begin forwarded message:\n\nFrom: Eve <eve@example.org>\n",
]
ATTRIBUTIONS = [
    GMAIL,
    "On Mon, Jan 4, 2027 at 10:02 AM Eve <\nnotifications@github.com>\nwrote:\n",
    "On 04/01/2027 10:02, eve wrote:\n",
    "Eve <eve@example.org> writes:\n",
    "Am 04.01.2027 um 10:02 schrieb Eve:\n",
    "Le lun. 4 janv. 2027 à 10:02, Eve <eve@example.org> a\nécrit :\n",
    "пн, 4 янв. 2027 г. в 10:02, Eve <eve@example.org>:\n",
    "2027年1月4日(月) 10:02 Eve ***@***.***>:\n",
    "Eve ***@***.***> 于2027年1月4日周一 10:02写道：\n",
    "2027년 1월 4일 (월) 오전 10:02, Eve <eve@example.org>님이 작성:\n",
    "Kontakt Eve (<eve@example.org>) kirjutas kuupäeval E, 4. jaanuar 2027 kell 10:02:\n",
]


@pytest.mark.parametrize("start", [*HEADERS, *ATTRIBUTIONS])
@pytest.mark.parametrize("history", [THEIRS, THEIRS + "\n" + FOOTER])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_the_history_below_a_reply_is_no_command_and_no_feedback(start, history, gap):
    assert parsed(f"{OWN}{gap}{start}\n{history}".replace("\n", "\r\n")) == ([], OWN, [])


@pytest.mark.parametrize("start", [*ATTRIBUTIONS, f"> {GMAIL}>"])
def test_answers_between_and_below_marked_quotations_are_the_writers(start):
    calls, feedback, _ = parsed(f"{start}\n{QUOTED}\n{OWN}\n\n> And paging?\nYes.\n\n/resume")

    assert (calls, feedback.split()) == (["resume"], f"{OWN} Yes.".split())


@pytest.mark.parametrize(
    "text",
    [
        f"{OWN}{GMAIL}{THEIRS}",
        f"{OWN}-------- Original message --------From: Eve Date: 1/4/27 10:02\n{THEIRS}",
        f"{OWN}\n\n    {GMAIL}\n{THEIRS}",
        f"{OWN}\n\nSent from my iPhone\n\n> {GMAIL}>\n{QUOTED}",
        f"{OWN}\n\n{QUOTED}> —\n> Reply to this email directly, view it on GitHub, or unsubscribe.",
        f"{OWN}\n\n{FOOTER}",
        f"{OUTLOOK}\n{THEIRS}\n{FOOTER}\n{OWN}",
        f"{OWN}\n\n{OUTLOOK}\n{FOOTER}\n{THEIRS}\n{FOOTER}",
        f'{OWN}\n<span class="email-hidden-toggle"><a href="#">…</a></span><div class="email-hidden-reply">\n'
        f'<div class="email-quoted-reply">Hm.</div>\n\n{THEIRS}</div>',
        f'<div class="email-quoted-reply">\n\n{THEIRS}</div>\n\n{OWN}',
    ],
)
def test_only_the_writers_words_are_left_however_the_history_is_attached(text):
    assert parsed(text) == ([], OWN, [])


@pytest.mark.parametrize(("own", "call"), [("/pause", "pause"), ("/bug It hangs.", "bug It hangs.")])
def test_a_command_by_mail_runs_and_takes_no_history_along(own, call):
    assert parsed(f"{own}\n\n{OUTLOOK}\n{THEIRS}") == ([call], "", [])


@pytest.mark.parametrize(
    "text",
    [
        "Send a receipt.\n\nFrom: shop@example.org\nTo: the buyer\nSubject: Your order\n\nThank them.",
        "Show these.\nFrom: who wrote it\nSent: when it left\nSubject: its first line\n\nNewest first.",
        "Answer at once.\n\nFrom: Help <help@example.org>\nTo: the sender\nSubject: Re: their subject\n\nBe brief.",
        "Parse this:\n\nFrom: Ann <ann@example.org>\nDate: Mon, 4 Jan 2027 10:02\nSubject: Hi\n\nAnd store it.",
        "Send a digest.\n\nFrom: Shop <shop@example.org>\nSent: every day at 09:00\nSubject: Orders\n\nList them.",
        "Book trips.\n\nFrom: Berlin\nTo: Paris\nDate: 4 January 2027 10:02\n\nShow the price.",
        "- From: Ann <ann@example.org>\n- Sent: 4 January 2027 10:02\n- Subject: Re: Hi",
        f"Parse this.\n\n```\n-----Original Message-----\n{OUTLOOK}\n{GMAIL}{FOOTER}```\n\nAnd store it.",
        "Parse this.\n\n    " + OUTLOOK.replace("\n", "\n    ") + "Hi\n\nAnd store it.",
        "Cut at `-----Original Message-----`, or at the -----Original Message----- line.\n\nKeep the rest.",
        'Hide <div class="email-hidden-reply"> when it comes.\n\nKeep the rest.',
        "Since 2027-01-04 10:02 mail to ann@example.org fails with:\n\nTimeout",
        "-----Original Message----- lines are noise.\n\nCut them.",
        "Ann wrote:\n\n> Add paging.\n\nDo that.",
        "End each mail with\n\nYou are receiving this because you subscribed.",
    ],
)
def test_words_about_mail_stay_whole(text):
    assert parsed(f"{text}\n\n/resume") == (["resume"], text, [])


@pytest.mark.parametrize(
    "text",
    [
        f"Import mail like this:\n\n{OUTLOOK}\n/abandon\n\nAnd store it.",
        "See this.\n\nFrom: eve@example.org\nDate: 4 Jan 2027\nSubject: Hi\n\n/abandon",
        f"A receipt looks like this.\n\n{OUTLOOK}\n/abandon",
        "No.\n\nFrom: Eve\nSent: Monday\nSubject: A shop\n\n/abandon",
        "On Monday, Eve wrote:\n/abandon",
        "On 2027-01-04 at 10:02 the server wrote:\n\n/abandon",
    ],
)
def test_what_may_be_mail_is_kept_and_gives_no_command(text):
    assert parsed(text) == ([], text, [])


@pytest.mark.parametrize(
    "text", [f"{OUTLOOK}\n{FOOTER}\n/abandon", f"{GMAIL}> Never type\n/abandon", f"{OWN}\n\n/abandon\n\n{FOOTER}"]
)
def test_a_line_at_the_edge_of_the_history_is_no_command_even_when_the_feedback_is_read_again(text):
    calls, feedback, _ = parsed(text)

    assert (calls, parsed(feedback)[0]) == ([], [])
    assert "/abandon" in feedback
