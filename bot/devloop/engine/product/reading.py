"""Reads a commit for the roles: an outline, excerpts, and the tools that search and read it.

All of it is cut to a stated size, since every request of a call pays for it again.
"""

import asyncio
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby

from pydantic import Field

from devloop.api import Files, Tool
from devloop.engine.product.definitions import Definition, Span, definitions, is_beginning, joined, size
from devloop.git import readable
from devloop.product.objects import Match, ObjectStore
from devloop.proof.mutations import SOURCE
from devloop.records.base import Record
from devloop.records.change.patch import shown
from devloop.records.change.plan import Place
from devloop.records.change.tasks import Excerpt
from devloop.records.errors import Rejected
from devloop.records.text import one_line, trimmed

_OUTLINE_CHARACTERS = 2500
_EXCERPT_CHARACTERS = 16_000
_PAGE_CHARACTERS = 18_000
_MOST_MATCHES = 60
_FEW_MATCHES = 5  # are shown with the lines around them, which saves the request that would read those
_MOST_SIBLINGS = 12  # more folders than this side by side are alike, as translations are, and are not opened
_SHORT_FILE_CHARACTERS = 1500
_FOUND_CHARACTERS = 4000
_MOST_DEFINITIONS = 10

_TESTS = re.compile(r"(^|/)(tests?|spec|testdata)(/|$)")
_BUILD_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|package\.json|go\.mod|Cargo\.toml|Makefile|CMakeLists\.txt|Gemfile"
    r"|\.github/workflows/[^/]*(test|ci|build)[^/]*"
)


def outline(paths: Sequence[str]) -> str:
    """Lists a tree, a folder to a line, in as much detail as fits. A folder that is not opened shows its file count."""
    best, split = "", [path.split("/") for path in paths]
    crowded = _crowded_folders(split)
    with_code = {"/".join(parts[:length]) for parts in split if SOURCE.search(parts[-1]) for length in range(2, 7)}
    for depth in range(min(max(map(len, split), default=1), 6)):
        entries = Counter(_entry(parts, depth, crowded, with_code) for parts in split)
        folders: dict[str, list[str]] = {}
        for (folder, name), count in sorted(entries.items()):
            folders.setdefault(folder, []).append(shown(name) + (f"({count})" if name.endswith("/") else ""))
        text = "\n".join(
            f"{shown(folder) or '.'}/: {_some(names, 25 if folder else 60)}" for folder, names in folders.items()
        )
        if best and len(text) > _OUTLINE_CHARACTERS:
            break
        best = text
    return trimmed(best, 2 * _OUTLINE_CHARACTERS)


def _crowded_folders(split: Sequence[list[str]]) -> set[str]:
    folders = {tuple(parts[:length]) for parts in split for length in range(2, min(len(parts), 7))}
    return {"/".join(top) for top, count in Counter(each[:-1] for each in folders).items() if count > _MOST_SIBLINGS}


def _entry(parts: list[str], depth: int, crowded: set[str], with_code: set[str]) -> tuple[str, str]:
    """Returns the folder on whose line a path appears, and its own name there or that of the unopened folder."""
    for level, name in enumerate(parts[:-1]):
        folder = "/".join(parts[:level])
        is_test_data = level > 0 and bool(_TESTS.search(folder)) and f"{folder}/{name}" not in with_code
        if level == depth or folder in crowded or is_test_data or (name.startswith(".") and name != ".github"):
            return folder, f"{name}/"
    return "/".join(parts[:-1]), parts[-1]


async def recent_subjects(objects: ObjectStore, commit: str) -> list[str]:
    """Returns a few subjects, from which the repository's style of commits can be seen."""
    log = readable(await objects.git.run("log", "--no-merges", "--max-count=5", "--format=%s", commit))
    return [one_line(subject, 100) for subject in log.split("\n") if subject]


async def build_files(files: Files) -> list[Excerpt]:
    """Returns the beginnings of the files that say how a repository is installed and tested."""
    paths = sorted(filter(_BUILD_FILE.fullmatch, files.paths), key=lambda path: path.count("/"))
    return await excerpts(files, [Place(path=path, last_line=150) for path in paths[:8] if path.isprintable()])


async def excerpts(files: Files, places: Sequence[Place], room: int = _EXCERPT_CHARACTERS) -> list[Excerpt]:
    """Quotes places, each line once, and a short file whole.

    The shortest get room first, so that one long place can't crowd out a file's imports or a changelog's top.
    """
    texts = {each.path: lines_of(await text_of(files, each.path)) for each in places}
    wanted: list[tuple[str, Span]] = []
    for path, lines in texts.items():
        whole = 1, len(lines)
        spans = [(each.first_line, each.last_line or len(lines)) for each in places if each.path == path]
        wanted += [(path, it) for it in ([whole] if size(lines, whole) <= _SHORT_FILE_CHARACTERS else joined(spans, 3))]
    found = {}
    for path, (first, last) in sorted(wanted, key=lambda each: size(texts[each[0]], each[1])):
        kept = first, first + len(_fitting(texts[path][first - 1 : last], room)) - 1
        room -= size(texts[path], kept)
        found[path, (first, last)] = quoted(path, texts[path], kept)
    return [found[each] for each in wanted]


def quoted(path: str, lines: Sequence[str], span: Span) -> Excerpt:
    first, last = span
    text = "\n".join(lines[first - 1 : last])
    return Excerpt(path=path, first_line=first, last_line=last, total_lines=len(lines), text=text)


class Search(Record):
    pattern: str
    path: str = ""


class Read(Record):
    path: str
    first_line: int = Field(default=1, ge=1)
    last_line: int | None = Field(default=None, ge=1)


def reading_tools(objects: ObjectStore, commit: str) -> list[Tool]:
    """Returns the tools of a role that reads a commit and runs nothing."""

    async def search(call: Search) -> str:
        paths = [path] if (path := _from_top(call.path)) else []
        found = await objects.search(commit, call.pattern, paths=paths, limit=_MOST_MATCHES + 1)
        files, shown_matches = await objects.files(commit), found[:_MOST_MATCHES]
        few = len(found) <= _FEW_MATCHES
        opened = dict.fromkeys(each.path for each in shown_matches if few or is_beginning(each.text))
        texts = {path: lines_of(await text_of(files, path)) for path in list(opened)[:_FEW_MATCHES]}
        more = "\n[there are more: narrow the pattern or the path]" if len(found) > _MOST_MATCHES else ""
        return await asyncio.to_thread(in_context, shown_matches, texts) + more or "No match."

    async def read(call: Read) -> str:
        files, path = await objects.files(commit), _from_top(call.path)
        if inside := [each.removeprefix(f"{path}/") for each in files.paths if not path or each.startswith(f"{path}/")]:
            return outline(inside)
        if (content := await files.read(path)) is None:
            raise Rejected(f"There is no file or folder {one_line(path, 200)}.")
        lines = lines_of("" if b"\0" in content else content.decode(errors="replace"))
        wanted = _numbered(lines, call.first_line, call.last_line)
        page = _fitting(wanted, _PAGE_CHARACTERS)
        cut = f"cut short: go on at line {call.first_line + len(page)}; " if len(page) < len(wanted) else ""
        return "\n".join([*page, f"[{cut}{len(lines)} lines of text in all]"])

    return [
        Tool("search", "Find lines by regex, under a path or glob. Short definitions come whole.", Search, search),
        Tool("read", "Read up to 400 lines of a file, or list a folder.", Read, read),
    ]


async def text_of(files: Files, path: str) -> str:
    """Returns a file's text, which is empty if it is missing, binary or too large."""
    with suppress(Rejected):  # it is too large
        content = await files.read(path) or b""
        return "" if b"\0" in content else content.decode(errors="replace")
    return ""


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _numbered(lines: Sequence[str], first: int, last: int | None) -> list[str]:
    return [f"{number} {trimmed(line, 1000)}" for number, line in enumerate(lines[first - 1 : last], first)]


def in_context(matches: Sequence[Match], texts: Mapping[str, Sequence[str]]) -> str:
    """Lists matches, each line once. A few come with the lines around them, and definitions whole while there is room.

    Of a definition that is left out, it says where it ends and what is defined in it.
    """
    found = {path: {each.first: each for each in definitions(lines)} for path, lines in texts.items()}
    defined = {it: each for it in matches if (each := found.get(it.path, {}).get(it.line))}
    spans: dict[str, list[Span]] = {}
    is_few = len(defined) <= _MOST_DEFINITIONS
    room = _FOUND_CHARACTERS if is_few else 0
    costs = {it: size(texts[it.path], (each.first, each.last)) for it, each in defined.items()}
    for match in sorted(costs, key=costs.__getitem__):
        if (room := room - costs[match]) >= 0:
            spans.setdefault(match.path, []).append((match.line, defined[match].last))
    for match in matches if len(matches) <= _FEW_MATCHES else ():
        if match not in defined and texts.get(match.path):
            spans.setdefault(match.path, []).append((max(match.line - 2, 1), match.line + 10))
    rest = [it for it in matches if not any(first <= it.line <= last for first, last in spans.get(it.path, ()))]
    notes = {it: _extent(defined[it], found[it.path].values() if is_few else ()) for it in rest if it in defined}
    blocks = (
        "\n".join([f"{shown(path)}:", *(line for span in joined(own) for line in _numbered(texts[path], *span))])
        for path, own in spans.items()
    )
    return "\n".join(filter(None, [listed(rest, 200, notes), *blocks]))


def _extent(outer: Definition, others: Iterable[Definition]) -> str:
    inner = [f"{each.name} {each.first}" for each in others if each != outer and outer.holds(each.first)]
    return f" [to line {outer.last}{'; ' if inner else ''}{one_line(', '.join(inner), 500)}]"


def _fitting(lines: Sequence[str], room: int) -> Sequence[str]:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return lines[:count]
    return lines


def _some(names: Sequence[str], limit: int) -> str:
    """Names the folders first, since they are where the rest is."""
    if len(names) <= limit:
        return " ".join(names)
    return f"{' '.join(sorted(names, key=lambda name: '/' not in name)[:limit])} and {len(names) - limit} more"


def listed(matches: Iterable[Match], width: int, notes: Mapping[Match, str] | None = None) -> str:
    """Lists matches under the path of their file."""
    notes = notes or {}
    return "\n".join(
        "\n".join(
            [f"{shown(path)}:", *(f"{each.line} {one_line(each.text, width)}{notes.get(each, '')}" for each in own)]
        )
        for path, own in groupby(matches, key=lambda each: each.path)
    )


def _from_top(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")
