"""Tells a writer's own lines from the mail that their client quoted.

Mail is known by its shape (an address, a date, a run of headers) more than by its words, so that a language which is
not listed here is still read. Reply-parser libraries know fewer languages, and cut a text at any `From:` line, even one
in a code block.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile

from markdown_it import MarkdownIt

_LONGEST_LINE = 600  # that is searched for a header or an attribution
_MOST_HEADER_LINES = 14

_FROM = re.compile(
    r"(?i)from|von|de|da|van|fra|från|frá|od|от|от кого|від|από|kimden|lähettäjä|feladó|de la|dari|từ|จาก|من|מאת"
    r"|发件人|寄件者|寄件人|差出人|送信者|보낸 ?사람"
)
_SENT = re.compile(
    r"(?i)sent|gesendet|envoyé|enviad[oa]s?(?: el| em)?|inviato|verzonden|sendt|skickat|wysłano|odesláno|отправлено"
    r"|надіслано|gönderildi|lähetetty|发送时间|寄件日期|送信日時|보낸 ?날짜"
)
_WROTE = re.compile(
    r"(?i)\b(?:wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|geschreven|skrev|kirjoitti|yazdı"
    r"|napisał|napsal|pisze|írta|a scris|menulis|đã viết|написал|пишет|пише|έγραψε)|写道|寫道|작성|書きました|のメール"
)
_TITLE = (
    r"(?:original|forwarded|replied|reply) (?:message|e?mail)|(?:ursprüngliche|weitergeleitete) nachricht"
    r"|original-?nachricht|message (?:d['’]origine|original|transféré)|mensaje (?:original|reenviado)"
    r"|mensagem (?:original|encaminhada)|messaggio (?:originale|inoltrato)|(?:oorspronkelijk|doorgestuurd) bericht"
    r"|(?:исходное|пересылаемое) сообщение|(?:回复的)?原始?邮件|原始郵件|转发的?邮件"
    r"|元のメッセージ|원본 (?:메시지|메일)"
)
_TITLED_RULE = rf"(?i:-{{2,80}} ?(?:{_TITLE}) ?-{{2,80}}) ?(?:$|[^\W\d]{{2,12}} ?[:：])"
_RULE = re.compile(r"[-_]{10,}|-{3,}[^-]{3,40}-{3,}")
_FORWARDED = re.compile(
    r"(?i)(?:begin forwarded message|anfang der weitergeleiteten \S+|début du message \S+|inicio del mensaje \S+) ?:"
)
_HEADER = re.compile(r"[*_]{0,2}(?P<name>[^\W\d_][^:：*\d<>]{0,24}?)[*_ ]{0,3}[:：][*_]{0,2} ?(?P<value>.*)")
_ADDRESS = re.compile(r"[\w*]@[\w*-]+\.[\w*]")
_SENDER = re.compile(r"@[\w*.-]+ ?(?:>|&gt;)|\*@\*|\(mailto:")
_YEAR = re.compile(r"(?<!\d)(?:19|20|25)\d\d(?!\d)|\b\d\d?[./]\d\d?[./]\d\d\b")
_TIME = re.compile(r"(?<![\d.])\d\d?[:.h]\d\d(?!\d|\.\d)")
_OPENS_WITH_DATE = re.compile(r"(?:On|At|Am|Le|El|Il|Em|Op|Den|Dne|W dniu) |[在於于]|\W?\d|\w{2,4}\.?,? \d")
_PROSE = re.compile(r"\b(?:the|my|our|it|I|we) ")
_LEAD_IN = re.compile(r"(?i)[:：]$|\b(?:like (?:this|so)|as follows|example|sample|template)\b")
_REPLY_SUBJECT = re.compile(r"^(?i:re|fwd?|aw|wg|sv|vs|tr|rv|res|odp|ynt|r|antw|回复|答复|回覆|转发) ?[:：]")
_MASKED = "***@***.***"  # GitHub writes this for each address in a comment that came by mail
_NOTIFICATION = re.compile(r"notifications@github\.com|@(?:no)?reply\.github\.com|\[[\w.-]+/[\w.-]+\] ")
_FOOTER = re.compile(r"(?:[—-]+ ?)?(?:You are receiving this[^.]*\. ?)?Reply to this email directly(?:,| or) view it")
_FOOTER_PART = re.compile(
    r"$|[—.,]$|--$|You are receiving this|Triage notifications|Message ID:|ID: |<?https?://\S*(?:github|notifications)"
    r"|(?:on )?GitHub ?(?:$|[<,.])|(?:or ?)?(?:unsubscribe|mute(?: the thread)?)? ?(?:$|<|\.$)|\S+@\S+>$"
)
_HTML = r"""<(?:div|span|blockquote) [^<>]{0,80}(?:email-(?:hidden|quoted)-|gmail_quote|type=["']cite)"""
_SIGNATURE = re.compile(r"Sent from my \w+(?: \w+)?\.?|Get Outlook for \w+ ?(?:<\S+>)?")
# Some phones' clients put no line break between the reply and the history.
_RUN_ON = re.compile(
    rf"(?:(?<=[^\s>`-])|(?<=[.!?] ))(?={_TITLED_RULE}|On [^`]{{10,60}}@[\w*.-]+> wrote:$)"
    rf'|(?<=[^\s`])(?=<span class="email-hidden-toggle">)|(?<=</div>)(?={_HTML})'
)


class Origin(Enum):
    WRITER = auto()
    UNSURE = auto()  # it may be mail, so it gives no orders; it may be the writer's, so it is kept
    MAIL = auto()


@dataclass(frozen=True)
class _Start:
    """Marks the lines with which a quoted mail begins."""

    lines: range
    origin: Origin


def lines_by_origin(text: str) -> list[tuple[str, Origin]]:
    """Splits the text into lines, and says whose each one is."""
    typed = re.split(r"\r\n?|\n", text)
    whole = _code_lines(typed) | _quoted_lines(typed)
    lines = [part for n, line in enumerate(typed) for part in ([line] if n in whole else _RUN_ON.split(line))]
    origins = _origins(lines)
    if Origin.MAIL not in origins and lines != typed:
        lines, origins = typed, _origins(typed)
    return list(zip(lines, origins, strict=True))


def without_quoted_mail(text: str) -> str:
    return "\n".join(line for line, origin in lines_by_origin(text) if origin is not Origin.MAIL)


def _origins(lines: list[str]) -> list[Origin]:
    code = _code_lines(lines)
    quoted = _quoted_lines(lines) - code
    plain = [_plain(line) for line in lines]
    skipped = code | _own_quotations(plain, quoted)
    plain = ["```" if n in skipped else line for n, line in enumerate(plain)]  # filled, and like no part of a mail
    footers = _footers(plain)
    mail = {number for footer in footers for number in footer} | _html_quotes(lines, code)
    unsure: set[int] = set()
    marked_from = unsure_from = len(lines)

    for start in filter(None, (_start(plain, number) for number in range(len(lines)))):
        first, body = start.lines.start, _next_filled(plain, start.lines.stop)
        if first in mail:
            continue
        if first in quoted or body in quoted:  # the answers between and below the `>` lines are the writer's
            if start.origin is Origin.MAIL:
                mail.update(start.lines)
                marked_from = min(marked_from, first)
        elif start.origin is Origin.MAIL:
            # Nothing marks its end but GitHub's footer, and whoever wrote the mail can have typed one of those.
            end = footers[-1].stop if footers and footers[-1].start > first else len(lines)
            mail.update(range(first, end))
            unsure_from = min(unsure_from, end)
        else:
            unsure_from = min(unsure_from, first)

    mail.update(number for number in quoted if number >= marked_from)
    if footers and (above := footers[-1].start) in quoted:
        mail.update(takewhile(quoted.__contains__, range(above, -1, -1)))
    elif footers and not any(number < above for number in mail):  # a mail whose beginning can't be seen
        unsure.update(range(plain.index("") if "" in plain else 1, len(lines)))
    if mail:
        mail.update(number for number, line in enumerate(plain) if _SIGNATURE.fullmatch(line))
    for number in (mail & quoted) - {number - 1 for number in quoted}:  # a wrapped line can lose its `>`
        unsure.update(takewhile(lambda n: plain[n] and n not in quoted, range(number + 1, len(lines))))
    unsure.update(range(unsure_from, len(lines)))
    return [Origin.MAIL if n in mail else Origin.UNSURE if n in unsure else Origin.WRITER for n in range(len(lines))]


def _plain(line: str) -> str:
    return " ".join(re.sub("&nbsp;|[\u200b\u200e\u200f\u202a-\u202e\ufeff]", " ", line).split()).lstrip("> ")


def _quoted_lines(lines: list[str]) -> set[int]:
    return {number for number, line in enumerate(lines) if line.lstrip().startswith(">")}


def _own_quotations(plain: list[str], quoted: set[int]) -> set[int]:
    """Finds the `>` lines that follow straight on a colon of the writer's, as a review's line comments do."""
    numbers: set[int] = set()
    for above in {number - 1 for number in quoted if number} - quoted:
        if plain[above].endswith(":") and not _start(plain, above):
            numbers.update(takewhile(quoted.__contains__, range(above + 1, len(plain))))
    return numbers


def _code_lines(lines: list[str]) -> set[int]:
    """Finds the writer's code blocks. Some clients indent the history, which doesn't make it one."""
    numbers: set[int] = set()
    for token in MarkdownIt("commonmark").disable(["inline", "reference", "blockquote"]).parse("\n".join(lines)):
        is_history = f"{_MASKED}>" in token.content or "<notifications@github.com>" in token.content
        if token.map and (token.type == "fence" or (token.type == "code_block" and not is_history)):
            numbers.update(range(*token.map))
    return numbers


def _next_filled(plain: list[str], number: int, step: int = 1) -> int | None:
    return next((n for n in range(number, len(plain) if step > 0 else -1, step) if plain[n]), None)


def _start(plain: list[str], number: int) -> _Start | None:
    line = plain[number]
    if len(line) > _LONGEST_LINE:
        return None
    if re.match(_TITLED_RULE, line) or _FORWARDED.fullmatch(line):
        return _Start(range(number, number + 1), Origin.UNSURE if _is_shown(plain, number) else Origin.MAIL)
    return _headers(plain, number) or _attribution(plain, number)


def _is_shown(plain: list[str], number: int) -> bool:
    """Says whether the writer leads up to this line as to an example, and it is not the mail that they answer."""
    above = _next_filled(plain, number - 1, -1)
    if above is None or not _LEAD_IN.search(plain[above]):
        return False
    return not any(
        _MASKED in line or _NOTIFICATION.search(line) for line in plain[number : number + _MOST_HEADER_LINES]
    )


def _headers(plain: list[str], number: int) -> _Start | None:
    """Reads a block such as Outlook's `From:`, `Sent:`, `Subject:`."""
    first = _HEADER.fullmatch(plain[number])
    if not first or not (_FROM.fullmatch(first["name"]) or _SENDER.search(first["value"])):
        return None
    headers = _header_block(plain[number : number + _MOST_HEADER_LINES])
    above = _next_filled(plain, number - 1, -1)
    top = above if above is not None and _RULE.fullmatch(plain[above]) else number
    origin = _header_origin(headers, below_rule=top < number, is_shown=_is_shown(plain, top))
    return None if origin is Origin.WRITER else _Start(range(top, number + len(headers)), origin)


def _header_origin(headers: list[tuple[str, str]], *, below_rule: bool, is_shown: bool) -> Origin:
    """Weighs the signs that a client wrote these headers. With no date, they only describe a mail."""

    def has(sign: re.Pattern[str]) -> bool:
        return any(sign.search(value) for _, value in headers)

    # "Sent: Monday" is a client's, and "Sent: when the order ships" a person's.
    sent = [value for name, value in headers if _SENT.fullmatch(name) and not _PROSE.search(value)]
    is_sent = any(_YEAR.search(value) or not value[:1].islower() for value in sent)
    is_answer = has(_REPLY_SUBJECT) or has(_NOTIFICATION)
    is_dated = has(_YEAR) and len(headers) > 2
    if is_sent:
        is_mail = is_answer or below_rule or (is_dated and (has(_TIME) or has(_ADDRESS)))
    else:
        is_mail = is_dated and (is_answer or (below_rule and has(_ADDRESS)))
    if is_mail or (has(_REPLY_SUBJECT) and has(_NOTIFICATION)):
        return Origin.UNSURE if is_shown else Origin.MAIL
    return Origin.UNSURE if is_sent or (is_dated and has(_ADDRESS) and not is_shown) else Origin.WRITER


def _header_block(lines: list[str]) -> list[tuple[str, str]]:
    """Gives the names and values at the top. A value may be wrapped, and a blank line may follow each header."""
    headers: list[tuple[str, str]] = []
    for before, line in zip(["", *lines], lines, strict=False):
        if header := _HEADER.fullmatch(line[:_LONGEST_LINE]):
            if headers and _FROM.fullmatch(header["name"]):  # the next mail's
                break
            headers.append((header["name"], header["value"]))
        elif line and not before:
            break
        elif line:
            headers[-1] = (headers[-1][0], f"{headers[-1][1]} {line[:_LONGEST_LINE]}")
    return headers


def _attribution(plain: list[str], last: int) -> _Start | None:
    """Reads "On DATE, NAME wrote:", which ends on this line and may begin up to two lines above."""
    if not plain[last].endswith((":", "：")):
        return None
    first = last
    if not _YEAR.search(plain[last]):
        above = takewhile(lambda n: 0 < len(plain[n]) < 120, range(last - 1, max(last - 3, -1), -1))
        first = next((n for n in above if _YEAR.search(plain[n]) and not plain[n].endswith((".", "!", "?"))), last)
    line, lines = " ".join(plain[first : last + 1]), range(first, last + 1)
    wrote, sender, opens = _WROTE.search(line), _SENDER.search(line), _OPENS_WITH_DATE.match(line)
    year, time = _YEAR.search(line), _TIME.search(line)
    by_a_client = (sender and (wrote or (year and time))) or (wrote and opens and year and time)
    if by_a_client and not _PROSE.search(line):
        return _Start(lines, Origin.UNSURE if _is_shown(plain, first) else Origin.MAIL)
    return _Start(lines, Origin.UNSURE) if by_a_client or (wrote and (opens or year)) else None


def _footers(plain: list[str]) -> list[range]:
    """Finds the last lines of GitHub's notifications."""

    def reach(numbers: range) -> int:
        return sum(1 for _ in takewhile(lambda n: _FOOTER_PART.match(plain[n]), numbers))

    footers = []
    for number in (n for n, line in enumerate(plain) if _FOOTER.match(line)):
        top = _next_filled(plain, number - reach(range(number - 1, -1, -1))) or 0
        footers.append(range(top, number + 1 + reach(range(number + 1, len(plain)))))
    return footers


def _html_quotes(lines: list[str], code: set[int]) -> set[int]:
    """Finds the elements in which GitHub and Gmail fold the history away."""
    numbers, depth = set(), 0
    for number, line in enumerate(lines):
        if depth > 0 or (number not in code and re.match(_HTML, line.lstrip())):
            numbers.add(number)
            depth = max(depth, 0) + sum(-1 if end else 1 for end in re.findall(r"<(/?)(?:div|blockquote)\b", line))
    return numbers
