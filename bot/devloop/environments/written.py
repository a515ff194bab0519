"""Reads the recipe that people wrote under `environment` in a repository's `.github/devloop.yml`."""

import difflib
from collections.abc import Iterator
from typing import get_origin

import yaml
from pydantic import ValidationError

from devloop.api import Files
from devloop.records.errors import UsageError
from devloop.records.proof.recipe import CONFIG_PATHS, MAX_CONFIG_BYTES, Environment, Recipe
from devloop.records.text import one_line

_LISTS = [name for name, field in Environment.model_fields.items() if get_origin(field.annotation) is list]
_SERVICES = {"postgresql": "postgres"}


class _Mistake(Exception):
    def __init__(self, node: yaml.Node, fix: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {fix}")


async def written_recipe(files: Files) -> Recipe | None:
    """Returns the recipe that a commit's settings hold, if they hold one. Raises UsageError."""
    for path in CONFIG_PATHS:
        if (content := await files.read(path)) is not None:
            return read_recipe(content, path)
    return None


def read_recipe(content: bytes, path: str = CONFIG_PATHS[0]) -> Recipe | None:
    """Returns the file's recipe, or None if it has none. Raises UsageError, which names the line."""
    if len(content) > MAX_CONFIG_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_CONFIG_BYTES:,} bytes. Shorten it.")
    try:
        node = dict(_entries(yaml.compose(content, yaml.SafeLoader))).get("environment")
        return _recipe(node[1]) if node else None
    except _Mistake as mistake:
        raise UsageError(f"{path}, {mistake}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "Indent with spaces, and put quotes around a command or pattern that has `: ` or begins with `*`."
        raise UsageError(f"{path}, line {line}: this is not YAML ({error.problem}). {fix}") from None
    except (yaml.YAMLError, RecursionError):
        raise UsageError(f"{path} can't be read as YAML. Save it as plain UTF-8 text.") from None


def _recipe(node: yaml.Node) -> Recipe | None:
    environments: dict[str, Environment] = {}
    for block in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        environment = _environment(block)
        if environments.setdefault(environment.label, environment) is not environment:
            fix = "Give each its own `root`, or its own `name`."
            raise _Mistake(block, f"the root {environment.root} has an environment already. {fix}")
    return Recipe(environments=list(environments.values()), source="written") if environments else None


def _environment(node: yaml.Node) -> Environment:
    entries, names = dict(_entries(node)), list(Environment.model_fields)
    for name, (key, _) in entries.items():
        if name not in names:
            guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, names, n=1))
            raise _Mistake(key, f'an environment has no "{one_line(name, 100)}".{guess} It has {", ".join(names)}.')
    if "test" not in entries:
        raise _Mistake(node, "add the command that runs the tests, such as `test: pytest --junitxml=$JUNIT_XML`.")
    try:
        return Environment.model_validate({name: _value(name, value) for name, (_, value) in entries.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise _Mistake(entries[name][1], f"{name}: {problem['msg'].removeprefix('Value error, ')}.") from None


def _value(name: str, node: yaml.Node) -> str | list[str]:
    """Takes one item for a list, and a list of steps for a command."""
    items = [_text(item) for item in (node.value if isinstance(node, yaml.SequenceNode) else [node])]
    if name == "services":
        words = " ".join(items).lower().replace(",", " ").split()
        return list(dict.fromkeys(_SERVICES.get(word, word) for word in words))
    return items if name in _LISTS else "\n".join(items)


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode) or "\0" in node.value:
        raise _Mistake(node, "write text here. A command that has `: ` in it needs quotes around it.")
    return str(node.value).strip()


def _entries(node: yaml.Node | None) -> Iterator[tuple[str, tuple[yaml.Node, yaml.Node]]]:
    """Yields each name in lower case, with the nodes of its key and value. Those left empty are passed over."""
    if node is None or node.tag.endswith(":null"):
        return
    if not isinstance(node, yaml.MappingNode):
        raise _Mistake(node, 'write "name: value" on each line, with a space after the colon.')
    seen = set()
    for key, value in node.value:
        if (name := _text(key).lower()) in seen:
            raise _Mistake(key, f"{name} is set twice. Keep one.")
        seen.add(name)
        if not value.tag.endswith(":null"):
            yield name, (key, value)
