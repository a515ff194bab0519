"""Prompts are files. Values are only ever inserted, so a `{{` in someone's text stays text."""

import json
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined
from pydantic_core import to_jsonable_python

from devloop.records.text import fenced, trimmed


class Prompts:
    def __init__(self, overrides: Path | None = None) -> None:
        own = PackageLoader("devloop_prompts", "")
        loader = ChoiceLoader([FileSystemLoader(overrides or [], encoding="utf-8-sig"), own])
        self._templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        self._templates.filters.update(fenced=fenced, trimmed=trimmed, json=self.as_json)

    def render(self, name: str, /, **values: object) -> str:
        return self._templates.get_template(f"{name}.md").render(values).strip()

    @staticmethod
    def as_json(value: object) -> str:
        return json.dumps(to_jsonable_python(value), ensure_ascii=False)
