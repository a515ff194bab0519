"""The `runtime/` folder. A release ships it, and a unit's tests run on the very same files."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files

from devloop.api import Design, Packages, Release, Tree, UnitDesign, under
from devloop_plugins.stacks.python.design import STACK, framework, has_mount, start_arguments

LAUNCH = ["python", "-m", "runtime.launch"]


def release(design: Design, packages: Packages, waived: Mapping[str, Sequence[str]]) -> Release:
    pins = {"requirements.txt": _lines(packages.pins), "requirements-test.txt": _lines(packages.test_pins)}
    return Release(
        files={**runtime_files(design, waived), **under("runtime", pins)},
        setup=". runtime/setup.sh",
        start=" ".join(LAUNCH),
        test="install_packages requirements-test.txt\npython -m runtime.test",
        needs="Python 3.11 or later, with venv and pip",
    )


def runtime_files(design: Design, waived: Mapping[str, Sequence[str]]) -> Tree:
    units = {unit.id: _entry(unit, design, waived.get(unit.id, ())) for unit in design.units if unit.stack == STACK}
    manifest = {"entry": design.entry, "framework": framework(design), "units": units}
    text = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
    return {**sources("runtime"), "runtime/units.json": text.encode()}


def sources(folder: str) -> Tree:
    """The files of one of this package's folders, without its subfolders."""
    paths = files("devloop_plugins.stacks.python").joinpath(folder).iterdir()
    return under(folder, {path.name: path.read_bytes() for path in paths if path.is_file()})


def _entry(unit: UnitDesign, design: Design, waived: Sequence[str]) -> dict[str, object]:
    return {
        "kind": "routes" if has_mount(unit) else unit.runtime.kind,
        "start": [] if unit.runtime.kind == "library" else start_arguments(unit) or ["-m", unit.module],
        "health": unit.runtime.health or "/health",
        "port": unit.runtime.port or 8000,
        "settings": {setting.name: setting.default for setting in unit.runtime.env if setting.default is not None},
        "needs": [other.id for other in design.dependencies(unit.id)],
        "waived": list(waived),
    }


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
