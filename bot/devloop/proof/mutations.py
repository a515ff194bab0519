"""Mutates the lines that a change adds, to see whether its tests object.

The edits are textual, and keep a value's type where they can, so that a test which asks only for "something" passes.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, zip_longest
from typing import TypeVar
from zlib import crc32

from devloop.proof import spoilers

MAX_MUTANTS = 16
SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|c|cc|cpp|cs|rb|php)$")


@dataclass(frozen=True)
class Edit:
    path: str
    start: int
    end: int
    text: str
    function: str = ""  # the line that begins the function which it is in


Mutant = tuple[Edit, ...]
T = TypeVar("T")

_OPPOSITES = {
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
    "+": "-",
    "-": "+",
    "*": "+",
    "/": "*",
    "//": "*",
    "%": "*",
    "+=": "-=",
    "-=": "+=",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
    "True": "False",
    "False": "True",
    "true": "false",
    "false": "true",
}
_OPERATOR = "|".join(re.escape(word) for word in _OPPOSITES if word.lower() not in ("true", "false"))
_PYTHON, _JAVASCRIPT, _GO, _ANY = r"\.py$", r"\.[cm]?[jt]sx?$", r"\.go$", ""
_RETURNED = r"(?:\breturn |^(?:export )?const \w+ = \(.*\)(?:: [^=]+)? => )(.+?);?(?: \})?$"
_GO_RESULTS = r"^func (?:\([^()]*\) )?\w+(?:\[.*?\])?\((?:[^()]|\([^()]*\))*\) (\([^()]+\) \{|[^(){ ]+ \{)"
_SPOILER = "devloopSpoiled"
# A test that passed when its route did not exist accepts 404, so another error would tell nothing about it.
_OTHER_STATUS = dict.fromkeys(("200", "201", "202", "204", "302", "307", "400", "401", "409", "422"), "404") | {
    "404": "200"
}


def _with_spoiled_results(results: str) -> str:
    """Names a Go function's results, and defers the call that spoils them."""
    parts = [part.strip() for part in results.removesuffix(" {").strip("()").split(",")]
    if not any(" " in part for part in parts):
        parts = [f"devloop{index} {part}" for index, part in enumerate(parts)]
    return f"({', '.join(parts)}) {{ defer {_SPOILER}({', '.join('&' + part.split()[0] for part in parts)});"


# The files that a rule is for, what it finds in a line (as group 1), and what it puts there.
_RULES: list[tuple[str, str, str, Callable[[str], str]]] = [
    ("result", _PYTHON, r"\b(?:return|yield) (?!from )(.+)$", lambda value: f"devloop_spoiled(({value}))"),
    ("result", _JAVASCRIPT, _RETURNED, lambda value: f"{_SPOILER}({value})"),
    ("result", _GO, _GO_RESULTS, _with_spoiled_results),
    ("raise", _PYTHON, r"^ +(raise \w.*)$", lambda _: "return None"),
    ("raise", _JAVASCRIPT, r"\b(throw) new ", lambda _: "void"),
    ("condition", _PYTHON, r"^ *(?:el)?if (.+):$", lambda test: f"not ({test})"),
    ("condition", r"(?<!\.py)$", r"\bif ([^;]+) \{$", lambda test: f"(!({test}))"),
    ("operator", _ANY, rf"(?<= )({_OPERATOR})(?= )", _OPPOSITES.__getitem__),
    ("constant", _ANY, r"\b([Tt]rue|[Ff]alse)\b", _OPPOSITES.__getitem__),
    ("constant", _ANY, r"(?<![\w.])([1-9]\d{0,15}|0)(?!\w)", lambda n: _OTHER_STATUS.get(n, str(int(n) + 1))),
    ("text", _ANY, r"""(?<!["'])(["'`])_+\1""", lambda quote: f"{quote}x"),
    ("effect", _PYTHON, r"^ +((?:await )?\w+[.\[(]\S*(?: [-+|]?= .+|.*\)))$", lambda _: "pass"),
    ("effect", r"(?<!\.py)$", r"^\s+((?:await )?\w+[.\[]\S*(?: [-+|]?= .+?|.*\)));?$", lambda _: "{}"),
]
_FUNCTION = re.compile(r"\s*(async )?def |(export |default |async )*(function|const) |func |  (async )?\w+\(.*\{$")
_PRIVATE = re.compile(r"\s*(async )?def _|(async )?(function|const) |func (\([^()]*\) )?[a-z]")
_IMPORT = re.compile(r"\s*(import|from|package|use|#include|__all__|@)|.*\brequire\(|.*\bfrom ['\"]")
_QUOTED = r'"(?:\\.|[^"\\\n])*"|' + r"'(?:\\.|[^'\\\n])*'"
_PYTHON_PROSE = re.compile(rf"(\"\"\".*?\"\"\"|'''.*?'''|#[^\n]*)|{_QUOTED}", re.DOTALL)
_OTHER_PROSE = re.compile(rf"(/\*.*?\*/|//[^\n]*)|{_QUOTED}|`[^`]*`", re.DOTALL)


def mutants(sources: Mapping[str, tuple[str, str]]) -> list[Mutant]:
    """Returns a few mutants of the added lines, the most telling first. `sources` has each file's old and new text.

    The first ones spoil many functions at once, so that a few runs settle the tests of a whole library.
    """
    by_kind = defaultdict[str, list[Edit]](list)
    for path, (old, new) in sources.items():
        for kind, edit in _edits(path, old, new):
            by_kind[kind].append(edit)
    results, raises = by_kind.pop("result", []), by_kind.pop("raise", [])
    public = [edit for edit in results if not _PRIVATE.match(edit.function)]
    one_a_function = (list({(e.path, e.function): e for e in reversed(edits)}.values()) for edits in by_kind.values())
    groups = _in_turn([list(_halves(public or results)), list(one_a_function)])
    singles = ([edit] for edit in _in_turn([_spread(each) for each in (results, raises, *by_kind.values())]))
    found = (tuple(edits) for edits in (public, raises, results, *groups, *singles) if edits)
    return list(dict.fromkeys(found))[:MAX_MUTANTS]


def mutated(mutant: Mutant, sources: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Returns the text of each file that a mutant changes."""
    texts = {edit.path: sources[edit.path][1] for edit in mutant}
    for edit in sorted(mutant, key=lambda edit: -edit.start):
        texts[edit.path] = texts[edit.path][: edit.start] + edit.text + texts[edit.path][edit.end :]
    return {path: _with_spoiler(path, text) for path, text in texts.items()}


def added_lines(old: str, new: str) -> set[int]:
    """Returns the indexes of the lines of `new` that are not in `old`. How a line ends makes no difference."""
    before, after = ([line.rstrip() for line in text.split("\n")] for text in (old, new))
    changes = SequenceMatcher(None, before, after).get_opcodes()
    return {index for kind, _, _, start, end in changes if kind != "equal" for index in range(start, end)}


def _with_spoiler(path: str, text: str) -> str:
    """Adds the function that spoils results, to a file that calls it."""
    if "devloop_spoiled(" in text:
        first = re.search(r"^(?!(from|import) )[\w@]", _masked(path, text), re.MULTILINE)
        return text[: first.start()] + spoilers.PYTHON + text[first.start() :] if first else text
    if _SPOILER not in text:
        return text
    if not path.endswith(".go"):
        return text + (spoilers.TYPESCRIPT if re.search(r"\.[cm]?tsx?$", path) else spoilers.JAVASCRIPT)
    name = f"{_SPOILER}{crc32(ascii(path).encode())}"  # the files of a package share their names
    text = re.sub(r"(?m)^package \w+", lambda line: line[0] + spoilers.GO_IMPORT, text.replace(_SPOILER, name), count=1)
    return text + spoilers.GO.replace("NAME", name)


def _edits(path: str, old: str, new: str) -> Iterator[tuple[str, Edit]]:
    rules = [(kind, re.compile(finds), put) for kind, files, finds, put in _RULES if re.search(files, path)]
    added, masked, offset, function = added_lines(old, new), _masked(path, new), 0, ""
    for index, line in enumerate(masked.split("\n")):
        function = line if _FUNCTION.match(line) else function
        for kind, finds, put in rules if index in added and len(line) < 400 and not _IMPORT.match(line) else ():
            for match in finds.finditer(line.rstrip()):
                start, end = offset + match.start(1), offset + match.end(1)
                is_body = match[1] == "{" and "return" not in line
                if kind == "result" and not is_body and not path.endswith(".go"):
                    end = _closed(masked, start, end)
                if put is _with_spoiled_results or not _depth(masked[start:end]):
                    yield kind, Edit(path, start, end, put(new[start:end]), function)
        offset += len(line) + 1


def _depth(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _closed(masked: str, start: int, end: int) -> int:
    """Returns where an expression ends whose first line leaves a bracket open."""
    while _depth(masked[start:end]) > 0 and (rest := re.compile(r"\s*\n[^\n]*[^\s;]").match(masked, end)):
        end = rest.end()
    return end


def _halves(edits: Sequence[Edit]) -> Iterator[list[Edit]]:
    """Yields halves of the functions, so that each is spoiled at least once while any given other is not."""
    functions = list(dict.fromkeys((edit.path, edit.function) for edit in edits))
    for bit in range(max(len(functions) - 1, 0).bit_length()):
        for side in (1, 0):
            yield [edit for edit in edits if functions.index((edit.path, edit.function)) >> bit & 1 == side]


def _in_turn(lists: Sequence[Sequence[T]]) -> list[T]:
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each]


def _masked(path: str, text: str) -> str:
    """Blanks comments and docstrings, and fills strings with underscores. Every character keeps its place."""

    def mask(match: re.Match[str]) -> str:
        quote = match[0][0]
        return re.sub(r".", " ", match[0]) if match[1] else quote + re.sub(r".", "_", match[0][1:-1]) + quote

    return (_PYTHON_PROSE if path.endswith(".py") else _OTHER_PROSE).sub(mask, text)


def _spread(edits: list[Edit]) -> list[Edit]:
    """Orders edits so that the first few come from all over the change."""
    step = max(1, len(edits) // 3)
    return [edit for first in range(step) for edit in edits[first::step]]
