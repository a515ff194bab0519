"""What each role is told about this stack: only the parts that apply to its unit."""

from importlib.resources import files

from jinja2 import StrictUndefined, Template

from devloop.api import RoleName, UnitDesign
from devloop_plugins.stacks.python.design import FRAMEWORKS, has_mount


def guide(role: RoleName, unit: UnitDesign | None, limit_s: int) -> str:
    name = role if unit and role in ("coder", "tester") else "architect"
    text = files("devloop_plugins.stacks.python").joinpath(f"guides/{name}.md").read_text(encoding="utf-8")
    kind = unit and ("routes" if has_mount(unit) else unit.runtime.kind)
    template: Template = Template(text, undefined=StrictUndefined, trim_blocks=True)
    return template.render(unit=unit, kind=kind, frameworks=FRAMEWORKS, limit_s=limit_s).strip()
