"""Makes this stack's part of a release."""

from collections.abc import Mapping, Sequence

from devloop.api import Design, Packages, Release, under
from devloop_plugins.stacks.node import lock
from devloop_plugins.stacks.node.design import has_pages
from devloop_plugins.stacks.shared.runtime import runtime_files
from devloop_plugins.stacks.shared.units import NODE

LAUNCH = ["node", "runtime/node/launch.mjs"]
_SETUP = ". runtime/node/setup.sh"


def release(design: Design, packages: Packages, waived: Mapping[str, Sequence[str]]) -> Release:
    units = [unit for unit in design.units if unit.stack == NODE]
    test_pins = packages.test_pins if any(map(has_pages, units)) else []
    pins = [*packages.pins, *test_pins]
    only_pages = all(unit.runtime.kind == "pages" for unit in units)  # which the entry serves, with no Node
    before_tests = [_SETUP] * only_pages + ["install_node_packages test --include=dev"] * bool(test_pins)
    return Release(
        files={**runtime_files(design, waived), **under("runtime/node", lock.project_files(pins))},
        setup="" if only_pages else _SETUP,
        start=" ".join(LAUNCH),
        test="\n".join([*before_tests, "node runtime/node/test.mjs"]),
        needs=f"Node.js {lock.oldest_node(pins)} or later, with npm"
        + (", only to run the tests" if only_pages else ""),
    )
