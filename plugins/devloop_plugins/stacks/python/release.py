"""Makes this stack's part of a release."""

from collections.abc import Mapping, Sequence

from devloop.api import Design, Packages, Release, under
from devloop_plugins.stacks.shared.runtime import runtime_files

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


def _lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
