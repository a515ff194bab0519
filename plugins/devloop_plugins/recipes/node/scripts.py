"""Expands a package's scripts into the commands that they finally run, and tells what each is for."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import dropwhile, groupby, islice, takewhile

_WORD = re.compile(r"""&&|\|\||\d?>&?>?|[|;&<()]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\([^()]*\)|[^\s'"\\&|;()<>])+""")
_OPERATOR = re.compile(r"\|\|?|\d?>&?>?|<")
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
_CONTROL = {"cd", "if", "for", "while", "case", "(", "&", "{"}  # what follows these does not stand alone
_MANAGERS = ("npm", "pnpm", "yarn")
_COVERAGE = ("nyc", "c8", "istanbul", "covert")
_MAX_STEPS = 100

_NEVER = re.compile(
    r"^(aud|nsp|snyk|nyc|c8|istanbul|git|docker|docker-compose|playwright|cypress|karma|zuul|airtap|npx|curl|echo|exit"
    r"|true|open)( |$)|\$\(git |\b(coveralls|codecov)\b|^(npm|pnpm|yarn)\S* (npm )?(audit|install|ci|i)( |$)"
)
_CHECK = re.compile(
    r"lint|\b(standard|semistandard|xo|jshint|jscs|prettier|biome|tsd|tstyche|flow|attw|knip|evalmd|svelte-check)\b"
    r"|--noEmit|type-?check"
)


@dataclass(frozen=True)
class Step:
    """Holds one command of a script. Its words keep their quotes."""

    words: tuple[str, ...]
    variables: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([*self.variables, *self.words])

    @property
    def is_useless(self) -> bool:
        """Says whether it needs a network, git or a browser, or only reports."""
        return bool(_NEVER.search(" ".join(self.words)))

    @property
    def is_check(self) -> bool:
        """Says whether it is a linter or a type checker."""
        return bool(_CHECK.search(" ".join(self.words)))

    def before_pipes(self) -> "Step":
        """Returns it without the programs and files that its output is sent to."""
        return replace(self, words=tuple(takewhile(lambda word: not _OPERATOR.fullmatch(word), self.words)))


def unquoted(word: str) -> str:
    return re.sub("[\"']", "", word)


def unfold(name: str, scripts: Mapping[str, str], run: str = "npm run") -> list[Step]:
    """Returns the steps of a script and of its `pre` and `post`, with the scripts that they call put in their place.

    A script that is more than a list of commands stays one step, which calls it with `run`.
    """

    def of_script(name: str, arguments: Sequence[str], variables: tuple[str, ...], callers: set[str]) -> Iterator[Step]:
        if name in callers or name not in scripts:
            return
        words = _WORD.findall(scripts[name].replace("\n", ";"))
        if _CONTROL.intersection(words) or "$npm_" in scripts[name] or "${npm_" in scripts[name]:
            yield Step((*run.split(), shlex.quote(name)), variables)
            return
        callers = callers | {name}
        yield from of_script(f"pre{name}", (), variables, callers)
        for ends, command in groupby([*words, *arguments], lambda word: word in ("&&", ";")):
            step = Step(()) if ends else _unwrapped(list(command), variables, scripts)
            if step.words[:1] == ("export",):
                variables += step.words[1:]
            elif called := _called(step.before_pipes().words, scripts):
                for script, passed in called:
                    yield from of_script(script, passed, step.variables, callers)
            elif step.words:
                yield step
        yield from of_script(f"post{name}", (), variables, callers)

    return list(islice(of_script(name, (), (), set()), _MAX_STEPS))


def _unwrapped(words: list[str], variables: tuple[str, ...], scripts: Mapping[str, str]) -> Step:
    """Takes off what only starts a command: variables, coverage tools, and ways to reach `node_modules/.bin`."""
    while words:
        first = re.sub(r"^(\./)?node_modules/(\.bin|[^/]+/bin)/([\w-]+)(\.[cm]?js)?$", r"\3", words[0])
        second = "".join(words[1:2])
        if _VARIABLE.match(first):
            variables, words = (*variables, first), words[1:]
        elif first in ("cross-env", "env") and not second.startswith("-"):
            words = words[1:]
        elif first in _MANAGERS and second == "exec":
            words = words[3:] if words[2:3] == ["--"] else words[2:]
        elif (first == "npx" and re.fullmatch(r"\w[\w-]*", second)) or (
            first in ("pnpm", "yarn") and _is_program(second) and second not in scripts
        ):
            words = words[1:]
        elif first in _COVERAGE and (inner := _covered(first, words[1:])):
            words = inner
        else:
            return Step((first, *words[1:]), variables)
    return Step((), variables)


def _is_program(word: str) -> bool:
    """Knows the programs that test scripts start. Any other word after `yarn` may be one of its own commands."""
    names = "vitest|jest|_?mocha|tape?|ava|uvu|jasmine|tsc|tsx|ts-node|node|eslint|cross-env|nyc|c8"
    return bool(re.fullmatch(rf"(.*node_modules/.*/)?({names})(\.[cm]?js)?", word))


def _covered(tool: str, words: Sequence[str]) -> list[str]:
    """Returns the command that a coverage tool runs. It is empty if the tool only reports."""
    command = list(dropwhile(lambda word: not (_is_program(word) or word in (*_MANAGERS, "npx")), words))
    return [word for word in command if word != "--"] if tool == "istanbul" else command


def _called(words: Sequence[str], scripts: Mapping[str, str]) -> list[tuple[str, Sequence[str]]]:
    """Returns the scripts that a command calls, each with the arguments that it passes on."""
    program, *rest = [word for word in words if word not in ("-s", "--silent", "-q", "--if-present")] or [""]
    if program in ("run-s", "run-p", "npm-run-all", "concurrently"):
        patterns = [re.sub(r"^(npm|pnpm|yarn)(:| run | )", "", unquoted(word)) for word in rest if word[0] != "-"]
        found = [[name for name in scripts if fnmatchcase(name, pattern)] for pattern in patterns]
        return [(name, ()) for names in found for name in names] if all(found) else []
    if program in _MANAGERS or (program, *rest[:1]) == ("node", "--run"):
        name, *arguments = (rest[1:] if rest[:1] in (["run"], ["run-script"], ["--run"]) else rest) or ["''"]
        name = "test" if name == "t" else unquoted(name)
        # Without the dashes, options are npm's own, such as --workspaces.
        if name in scripts and not (program == "npm" and arguments[:1] != ["--"] and "-" in "".join(arguments)[:1]):
            return [(name, arguments[1:] if arguments[:1] == ["--"] else arguments)]
    return []
