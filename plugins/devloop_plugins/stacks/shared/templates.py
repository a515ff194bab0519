"""Renders the stacks' templates, which are the files below this package's parent that end in `.jinja`.

Text from a design goes into a file only through a filter that keeps it text there: `string`, `comment`, `docstring`
or, in HTML, Jinja's own `escape`.
"""

import json
import textwrap
from collections.abc import Mapping
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from devloop.api import Tree


def render(template: str, /, **values: object) -> str:
    """Renders a template such as `python/guides/coder.md`. A value that it lacks is an error."""
    return _environment().get_template(f"{template}.jinja").render(values)


def render_files(templates: Mapping[str, str], /, **values: object) -> Tree:
    """Renders each path's template."""
    return {path: f"{render(name, **values).strip()}\n".encode() for path, name in templates.items()}


def _string(text: str) -> str:
    """Returns a literal that means the same in Python, TypeScript, Go, JSON, TOML and YAML."""
    escaped = (each if each.isprintable() else _escape(each) for each in json.dumps(text, ensure_ascii=False))
    return "".join(escaped)


def _escape(character: str) -> str:
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else character


def _comment(text: str) -> str:
    """Returns one line that can follow `# ` or `// `."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _docstring(text: str) -> str:
    """Returns a Python docstring, with its quotes."""
    lines = textwrap.wrap(_string(_comment(text))[1:-1], 110, break_long_words=False, break_on_hyphens=False)
    return '"""' + "\n".join(lines) + ("\n" if len(lines) > 1 else "") + '"""'


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("devloop_plugins.stacks", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"string": _string, "comment": _comment, "docstring": _docstring}
    return environment
