"""Chooses what each role is told about a stack: only the parts that apply to its unit."""

from functools import cache
from importlib.resources import files

from jinja2 import StrictUndefined, Template

from devloop.api import RoleName, UnitDesign
from devloop_plugins.stacks.shared.units import kind


def guide(stack: str, role: RoleName, unit: UnitDesign | None, **values: object) -> str:
    name = role if unit and role in ("coder", "tester") else "architect"
    return _template(stack, name).render(unit=unit, kind=unit and kind(unit), **values).strip()


@cache
def _template(stack: str, name: str) -> Template:
    text = files("devloop_plugins.stacks").joinpath(f"{stack}/guides/{name}.md").read_text(encoding="utf-8")
    template: Template = Template(text, undefined=StrictUndefined, trim_blocks=True)
    return template
