"""Renders prompts from files. Values are only ever inserted, so a `{{` in someone's text stays text."""

import json
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PackageLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateError,
    TemplateSyntaxError,
)
from pydantic_core import to_jsonable_python

from devloop.records.errors import EnvironmentFault, UsageError
from devloop.records.text import fenced, trimmed

_BUILT_IN = PackageLoader("devloop_prompts", "")


class Prompts:
    def __init__(self, folder: Path | None = None, plugins: Mapping[str, Path] | None = None) -> None:
        """Loads the prompts. A file in `folder` replaces that of the same path, and may include `builtin/PATH`.

        `plugins` has further folders, each under its name.
        """
        self._folder = folder
        operators = FileSystemLoader(folder or [], encoding="utf-8-sig")
        brought = PrefixLoader({name: FileSystemLoader(path) for name, path in (plugins or {}).items()})
        self._known = ChoiceLoader([brought, _BUILT_IN])
        loader = ChoiceLoader([operators, self._known, PrefixLoader({"builtin": self._known})])
        self._templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        self._templates.filters.update(fenced=fenced, trimmed=trimmed, json=self.as_json)
        if folder and not folder.is_dir():
            raise UsageError(f"DEVLOOP_PROMPTS_DIR is {folder}, which is not a folder.")
        self.overridden = [name for name in operators.list_templates() if _is_meant_as_prompt(name)]
        for name in self.overridden:
            self._check(name)

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._templates.get_template(f"{name}.md").render(values).strip()
        except (TemplateError, RecursionError, UnicodeDecodeError) as error:
            if not self._folder:
                raise
            cause = f"{type(error).__name__}: {error}"
            raise EnvironmentFault(f"The prompt {name}.md fails ({cause}). Mend DEVLOOP_PROMPTS_DIR.") from error

    @staticmethod
    def as_json(value: object) -> str:
        return json.dumps(to_jsonable_python(value), ensure_ascii=False)

    def _check(self, name: str) -> None:
        """Refuses an operator's prompt that would be ignored, or would fail hours into a paid build."""
        known = list(filter(_is_meant_as_prompt, self._known.list_templates()))
        if name not in known:
            near = "".join(f" Did you mean {other}?" for other in get_close_matches(name.lower(), known, n=1))
            raise UsageError(f"{self._folder}/{name} replaces no prompt.{near}")
        try:
            self._templates.get_template(name)
        except TemplateSyntaxError as error:
            raise UsageError(f"{self._folder}/{name}, line {error.lineno}: {error.message}") from None
        except UnicodeDecodeError:
            raise UsageError(f"{self._folder}/{name} is not UTF-8 text. Save it as UTF-8.") from None


def _is_meant_as_prompt(path: str) -> bool:
    """Tells a prompt from a file at the top, which others include, and from git's or an editor's hidden ones."""
    parts = path.split("/")
    return len(parts) > 1 and path.lower().endswith((".md", ".txt")) and not any(p.startswith(".") for p in parts)
