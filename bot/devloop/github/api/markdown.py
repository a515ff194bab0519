"""Puts people's and models' words into a comment, where they must stay text, and their code must stay code."""

import re
from collections.abc import Callable, Sequence
from itertools import count

from markdown_it import MarkdownIt

from devloop.records.text import fenced, inert, one_line

_WORD_JOINER = "\u2060"
# An underscore within a word is no emphasis, and a backslash before it would spoil an address.
_MARKUP = re.compile(r"[\\`*\[\]~$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([-+=#>:]|(?<=\d)[.)](?= |$))")
_COMMAND = re.compile(r"^[/／][\w-]+(?:\s|$)", re.MULTILINE)
# GitHub takes a backtick that touches a bare address for part of it, so no code begins there.
_ADDRESS_OR_CODE = re.compile(r"(?:://|(?i:www)\.)[^ ]*|(?<![`\\])(`{1,9})(?!`)(.{1,1000}?)(?<!`)\1(?!`)")
_LANGUAGE = re.compile(r"(?i)(?!mermaid|math|geojson|topojson|stl|suggestion)[a-z][\w+-]{0,19}")  # shown as code


def text(words: str, limit: int) -> str:
    """Gives one line that renders as it reads, but for code in backticks, which renders as code."""
    return _line(one_line(words, limit))


def paragraph(words: str, render: Callable[[str], str] = lambda line: _line(line.strip())) -> str:
    """Gives lines that render as they read, or as `render` has them, with their code blocks as code blocks."""
    lines, parts, done = words.splitlines(), [], 0
    parser = MarkdownIt("commonmark").disable(["inline", "reference", "html_block"])
    for token in parser.parse("\n".join(lines)):
        if token.type in ("fence", "code_block") and token.map and token.content.strip():
            info = token.info.strip()
            language, caption = (info, "") if _LANGUAGE.fullmatch(info) else ("text", info)
            parts += [_lines([*lines[done : token.map[0]], caption], render), code_block(token.content, language)]
            done = token.map[1]
    return blocks(*parts, _lines(lines[done:], render))


def quotation(words: str) -> str:
    return re.sub(r"(?m)^", "> ", paragraph(words))


def _lines(lines: Sequence[str], render: Callable[[str], str]) -> str:
    return "\n".join(render("".join(c if c.isprintable() else " " for c in line)) for line in lines).strip()


def _line(line: str) -> str:
    parts, done = [], 0
    for found in _ADDRESS_OR_CODE.finditer(line):
        if content := (found[2] or "").strip():
            parts += [_escaped(line[done : found.start()]), _code_span(content)]
            done = found.end()
    line = _BLOCK_START.sub(r"\1\\\2", "".join([*parts, _escaped(line[done:])]))
    return re.sub(r"^/", r"\\/", line)


def _escaped(prose: str) -> str:
    # A bare address takes a following backslash for its own, and `table` escapes bars, so these are entities.
    prose = re.sub(r"&(?=#?\w+;)", "&amp;", inert(prose)).replace("<", "&lt;").replace("|", "&vert;")
    return _MARKUP.sub(r"\\\g<0>", prose).replace("／", f"{_WORD_JOINER}／")


def code(words: str, limit: int = 200) -> str:
    """Gives inline code, to the letter. GitHub finds no mention or reference in code."""
    return _code_span(one_line(words, limit) or " ")


def _code_span(content: str) -> str:
    runs = set(map(len, re.findall(r"`+", content)))
    ticks = "`" * next(length for length in count(1) if length not in runs)  # GitHub takes no long run for a delimiter
    return f"{ticks} {content} {ticks}" if runs else f"`{content}`"


def code_block(log: str, language: str = "text") -> str:
    """Gives a code block that can be copied, without a terminal's colours and control characters."""
    printable = re.sub(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f]", "", log).strip("\n")
    # GitHub counts a fence only up to 255 backticks, so a longer run would close any.
    block = fenced(re.sub(r"`{250}(?=`)", rf"\g<0>{_WORD_JOINER}", printable), language)
    # Other bots know no fences, and look for commands at the start of a line. An indented fence renders the same.
    return re.sub(r"(?m)^", " ", block) if _COMMAND.search(block) else block


def fits(body: str, limit: int) -> bool:
    """Say whether a body is within a limit. GitHub doesn't say how it counts an emoji, so it counts as two."""
    return len(body.encode("utf-16-le")) // 2 <= limit


def blocks(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def marked(key: str, body: str) -> str:
    """Put in front the hidden marker by which DevLoop knows a comment that it has already posted."""
    return f"<!-- devloop:{key} -->\n\n{body}"


def unmarked(body: str) -> str:
    return re.sub(r"\A<!-- devloop:\S+ -->\s*", "", body)


def marker_key(body: str) -> str | None:
    found = re.match(r"<!-- devloop:(\S+) -->", body)
    return found[1] if found else None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def bullets(items: Sequence[str], most: int) -> str:
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return "\n".join(f"- {item}" for item in [*items[:most], *rest])


def names(items: Sequence[str], most: int, separator: str = ", ") -> str:
    rest = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*(code(item, 120) for item in items[:most]), *rest])


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> str:
    """Lay out cells of Markdown as a table. A bar ends a cell even within code, unless it is escaped."""
    rest = [[f"and {len(rows) - most:,} more", *[""] * (len(headings) - 1)]] if len(rows) > most else []
    lines = [headings, ["---"] * len(headings), *rows[:most], *rest]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def section(heading: str, *parts: str) -> str:
    return blocks(f"### {heading}", *parts) if any(parts) else ""


def within(limit: int, render: Callable[[int], str]) -> str:
    """Give the fullest text that fits. `render` is given the most items that a list may show."""
    return next(body for most in (200, 60, 20, 6, 2, 0) if fits(body := render(most), limit) or not most)
