"""Reads a commit for the roles: an outline, the repository's own guides, hits for people's words, and excerpts.

All of it is cut to a stated size, since every request of a call pays for it again.
"""

import asyncio
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import Field

from devloop.api import Files, Tool
from devloop.git import readable
from devloop.product.objects import Match, ObjectStore
from devloop.records.base import Record
from devloop.records.change.patch import shown
from devloop.records.change.plan import Place
from devloop.records.change.tasks import Excerpt, Survey
from devloop.records.errors import Rejected
from devloop.records.text import one_line, trimmed

_OUTLINE_CHARACTERS = 2500
_GUIDE_CHARACTERS = 6000
_CONTRIBUTING_CHARACTERS = 3000
_TEMPLATE_CHARACTERS = 4000
_EXCERPT_CHARACTERS = 16_000
_PAGE_CHARACTERS = 18_000
_MOST_NAMES = 8
_HITS_FOR_A_NAME = 5
_MOST_MATCHES = 60
_FEW_MATCHES = 5  # are shown with the lines around them, which saves the request that would read those
_MOST_SIBLINGS = 12  # more folders than this side by side are alike, as translations are, and are not opened
_SHORT_FILE_LINES = 120

_CONTRIBUTING = re.compile(r"(\.github/|docs?/)?contributing(\.\w+)?", re.IGNORECASE)
_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
_BUILD_FILE = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|package\.json|go\.mod|Cargo\.toml|Makefile|CMakeLists\.txt|Gemfile"
    r"|\.github/workflows/[^/]*(test|ci|build)[^/]*"
)
_QUOTED = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_WORD = re.compile(r"[A-Za-z_]\w{2,60}", re.ASCII)
_LIKE_CODE = re.compile(r"\b(?:\w+_\w+|\w*[a-z][A-Z]\w*|\w{3,}(?=\())", re.ASCII)
_DEFINES = (
    r"^\s*(?:(?:export|default|async|pub|public|static)\s+)*"
    r"(?:def|class|function|func|type|interface|struct|fn|const)\s+(?:\([^)]*\)\s*)?"
)


async def survey(objects: ObjectStore, commit: str, base: str, words: str) -> Survey:
    """Looks over a commit for the PM. Guides and habits are read from the base, which no pull request has changed."""
    files, base_files = await asyncio.gather(objects.files(commit), objects.files(base))
    found, subjects, guides = await asyncio.gather(
        hits(objects, commit, words), recent_subjects(objects, base), agent_guides(base_files)
    )
    contributing = {path: await text_of(base_files, path) for path in _first(_CONTRIBUTING, base_files.paths)}
    template = "".join([await text_of(base_files, path) for path in _first(_TEMPLATE, base_files.paths)])
    return Survey(
        outline=await asyncio.to_thread(outline, files.paths),
        guides=guides | {path: trimmed(text, _CONTRIBUTING_CHARACTERS) for path, text in contributing.items()},
        subjects=subjects,
        template=trimmed(template.strip(), _TEMPLATE_CHARACTERS),
        hits=found,
    )


def outline(paths: Sequence[str]) -> str:
    """Lists a tree, a folder to a line, in as much detail as fits. A folder that is not opened shows its file count."""
    best, split = "", [path.split("/") for path in paths]
    crowded = _crowded_folders(split)
    for depth in range(min(max(map(len, split), default=1), 6)):
        entries = Counter(_entry(parts, depth, crowded) for parts in split)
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


def _entry(parts: list[str], depth: int, crowded: set[str]) -> tuple[str, str]:
    """Returns the folder on whose line a path appears, and its own name there or that of the unopened folder."""
    for level, name in enumerate(parts[:-1]):
        folder = "/".join(parts[:level])
        if level == depth or folder in crowded or (name.startswith(".") and name != ".github"):
            return folder, f"{name}/"
    return "/".join(parts[:-1]), parts[-1]


def names_in(words: str) -> list[str]:
    """Returns what looks like a name from the code in people's words, those in backquotes first."""
    words = re.sub(r"https?://\S+", "", words[:20_000])
    quoted = [name for span in _QUOTED.findall(words) for name in _WORD.findall(span)]
    return list(dict.fromkeys([*quoted, *filter(_WORD.fullmatch, _LIKE_CODE.findall(words))]))[: 2 * _MOST_NAMES]


async def hits(objects: ObjectStore, commit: str, words: str) -> str:
    """Finds where the names in people's words are defined, and one use in each of a few files.

    A name that is also an ordinary word is found only where it is defined.
    """
    if not (names := names_in(words)):
        return ""
    any_name = f"(?:{'|'.join(names)})\\b"
    try:
        definitions, uses = await asyncio.gather(
            objects.search(commit, _DEFINES + any_name), objects.search(commit, f"\\b{any_name}", limit=5000)
        )
    except Rejected:
        return ""

    def for_name(name: str) -> list[Match]:
        defined = [each for each in definitions if re.search(f"{_DEFINES}{name}\\b", each.text)]
        if name.isalpha() and name[1:].islower():
            return defined[:_HITS_FOR_A_NAME]
        used = [each for each in uses if re.search(rf"\b{name}\b", each.text)]
        if not defined and len(used) > 4 * _HITS_FOR_A_NAME:
            return []  # a word of the language, or of every file
        by_file = {each.path: each for each in reversed(used) if each.path not in {d.path for d in defined}}
        counts = Counter(each.path for each in used)
        return [*defined, *sorted(by_file.values(), key=lambda each: -counts[each.path])][:_HITS_FOR_A_NAME]

    found = [matches for matches in await asyncio.to_thread(lambda: list(map(for_name, names))) if matches]
    return _listed(
        sorted({each for matches in found[:_MOST_NAMES] for each in matches}, key=lambda m: (m.path, m.line)), 120
    )


async def recent_subjects(objects: ObjectStore, commit: str) -> list[str]:
    """Returns a few subjects, from which the repository's style of commits can be seen."""
    log = readable(await objects.git.run("log", "--no-merges", "--max-count=5", "--format=%s", commit))
    return [one_line(subject, 100) for subject in log.split("\n") if subject]


async def agent_guides(files: Files, near: Iterable[str] = ()) -> dict[str, str]:
    """Returns AGENTS.md, or else CLAUDE.md, of the top and of each folder that holds one of these paths."""
    folders = {"/".join(parts[:length]) for path in near for parts in [path.split("/")] for length in range(len(parts))}
    guides, known = {}, set(files.paths)
    for folder in sorted({"", *folders}):
        paths = (posixpath.join(folder, name) for name in ("AGENTS.md", "CLAUDE.md"))
        if path := next(filter(known.__contains__, paths), None):
            guides[shown(path)] = trimmed((await text_of(files, path)).strip(), _GUIDE_CHARACTERS)
    return guides


async def build_files(files: Files) -> list[Excerpt]:
    """Returns the beginnings of the files that say how a repository is installed and tested."""
    paths = sorted(filter(_BUILD_FILE.fullmatch, files.paths), key=lambda path: path.count("/"))
    return await excerpts(files, [Place(path=path, last_line=150) for path in paths[:8] if path.isprintable()])


async def excerpts(files: Files, places: Sequence[Place], stale: Iterable[str] = ()) -> list[Excerpt]:
    """Quotes places, and a short file whole. A `stale` file has changed since the plan, and is only named.

    The shortest get room first, so that one long place can't crowd out a file's imports or a changelog's top.
    """
    changed = set(stale)
    texts = {each.path: [] if each.path in changed else _lines(await text_of(files, each.path)) for each in places}
    widened = [Place(path=each.path) if 0 < len(texts[each.path]) <= _SHORT_FILE_LINES else each for each in places]
    wanted = {each: texts[each.path][each.first_line - 1 : each.last_line] for each in widened}
    found, room = {}, _EXCERPT_CHARACTERS
    for place in sorted(wanted, key=lambda each: sum(map(len, wanted[each]))):
        kept = _fitting(wanted[place], room)
        room -= sum(len(line) + 1 for line in kept)
        found[place] = Excerpt(
            path=place.path,
            first_line=place.first_line,
            last_line=place.first_line + len(kept) - 1,
            total_lines=len(texts[place.path]),
            text="\n".join(kept),
        )
    return [found[place] for place in wanted]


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
        if 0 < len(found) <= _FEW_MATCHES:
            files = await objects.files(commit)
            return "\n".join([_in_context(each, _lines(await text_of(files, each.path))) for each in found])
        more = "\n[there are more: narrow the pattern or the path]" if len(found) > _MOST_MATCHES else ""
        return _listed(found[:_MOST_MATCHES], 200) + more or "No match."

    async def read(call: Read) -> str:
        files, path = await objects.files(commit), _from_top(call.path)
        if inside := [each.removeprefix(f"{path}/") for each in files.paths if not path or each.startswith(f"{path}/")]:
            return outline(inside)
        if (content := await files.read(path)) is None:
            raise Rejected(f"There is no file or folder {one_line(path, 200)}.")
        lines = _lines("" if b"\0" in content else content.decode(errors="replace"))
        wanted = _numbered(lines, call.first_line, call.last_line)
        page = _fitting(wanted, _PAGE_CHARACTERS)
        cut = f"cut short: go on at line {call.first_line + len(page)}; " if len(page) < len(wanted) else ""
        return "\n".join([*page, f"[{cut}{len(lines)} lines of text in all]"])

    return [
        Tool("search", "Find lines by regex, under a path or glob.", Search, search),
        Tool("read", "Read up to about 400 numbered lines of a file, or list a folder.", Read, read),
    ]


async def text_of(files: Files, path: str) -> str:
    """Returns a file's text, which is empty if it is missing, binary or too large."""
    with suppress(Rejected):  # it is too large
        content = await files.read(path) or b""
        return "" if b"\0" in content else content.decode(errors="replace")
    return ""


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _numbered(lines: Sequence[str], first: int, last: int | None) -> list[str]:
    return [f"{number} {trimmed(line, 1000)}" for number, line in enumerate(lines[first - 1 : last], first)]


def _in_context(match: Match, lines: Sequence[str]) -> str:
    around = _numbered(lines, max(match.line - 2, 1), match.line + 10)
    return "\n".join([f"{shown(match.path)}:", *around]) if around else _listed([match], 200)


def _fitting(lines: Sequence[str], room: int) -> Sequence[str]:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return lines[:count]
    return lines


def _first(pattern: re.Pattern[str], paths: Iterable[str]) -> list[str]:
    return list(filter(pattern.fullmatch, paths))[:1]


def _some(names: Sequence[str], limit: int) -> str:
    """Names the folders first, since they are where the rest is."""
    if len(names) <= limit:
        return " ".join(names)
    return f"{' '.join(sorted(names, key=lambda name: '/' not in name)[:limit])} and {len(names) - limit} more"


def _listed(matches: Iterable[Match], width: int) -> str:
    return "\n".join(f"{shown(each.path)}:{each.line}: {one_line(each.text, width)}" for each in matches)


def _from_top(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")
