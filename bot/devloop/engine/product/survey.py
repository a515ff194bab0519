"""Takes the PM's first look at a repository, so that it can plan with little reading or none."""

import asyncio
import math
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice

from devloop.engine.product.definitions import KEYWORD, Definition, definitions
from devloop.engine.product.guides import agent_guides
from devloop.engine.product.reading import lines_of, listed, outline, quoted, recent_subjects, text_of
from devloop.product.objects import Match, ObjectStore
from devloop.proof.mutations import SOURCE
from devloop.records.change.patch import shown
from devloop.records.change.tasks import Excerpt, Survey
from devloop.records.errors import Rejected
from devloop.records.text import one_line, trimmed

_CONTRIBUTING_CHARACTERS = 3000
_TEMPLATE_CHARACTERS = 4000
_CODE_CHARACTERS = 4000
_MOST_NAMES = 8
_HITS_FOR_A_NAME = 5
_MOST_CANDIDATES = 16
_MOST_LISTED = 12
_LONG_FUNCTION_LINES = 100
_CLEAR_LEAD = 1.35  # of the best score over the next

_CONTRIBUTING = re.compile(r"(\.github/|docs?/)?contributing(\.\w+)?", re.IGNORECASE)
_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)
_QUOTED = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_WORD = re.compile(r"[A-Za-z_]\w{2,60}", re.ASCII)
_LIKE_CODE = re.compile(r"\b(?:\w+_\w+|\w*[a-z][A-Z]\w*|\w{3,}(?=\())", re.ASCII)
_TERM = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_DEFINES = rf"(?:{KEYWORD}|^\s*(?:export\s+)?const\s+)"


@dataclass(frozen=True)
class Scored:
    path: str
    definition: Definition
    score: float

    def excerpt(self, sources: Mapping[str, Sequence[str]]) -> Excerpt:
        return quoted(self.path, sources[self.path], (self.definition.first, self.definition.last))


async def survey(objects: ObjectStore, commit: str, base: str, words: str, is_test: Callable[[str], bool]) -> Survey:
    """Looks over a commit. Guides and habits are read from the base, which no pull request has changed."""
    words = re.sub(r"https?://\S+", "", words[:20_000])
    files, base_files = await asyncio.gather(objects.files(commit), objects.files(base))
    found, subjects, guides = await asyncio.gather(
        hits(objects, commit, words), recent_subjects(objects, base), agent_guides(base_files, whole=True)
    )
    candidates = await asyncio.to_thread(_candidates, files.paths, found, words, is_test)
    sources = {path: lines_of(await text_of(files, path)) for path in candidates}
    code, next_best = await asyncio.to_thread(likely_code, sources, words)
    unseen = (it for it in found if not any(e.path == it.path and e.first_line <= it.line <= e.last_line for e in code))
    contributing = {path: await text_of(base_files, path) for path in _first(_CONTRIBUTING, base_files.paths)}
    template = "".join([await text_of(base_files, path) for path in _first(_TEMPLATE, base_files.paths)])
    return Survey(
        outline=await asyncio.to_thread(outline, files.paths),
        guides=guides | {path: trimmed(text, _CONTRIBUTING_CHARACTERS) for path, text in contributing.items()},
        subjects=subjects,
        template=trimmed(template.strip(), _TEMPLATE_CHARACTERS),
        hits=listed(unseen, 120),
        code=code,
        next_best=next_best,
    )


def names_in(words: str) -> list[str]:
    """Returns what looks like a name from the code in people's words, those in backquotes first."""
    words = re.sub(r"https?://\S+", "", words[:20_000])
    in_quotes = [name for span in _QUOTED.findall(words) for name in _WORD.findall(span)]
    return list(dict.fromkeys([*in_quotes, *filter(_WORD.fullmatch, _LIKE_CODE.findall(words))]))[: 2 * _MOST_NAMES]


async def hits(objects: ObjectStore, commit: str, words: str) -> list[Match]:
    """Finds where the names in people's words are defined, and one use in each of a few files.

    A name that is also an ordinary word is found only where it is defined.
    """
    if not (names := names_in(words)):
        return []
    any_name = f"(?:{'|'.join(names)})\\b"
    try:
        defining, uses = await asyncio.gather(
            objects.search(commit, _DEFINES + any_name), objects.search(commit, f"\\b{any_name}", limit=5000)
        )
    except Rejected:
        return []

    def for_name(name: str) -> list[Match]:
        defined = [each for each in defining if re.search(f"{_DEFINES}{name}\\b", each.text)]
        if name.isalpha() and name[1:].islower():
            return defined[:_HITS_FOR_A_NAME]
        used = [each for each in uses if re.search(rf"\b{name}\b", each.text)]
        if not defined and len(used) > 4 * _HITS_FOR_A_NAME:
            return []  # a word of the language, or of every file
        by_file = {each.path: each for each in reversed(used) if each.path not in {d.path for d in defined}}
        counts = Counter(each.path for each in used)
        return [*defined, *sorted(by_file.values(), key=lambda each: -counts[each.path])][:_HITS_FOR_A_NAME]

    found = [matches for matches in await asyncio.to_thread(lambda: list(map(for_name, names))) if matches]
    return sorted({each for matches in found[:_MOST_NAMES] for each in matches}, key=lambda m: (m.path, m.line))


def likely_code(sources: Mapping[str, Sequence[str]], words: str) -> tuple[list[Excerpt], str]:
    """Quotes the definition that matches people's words far better than any other, and lists the next best.

    A wrong guess is paid for in every request, so one that is barely ahead is only listed.
    """
    ranked, code = matching(sources, words), []
    if ranked and all(ranked[0].score >= _CLEAR_LEAD * each.score for each in ranked[1:2]):
        best = ranked[0].excerpt(sources)
        code = [best] if len(best.text) <= _CODE_CHARACTERS else []
    by_path: dict[str, list[Definition]] = {}
    for each in ranked[len(code) : _MOST_LISTED // 2 if code else _MOST_LISTED]:
        by_path.setdefault(each.path, []).append(each.definition)
    return code, "\n".join(
        f"{shown(path)}: {', '.join(f'{one_line(each.name, 60)} {each.first}-{each.last}' for each in found)}"
        for path, found in by_path.items()
    )


def _candidates(paths: Sequence[str], found: Sequence[Match], words: str, is_test: Callable[[str], bool]) -> list[str]:
    """Returns the source files that hold people's names or are called by their words, and then those beside them."""
    terms, weights = set(_terms(words)), Counter(each.path for each in found)
    sources = [path for path in paths if SOURCE.search(path) and path.isprintable()]
    for path in sources:
        if (called := set(_terms(posixpath.basename(path).partition(".")[0]))) and called <= terms:
            weights[path] += 1
    ranked = (path for path, _ in weights.most_common() if SOURCE.search(path) and path.isprintable())
    chosen = list(islice(filterfalse(is_test, ranked), _MOST_CANDIDATES))
    folders = set(map(posixpath.dirname, chosen))
    beside = (path for path in sources if not chosen or (posixpath.dirname(path) in folders and path not in chosen))
    return [*chosen, *islice(filterfalse(is_test, beside), _MOST_CANDIDATES - len(chosen))]


def matching(sources: Mapping[str, Sequence[str]], words: str) -> list[Scored]:
    """Ranks definitions by BM25. The words of a definition's name count again, and a name in the title most."""
    wanted, names = set(_terms(words)), set(names_in(words.partition("\n")[0]))
    found = {path: definitions(lines) for path, lines in sources.items()}
    bags = {
        (path, each): Counter(_terms("\n".join(sources[path][each.first - 1 : each.last])))
        for path, listing in found.items()
        for each, following in zip(listing, [*listing[1:], None], strict=False)
        if not (following and each.holds(following.first) and _is_holder(sources[path], each))
    }
    holders = Counter(term for bag in bags.values() for term in wanted & bag.keys())
    rarity = {term: math.log(1 + (len(bags) - count + 0.5) / (count + 0.5)) for term, count in holders.items()}
    usual = max(sum(bag.total() for bag in bags.values()), 1) / max(len(bags), 1)

    def score(name: str, bag: Counter[str]) -> float:
        damping = 1.2 * (0.6 + 0.4 * bag.total() / usual)
        in_text = sum(rarity[term] * bag[term] / (bag[term] + damping) for term in sorted(wanted & bag.keys()))
        return (in_text + sum(rarity.get(term, 0) for term in _terms(name)) / 2) * (1.5 if name in names else 1)

    scored = (Scored(path, each, score(each.name, bag)) for (path, each), bag in bags.items())
    return sorted((each for each in scored if each.score), key=lambda each: -each.score)


def _is_holder(lines: Sequence[str], definition: Definition) -> bool:
    """Tells whether the definitions inside this one stand for it."""
    return "class " in lines[definition.first - 1] or definition.last - definition.first > _LONG_FUNCTION_LINES


def _terms(text: str) -> list[str]:
    return [term.lower().removesuffix("s") for term in _TERM.findall(text)]


def _first(pattern: re.Pattern[str], paths: Iterable[str]) -> list[str]:
    return list(filter(pattern.fullmatch, paths))[:1]
