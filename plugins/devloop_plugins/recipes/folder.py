"""Shows a folder of a repository as the rules see it: its paths, and the parsed files that say something about it.

A file that can't be parsed, or a value of the wrong type, counts as absent. The install then reports the mistake.
"""

import configparser
import posixpath
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import yaml

CI = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml|\.circleci/config\.yml|\.travis\.yml")
COMPOSE = re.compile(r"(.*/)?(docker-)?compose[^/]*\.ya?ml")


@dataclass(frozen=True)
class Folder:
    """Reads the files of one folder. Names are given from `root`, and may lead out of it with `..`."""

    all_paths: Sequence[str]
    texts: Mapping[str, str]  # of the files worth reading, from the top
    root: str = "."
    _parsed: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def at(self, root: str) -> "Folder":
        """Returns another folder of the repository, which is named from the top."""
        return Folder(self.all_paths, self.texts, root, self._parsed)

    @cached_property
    def paths(self) -> Sequence[str]:
        """Returns the files below this folder."""
        prefix = "" if self.root == "." else f"{self.root}/"
        return [path.removeprefix(prefix) for path in self.all_paths if path.startswith(prefix)]

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.all_paths)

    def has(self, name: str) -> bool:
        return self._from_top(name) in self._known

    def text(self, name: str) -> str:
        return self.texts.get(self._from_top(name), "")

    def nearest(self, *names: str) -> str | None:
        """Returns the first of these files that is here, or else in the nearest folder above."""
        depth = 0 if self.root == "." else self.root.count("/") + 1
        places = ("../" * steps + name for steps in range(depth + 1) for name in names)
        return next(filter(self.has, places), None)

    def data(self, name: str) -> dict[str, Any]:
        """Returns what a YAML, INI or TOML file holds."""
        if (path := self._from_top(name)) not in self._parsed:
            self._parsed[path] = _parse(name, self.text(name))
        return table(self._parsed[path])

    def pyproject(self, *keys: str) -> dict[str, Any]:
        """Returns a table of `pyproject.toml`."""
        return table(self.data("pyproject.toml"), *keys)

    def _from_top(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.root, name))


def table(data: object, *keys: str) -> dict[str, Any]:
    """Returns the mapping that the keys lead to, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return {str(key): value for key, value in data.items()} if isinstance(data, dict) else {}


def items(value: object) -> list[Any]:
    """Returns a list as it is, and nothing for any other value."""
    return value if isinstance(value, list) else []


def lines(value: object) -> list[str]:
    """Returns the strings of a list, or the lines of a text without its comments."""
    if isinstance(value, str):
        value = [re.sub(r"(^|\s)#.*", "", line) for line in value.replace("\\\n", " ").splitlines()]
    return [each.strip() for each in items(value) if isinstance(each, str) and each.strip()]


def words(value: object) -> list[str]:
    """Returns the words of a setting that is a list, or is separated by spaces or commas."""
    return " ".join(lines(value)).replace(",", " ").split()


def parse_ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}
    return {}


def _parse(name: str, text: str) -> object:
    if name.endswith((".ini", ".cfg")):
        return parse_ini(text)
    with suppress(ValueError, yaml.YAMLError, RecursionError):
        return yaml.load(text, yaml.BaseLoader) if name.endswith((".yml", ".yaml")) else tomllib.loads(text)
    return None
