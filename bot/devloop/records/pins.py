"""The pinned packages that whoever writes a unit should know of."""

import re

from devloop.records.design import Sdd

MAX_PINS = 20
_NAME = re.compile(r"@?[\w./-]*")


def chief_pins(sdd: Sdd, stack: str) -> list[str]:
    """All that were asked for and, if they are few, what those brought along. Each is only a name and a version."""
    pins = [pin.split()[0].rstrip(";") for pin in sdd.packages[stack].pins]
    asked_for = set(map(_name, sdd.design.conventions.packages.get(stack, [])))
    return pins if len(pins) <= MAX_PINS else [pin for pin in pins if _name(pin) in asked_for]


def _name(requirement: str) -> str:
    return re.sub(r"[._]", "-", _NAME.findall(requirement.strip())[0].lower())
