"""Mutates the lines that a change adds, to see whether its tests object.

The edits are textual, and keep a value's type where they can, so that a test which asks only for "something" passes.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, zip_longest

MAX_MUTANTS = 12
SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|c|cc|cpp|cs|rb|php)$")


@dataclass(frozen=True)
class Edit:
    path: str
    start: int
    end: int
    text: str


Mutant = tuple[Edit, ...]

_OTHER_PYTHON_VALUE = (
    "(lambda v: (not v) if isinstance(v, bool) else v + 1 if isinstance(v, (int, float)) else 0 if v is None"
    " else v + 'x' if isinstance(v, str) else v + b'x' if isinstance(v, bytes)"
    " else v + (v[:1] or type(v)([0])) if type(v) in (list, tuple) else v | {0} if isinstance(v, (set, frozenset))"
    " else (dict.fromkeys(v) or {0: 0}) if type(v) is dict else v)"
)
_OTHER_JAVASCRIPT_VALUE = (
    "((v) => typeof v === 'boolean' ? !v : typeof v === 'number' ? v + 1 : typeof v === 'string' ? v + 'x'"
    " : Array.isArray(v) ? [...v, v[0]] : v ?? 0)"
)
_OTHER_TYPESCRIPT_VALUE = _OTHER_JAVASCRIPT_VALUE.replace("(v)", "(v: any): any", 1)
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
_PYTHON, _JAVASCRIPT, _TYPESCRIPT, _ANY = r"\.py$", r"\.[cm]?jsx?$", r"\.[cm]?tsx?$", ""
_RETURNED = r"(?:\breturn |^(?:export )?const \w+ = \(.*\) => )([^{].*?);?(?: \})?$"

# The files that a rule is for, what it finds in a line (as group 1), and what it puts there.
_RULES: list[tuple[str, str, str, Callable[[str], str]]] = [
    ("result", _PYTHON, r"\b(?:return|yield) (?!from )(.+)$", lambda value: f"{_OTHER_PYTHON_VALUE}(({value}))"),
    ("result", _JAVASCRIPT, _RETURNED, lambda value: f"{_OTHER_JAVASCRIPT_VALUE}({value})"),
    ("result", _TYPESCRIPT, _RETURNED, lambda value: f"{_OTHER_TYPESCRIPT_VALUE}({value})"),
    ("raise", _PYTHON, r"^ +(raise \w.*)$", lambda _: "return None"),
    ("raise", f"{_JAVASCRIPT}|{_TYPESCRIPT}", r"\b(throw) new ", lambda _: "void"),
    ("condition", _PYTHON, r"^ *(?:el)?if (.+):$", lambda test: f"not ({test})"),
    ("condition", r"(?<!\.py)$", r"\bif ([^;]+) \{$", lambda test: f"(!({test}))"),
    ("operator", _ANY, rf"(?<= )({_OPERATOR})(?= )", _OPPOSITES.__getitem__),
    ("constant", _ANY, r"\b([Tt]rue|[Ff]alse)\b", _OPPOSITES.__getitem__),
    ("constant", _ANY, r"(?<![\w.])([1-9]\d{0,15}|0)(?!\w)", lambda number: str(int(number) + 1)),
    ("text", _ANY, r"""(?<!["'])(["'`])_+\1""", lambda quote: f"{quote}x"),
    ("effect", _PYTHON, r"^ +((?:await )?\w+[.\[(]\S*(?: [-+|]?= .+|.*\)))$", lambda _: "pass"),
    ("effect", r"(?<!\.py)$", r"^\s+((?:await )?\w+[.\[]\S*(?: [-+|]?= .+?|.*\)));?$", lambda _: "{}"),
]
_AT_ONCE = ("result", "raise")  # spoiling all of these in one mutant settles most tests in one run
_IMPORT = re.compile(r"\s*(import|from|package|use|#include|__all__|@)|.*\brequire\(|.*\bfrom ['\"]")
_QUOTED = r'"(?:\\.|[^"\\\n])*"|' + r"'(?:\\.|[^'\\\n])*'"
_PYTHON_PROSE = re.compile(rf"(\"\"\".*?\"\"\"|'''.*?'''|#[^\n]*)|{_QUOTED}", re.DOTALL)
_OTHER_PROSE = re.compile(rf"(/\*.*?\*/|//[^\n]*)|{_QUOTED}|`[^`]*`", re.DOTALL)


def mutants(sources: Mapping[str, tuple[str, str]]) -> list[Mutant]:
    """Returns a few mutants of the added lines, the most telling first. `sources` has each file's old and new text."""
    by_kind = defaultdict[str, list[Edit]](list)
    for path, (old, new) in sources.items():
        for kind, edit in _edits(path, old, new):
            by_kind[kind].append(edit)
    together = [tuple(by_kind[kind]) for kind in _AT_ONCE if by_kind[kind]]
    in_turn = chain.from_iterable(zip_longest(*map(_spread, by_kind.values())))
    return list(dict.fromkeys([*together, *((edit,) for edit in in_turn if edit)]))[:MAX_MUTANTS]


def mutated(mutant: Mutant, sources: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Returns the text of each file that a mutant changes."""
    texts = {edit.path: sources[edit.path][1] for edit in mutant}
    for edit in sorted(mutant, key=lambda edit: -edit.start):
        texts[edit.path] = texts[edit.path][: edit.start] + edit.text + texts[edit.path][edit.end :]
    return texts


def added_lines(old: str, new: str) -> set[int]:
    """Returns the indexes of the lines of `new` that are not in `old`."""
    changes = SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()
    return {index for kind, _, _, start, end in changes if kind != "equal" for index in range(start, end)}


def _edits(path: str, old: str, new: str) -> Iterator[tuple[str, Edit]]:
    rules = [(kind, re.compile(finds), put) for kind, files, finds, put in _RULES if re.search(files, path)]
    added, offset = added_lines(old, new), 0
    for index, line in enumerate(_masked(path, new).split("\n")):
        for kind, finds, put in rules if index in added and len(line) < 400 and not _IMPORT.match(line) else ():
            for match in finds.finditer(line.rstrip()):
                start, end = offset + match.start(1), offset + match.end(1)
                if sum(map(match[1].count, "([{")) == sum(map(match[1].count, ")]}")):  # it ends on this line
                    yield kind, Edit(path, start, end, put(new[start:end]))
        offset += len(line) + 1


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
