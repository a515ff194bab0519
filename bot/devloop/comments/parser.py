"""Splits a comment into commands and feedback. A line that is not clearly a command is never run, and never lost."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt

from devloop.api import Command, one_line
from devloop.comments.quoted_mail import Origin, lines_by_origin

_COMMAND_LINE = re.compile(
    r"[\s\u200b]*(?:@(?P<addressee>[\w\[\]-]+)[,:]?\s+)?"
    r"[/／](?P<name>[A-Za-zＡ-Ｚａ-ｚ][A-Za-zＡ-Ｚａ-ｚ0-9_－-]{0,40}+)"
    r"(?:[.!,:]*+(?:\s|$)|[。！，：]+|(?=[^\x00-\x7f？]))(?P<rest>.*)"
)
_COURTESY = {"please", "pls", "now", "thanks", "thx"}
_ABOUT_A_ROUTE = re.compile(
    r"(?i)(should|must|shall|returns|responds|gives|shows|lists|needs|fails|is|does|has|route|endpoint)(n['’]t)?\s"
)
_MARKUP = re.compile(r"(?i)\n|`+|<!--|-->|</?(?:details|blockquote|div|table|pre|code)\b")
_UNSEEN = re.compile(r"(?ms)<!--.*?(?:-->|\Z)|^[-=*_ ]+$|[\s\u200b-\u200d\u2060]")
_MAX_SPELLING_CHECKS = 20  # each is slow, and a comment may be a pasted list of thousands of paths


@dataclass(frozen=True)
class ParsedComment:
    calls: list[tuple[Command, str]]  # each with its arguments
    feedback: str  # the rest, word for word, without quoted mail; empty if a reader would see nothing in it
    near_misses: list[tuple[str, Command]]  # what was typed, and the command that may have been meant
    only_mail: bool = False  # all of it is quoted mail


@dataclass(frozen=True)
class _Line:
    """Holds a line that has the shape of a command."""

    name: str
    rest: str
    for_us: bool

    @property
    def words(self) -> list[str]:
        words = [word.rstrip(".,!") for word in unicodedata.normalize("NFKC", self.rest).replace("。", " ").split()]
        while words and words[-1].lower() in {"", *_COURTESY}:
            words.pop()
        return words

    @property
    def about_a_route(self) -> bool:
        return bool(_ABOUT_A_ROUTE.match(self.rest))

    def fits(self, command: Command) -> bool:
        if command.max_words is None:
            return True
        if command.vocabulary and self.name == _key(command.name):
            return not self.about_a_route or _is_only_arguments(self.rest, command)
        if self.words and self.words[0].lower() in command.vocabulary and not self.about_a_route:
            return True
        # A sentence in a script that has no spaces would otherwise pass for one word.
        plain = all(word.isascii() or word[0].isdigit() for word in self.words)
        return plain and len(self.words) <= command.max_words and not self.about_a_route


def parse_comment(text: str, commands: Sequence[Command]) -> ParsedComment:
    every = lines_by_origin(text.removeprefix("\ufeff"))
    lines, unsure = _without_mail(every)
    known = {_key(name): command for command in commands for name in (*command.aliases, command.name)}
    shaped = {number: line for number, line in _shaped_lines(lines, known).items() if number not in unsure}
    called = {number: command for number, line in shaped.items() if (command := _called(line, known))}
    calls, taken = _calls(lines, shaped, called)
    others = {number: line for number, line in shaped.items() if number not in taken}
    missed = _near_misses(others, known)
    # Alone, a misspelt command or another bot's is no feedback. Among other text it may be a route.
    strays = {number for number, line in others.items() if _is_stray(line, missed.get(number), known)}
    said = _UNSEEN.sub("", _without(lines, taken | strays))
    near_misses = {lines[number].strip(): command for number, command in missed.items()}
    only_mail = len(lines) < len(every) and not "".join(lines).strip()
    parsed = ParsedComment(calls, _without(lines, taken) if said else "", list(near_misses.items()), only_mail)
    return _without_stray_arguments(parsed, commands)


def parse_command(text: str, commands: Sequence[Command]) -> ParsedComment:
    """Reads a text that is one command: all that follows its name is its arguments."""
    name, _, arguments = text.removeprefix("/").partition(" ")
    return ParsedComment([(command, arguments.strip()) for command in commands if command.name == name], "", [])


def _without_stray_arguments(parsed: ParsedComment, commands: Sequence[Command]) -> ParsedComment:
    """Takes back feedback that is only a command's arguments: broken onto a new line, or after a mangled name."""
    for command in (command for command in commands if command.vocabulary):
        misspelt = {typed for typed, meant in parsed.near_misses if meant is command}
        rest = " ".join(line for line in parsed.feedback.split("\n") if line.strip() not in misspelt).strip()
        if not (re.search(r"\d", rest) and _is_only_arguments(rest, command)):
            continue
        if misspelt or re.search(rf"(?i)[/／\\] ?{re.escape(command.name)}", rest):
            return ParsedComment(parsed.calls, "", parsed.near_misses or [(one_line(rest, 100), command)])
        for place, (called, arguments) in reversed(list(enumerate(parsed.calls))):
            if called is command:
                calls = [*parsed.calls[:place], (command, f"{arguments} {rest}"), *parsed.calls[place + 1 :]]
                return ParsedComment(calls, "", parsed.near_misses)
    return parsed


def _is_only_arguments(text: str, command: Command) -> bool:
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", text).lower())
    return command.vocabulary.issuperset(set(words) - {command.name})


def _without_mail(every: list[tuple[str, Origin]]) -> tuple[list[str], set[int]]:
    """Gives the lines that are not quoted mail, and the numbers of those that may be."""
    kept = [(line, origin is Origin.UNSURE) for line, origin in every if origin is not Origin.MAIL]
    # With the mail gone, nothing else would keep such a line from being a command when the feedback is read again.
    was_cut = len(kept) < len(every)
    lines = [f"> {line}" if was_cut and unsure and _COMMAND_LINE.match(line) else line for line, unsure in kept]
    return lines, {number for number, (_, unsure) in enumerate(kept) if unsure}


def _key(name: str) -> str:
    return re.sub(r"[-_ ]", "", unicodedata.normalize("NFKC", name).lower())


def _shaped_lines(lines: list[str], known: dict[str, Command]) -> dict[int, _Line]:
    anywhere = {number: line for number, text in enumerate(lines) if (line := _shape(text, known))}
    return {number: anywhere[number] for number in open_lines(lines) if number in anywhere} if anywhere else {}


def _shape(text: str, known: dict[str, Command]) -> _Line | None:
    if (match := _COMMAND_LINE.match(text)) is None:
        return None
    name, rest = _key(match["name"]), match["rest"].strip()
    if name not in known and name + _key(rest) in known:  # as in `/sign off`
        name, rest = name + _key(rest), ""
    return _Line(name, rest, for_us="devloop" in _key(match["addressee"] or "devloop"))


def _called(line: _Line, known: dict[str, Command]) -> Command | None:
    command = known.get(line.name)
    return command if command and line.for_us and line.fits(command) else None


def _calls(
    lines: list[str], shaped: dict[int, _Line], called: dict[int, Command]
) -> tuple[list[tuple[Command, str]], set[int]]:
    """Give the calls, and the lines that they take up. A note runs to the next command."""
    calls, taken = [], set(called)
    for (start, command), end in zip(called.items(), [*called, len(lines)][1:], strict=True):
        if command.max_words is None:
            calls.append((command, "\n".join([shaped[start].rest, *lines[start + 1 : end]]).strip()))
            taken.update(range(start, end))
        else:
            calls.append((command, " ".join(shaped[start].words)))
    return calls, taken


def _near_misses(others: dict[int, _Line], known: dict[str, Command]) -> dict[int, Command]:
    doubtful = [(number, line) for number, line in others.items() if not line.about_a_route]
    return {number: meant for number, line in doubtful[:_MAX_SPELLING_CHECKS] if (meant := _meant(line, known))}


def _meant(line: _Line, known: dict[str, Command]) -> Command | None:
    if line.name in known:
        return known[line.name]
    alike = (known[name] for name in difflib.get_close_matches(line.name, known, cutoff=0.75))
    return next(filter(line.fits, alike), None)


def _is_stray(line: _Line, meant: Command | None, known: dict[str, Command]) -> bool:
    misspelt = meant is not None and meant.max_words is not None and line.name not in known
    return misspelt or not line.words


def _without(lines: list[str], numbers: set[int]) -> str:
    return "\n".join(line for number, line in enumerate(lines) if number not in numbers).lstrip("\n").rstrip()


def open_lines(lines: list[str]) -> Iterator[int]:
    """Give the numbers of the lines that begin outside quotes, code and HTML."""
    # Only blocks are parsed: inline parsing drops the line numbers, and it is what takes long on odd input.
    parser = MarkdownIt("commonmark").disable(["inline", "reference"])
    quotes, open_tags = 0, Counter[str]()
    for token in parser.parse("\n".join(lines)):
        quotes += token.nesting if token.tag == "blockquote" else 0
        if token.type in ("inline", "html_block") and token.map and not quotes:
            start, end = token.map
            is_html, in_list = token.type == "html_block", token.level > 1
            for number in _line_starts("\n".join(lines[start:end]), open_tags, is_html, start):
                if not is_html and not (in_list and lines[number][:1].isspace()):
                    yield number


def _line_starts(block: str, open_tags: Counter[str], is_html: bool, number: int) -> Iterator[int]:
    """Give the lines that begin outside code spans, comments and elements. `open_tags` carries over blocks."""
    marks = [mark.lower() for mark in _MARKUP.findall("\n" + block)]
    last = {mark: index for index, mark in enumerate(marks)}
    awaited = None
    for index, mark in enumerate(marks):
        if mark == "\n":
            if not awaited and not open_tags.total():
                yield number
            number += 1
        elif awaited:
            awaited = None if mark == awaited else awaited
        elif mark.startswith("</"):
            open_tags[mark[2:]] = max(0, open_tags[mark[2:]] - 1)
        elif mark in ("<details", "<blockquote") or (is_html and mark[0] == "<" and mark != "<!--"):
            open_tags[mark[1:]] += 1
        elif mark != "-->" and last.get(_closer(mark), 0) > index:
            awaited = _closer(mark)


def _closer(mark: str) -> str:
    return "-->" if mark == "<!--" else mark.replace("<", "</")
