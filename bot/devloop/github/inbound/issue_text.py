"""Reads an issue's title and body: the requirement that its reader sees, and the `repo:` and `project:` lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

from devloop.comments.parser import open_lines
from devloop.comments.quoted_mail import Origin, lines_by_origin
from devloop.github.api.payloads import Repo
from devloop.records.errors import UsageError

_LINE = re.compile(
    r"(?i)[\s\u200b\ufeff]*[*_]{0,2}(?P<key>repo|project)[*_]{0,2}\s?[:：][*_]{0,2}(?P<value>[^|]*)"  # no table's row
)
_FIELD = re.compile(r"(?i)### (?P<key>repository|project)(?: \(optional\))?\s*")
_QUOTED_MAIL = "Quoted mail, not the writer's own words:"
_PUBLIC = re.compile(r"(?i)\(public\)")
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\(([^()]*)\)")
_NAME = r"(?P<owner>[\w-]+)/(?P<name>(?!\.+(?:[/#]|$))[\w.-]+?)"
_HOST = r"(?:(?:(?:https?|ssh)://)?(?:git@|www\.)?(?P<host>[\w-]+(?:\.[\w-]+)+|localhost)(?::\d+)?[/:])?"
_REPO = re.compile(rf"(?i){_HOST}@?{_NAME}(?:\.git)?/?", re.ASCII)
_ISSUE = re.compile(rf"(?i){_HOST}(?:{_NAME})?(?:#|/issues/)(?P<number>\d{{1,9}})/?(?:#[\w-]+)?", re.ASCII)
_BLANK = {"", "-", "n/a", "none"}
_LONGEST = 400
_CODE_SPAN_OR_COMMENT = re.compile(r"(?<![`\\])(`+)(?!`)(?:(?!\n\n).)+?(?<!`)\1(?!`)|<!--", re.DOTALL)
_UNANSWERED_FIELD = re.compile(r"^### .*\n\n_No response_[ \t]*(?:\n+|\Z)", re.MULTILINE)
_BOX = re.compile(r"^\[[ xX]\](?=\s|$)")
_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class NamedRepo:
    owner: str
    name: str
    public: bool = False  # `(public)` follows it

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"

    def names(self, owner: str, name: str) -> bool:
        return str(self).lower() == f"{owner}/{name}".lower()


@dataclass(frozen=True)
class Directives:
    rest: str  # the text without them, and with any pasted mail marked as a quotation
    repos: list[str]  # the values as typed
    projects: list[str]

    def repo(self, home: Repo) -> NamedRepo | None:
        """Give the repository that the issue names, if any. Raises UsageError."""
        named = [_named_repo(value, home) for value in self.repos]
        if len({str(each).lower() for each in named}) > 1:
            raise UsageError(f"The issue names several repositories: {', '.join(map(str, named))}. Keep one.")
        return max(named, key=lambda each: each.public, default=None)

    def project(self, home: Repo) -> int | None:
        """Give the issue number of the project that is named, if any. Raises UsageError."""
        numbers = {_issue_number(value, home) for value in self.projects}
        if len(numbers) > 1:
            raise UsageError(f"The issue names several projects: {', '.join(self.projects)}. Keep one.")
        if numbers and self.repos:
            raise UsageError("The issue names both a project and a repository. Keep one: a project has its repository.")
        return next(iter(numbers), None)


def requirement(title: str, body: str | None) -> str:
    """Give an issue's text as a requirement, with the title as its first line."""
    return joined(" ".join(title.split()), directives(body).rest)


def directives(body: str | None) -> Directives:
    return read_directives(visible_text(body or ""))


def read_directives(text: str) -> Directives:
    """Take the `repo:` and `project:` lines out of a text that has no carriage returns."""
    owned = [line for section in _sections(text) for line in _mail_quoted(section)]
    lines, theirs = [line for line, _ in owned], {number for number, (_, is_own) in enumerate(owned) if is_own}
    found = [each for each in (*_lines(lines), *_fields(lines)) if each.lines.start in theirs and _is_meant(each)]
    taken = _with_their_gaps({number for each in found for number in each.lines}, lines)
    given = [each for each in found if _bare(each.value).lower() not in _BLANK]
    return Directives(
        rest="\n".join(line for number, line in enumerate(lines) if number not in taken).strip("\n"),
        repos=list(dict.fromkeys(each.value for each in given if not each.is_project)),
        projects=[each.value for each in given if each.is_project],
    )


def joined(title: str, body: str) -> str:
    return f"{title}\n\n{body}".rstrip()


def split(text: str) -> tuple[str, str]:
    title, _, body = text.partition("\n\n")
    return title, body


def visible_text(body: str) -> str:
    text = re.sub(r"\r\n?", "\n", body.removeprefix("\ufeff"))
    parts = (part if is_code else _tidied(part) for part, is_code in _blocks(text))
    return "".join(parts).lstrip("\n").rstrip()


def same_words(one: str, other: str) -> bool:
    """Says whether two texts differ at most in ticked boxes, white space and formatting. In code, all of it counts."""
    return one == other or list(_words(one)) == list(_words(other))


@dataclass(frozen=True)
class _Candidate:
    key: str
    value: str
    lines: range

    @property
    def is_project(self) -> bool:
        return self.key.lower() == "project"


def _field_starts(lines: list[str]) -> list[int]:
    """Finds the labels of an issue form, whose body begins with one. In any other text a heading is a heading."""
    tokens = MarkdownIt("commonmark").disable(["inline", "reference"]).parse("\n".join(lines))
    starts = [t.map[0] for t in tokens if t.type == "heading_open" and t.tag == "h3" and t.level == 0 and t.map]
    return starts if starts[:1] == [0] else []


def _sections(text: str) -> list[str]:
    """Splits a form into its fields, because a mail that is pasted into one ends there."""
    lines = text.split("\n")
    return ["\n".join(lines[start:end]) for start, end in pairwise([*(_field_starts(lines) or [0]), len(lines)])]


def _mail_quoted(text: str) -> Iterator[tuple[str, bool]]:
    """Gives each line, and whether it is surely the writer's. Mail is kept: no client puts it in an issue unasked."""
    in_mail = False
    for line, origin in lines_by_origin(text):
        was_in_mail, in_mail = in_mail, origin is Origin.MAIL
        if in_mail and not was_in_mail:
            yield _QUOTED_MAIL, False
        elif was_in_mail and not in_mail and line.strip():
            yield "", False
        yield (f"> {line}".rstrip() if in_mail else line), origin is Origin.WRITER


def _lines(lines: list[str]) -> Iterator[_Candidate]:
    for number in open_lines(lines):
        if line := _LINE.fullmatch(lines[number]):
            yield _Candidate(line["key"], line["value"].strip(), range(number, number + 1))


def _fields(lines: list[str]) -> Iterator[_Candidate]:
    for start, end in pairwise([*_field_starts(lines), len(lines)]):
        answer = [number for number in range(start + 1, end) if lines[number].strip()]
        if (label := _FIELD.fullmatch(lines[start])) and len(answer) == 1 and lines[answer[0]][0] != ">":
            value = lines[answer[0]].strip()
            line = _LINE.fullmatch(value)
            yield _Candidate(
                (line or label)["key"], line["value"].strip() if line else value, range(start, answer[0] + 1)
            )


def _is_meant(candidate: _Candidate) -> bool:
    """Say whether a line is a directive. One such as "Project: a to-do app" is part of the requirement."""
    words = _bare(candidate.value).split() if len(candidate.value) <= _LONGEST else []
    if not words:
        return False
    if candidate.is_project:
        return re.search(r"(?:#|/issues/)\d", words[0]) is not None
    return "/" in words[0] or words[1:2] == ["/"] or (len(words) == 1 and words[0].isascii())


def _with_their_gaps(taken: set[int], lines: list[str]) -> set[int]:
    """Add to the lines that are taken out the blank line after each paragraph that goes altogether."""
    gaps, last_kept = set(), ""
    for number, line in enumerate(lines):
        if number - 1 in taken and not (line.strip() or last_kept.strip()):
            gaps.add(number)
        elif number not in taken:
            last_kept = line
    return taken | gaps


def _bare(value: str) -> str:
    plain = _MARKDOWN_LINK.sub(r"\1", _PUBLIC.sub("", value))
    return re.sub(r"[`*<>\"'“”\u200b]", "", plain).strip().rstrip(".,。").strip()


def repository_name(value: str, api_url: str) -> NamedRepo:
    """Reads `owner/name`, or the address of a repository on the GitHub that has this API. Raises UsageError."""
    found, host = _REPO.fullmatch(re.sub(" ?/ ?", "/", _bare(value))), urlsplit(api_url).hostname or ""
    if found is None or (found["host"] or host).lower() not in (host, host.removeprefix("api.")):
        raise UsageError(f'"{value}" is not a repository on this GitHub. Write it as owner/name.')
    return NamedRepo(found["owner"], found["name"])


def _named_repo(value: str, home: Repo) -> NamedRepo:
    found = _REPO.fullmatch(re.sub(" ?/ ?", "/", _bare(value)))
    if found is None:
        raise UsageError(
            f'"{value}" is not the name of a repository. Write it as in "repo: {home.owner.login}/{home.name}", '
            "with nothing else on the line. If it belongs to the requirement, give it another label."
        )
    if not _is_at_home(found["host"], home):
        raise UsageError(f"{value} is not on this GitHub, and DevLoop can push nowhere else. Name one that is.")
    return NamedRepo(found["owner"], found["name"], public=_PUBLIC.search(value) is not None)


def _issue_number(value: str, home: Repo) -> int:
    found = _ISSUE.fullmatch(_bare(value))
    if found is None:
        raise UsageError(f'"{value}" is not an issue. Write it as in "project: #12", with nothing else on the line.')
    elsewhere = found["owner"] and not NamedRepo(found["owner"], found["name"]).names(home.owner.login, home.name)
    if elsewhere or not _is_at_home(found["host"], home):
        raise UsageError(f"{value} is in another repository. Give the feedback there.")
    return int(found["number"])


def _is_at_home(host: str | None, home: Repo) -> bool:
    return host is None or host.lower() == urlsplit(home.html_url).hostname


def _words(text: str) -> Iterator[str]:
    tokens = MarkdownIt("commonmark").disable("reference").parse(text)
    for index, token in enumerate(tokens):
        if token.children:
            if index > 1 and tokens[index - 2].type == "list_item_open":
                token.children[0].content = _BOX.sub("", token.children[0].content)
            yield from (word for child in token.children for word in _inline_words(child))
        elif token.content:
            yield token.content.rstrip("\n")
        elif token.type == "ordered_list_open" and token.attrs:  # as in "404. Not found"
            yield str(token.attrs["start"])


def _inline_words(token: Token) -> list[str]:
    if token.type == "code_inline":
        return re.findall(r"\w+|\S|\s{2,}", token.content)
    underscores = [token.markup] if token.markup == "__" else []  # as in __init__
    return [*underscores, *map(str, token.attrs.values()), *_WORD.findall(token.content)]


def _blocks(text: str) -> list[tuple[str, bool]]:
    """Cut the text into pieces, each with whether it is a code block, which is kept to the letter."""
    lines, pieces, done = [line + "\n" for line in text.split("\n")], [], 0
    for token in MarkdownIt("commonmark").disable("inline").parse(text):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            pieces += [("".join(lines[done:start]), False), ("".join(lines[start:end]), True)]
            done = end
    return [*pieces, ("".join(lines[done:]), False)]


def _tidied(prose: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", _UNANSWERED_FIELD.sub("", _without_comments(prose)))


def _without_comments(prose: str) -> str:
    kept, position = [], 0
    while found := _CODE_SPAN_OR_COMMENT.search(prose, position):
        if found[1]:
            kept.append(prose[position : found.end()])
            position = found.end()
            continue
        before, end = prose[position : found.start()], prose.find("-->", found.start() + 2)
        opens_line = not prose[prose.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
        if end < 0 and not opens_line:  # within a line, one that never closes is shown as text
            kept.append(prose[position : found.end()])
            position = found.end()
            continue
        kept.append(before)
        position = len(prose) if end < 0 else end + len("-->")
        if opens_line and prose.startswith("\n", position):
            position += 1
    return "".join([*kept, prose[position:]])
