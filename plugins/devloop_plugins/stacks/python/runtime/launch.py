"""Starts the entry (or `LAUNCH_UNIT`), after the services that it depends on."""

import os
import signal
import sys
from pathlib import Path
from string import Template

from .units import ROOT, Unit, manifest


def command(unit: Unit, overrides: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment that start a unit."""
    env = {**unit.environment(), **overrides, "PYTHONPATH": os.pathsep.join(unit.code_folders())}
    start = [str(ROOT / "runtime/serve.py"), *_mounted(unit)] if unit.kind == "routes" else unit.start
    # -P keeps the current folder's files from shadowing modules. A plain library is just a Python that can import it.
    return [sys.executable, "-P", *(Template(word).safe_substitute(env) for word in start)], env


def _mounted(unit: Unit) -> list[str]:
    libraries = [each for each in unit.dependencies() if each.kind in ("library", "routes")]
    return [manifest()["framework"], *(each.module for each in (*libraries, unit))]


def _prepare(unit: Unit) -> None:
    caller = os.environ.pop("CALLER_DIR", ROOT)
    data = Path(caller, os.environ.get("DATA_DIR") or ROOT / "data").resolve()
    data.mkdir(parents=True, exist_ok=True)
    host, port = os.environ.get("HOST") or "127.0.0.1", os.environ.get("PORT") or str(unit.port)
    os.environ.update(DATA_DIR=str(data), HOST=host, PORT=port)
    if unit.kind in ("service", "routes"):
        if not (port.isdecimal() and int(port) < 65536):
            sys.exit(f"PORT must be a number up to 65535, not {port!r}.")
        print(f"Starting {unit.id} on http://{host}:{port}", file=sys.stderr, flush=True)
    else:
        os.chdir(caller)  # its arguments may name files


def main() -> None:
    unit = Unit.named(os.environ.pop("LAUNCH_UNIT", "") or manifest()["entry"])
    _prepare(unit)
    if not any(each.kind == "service" for each in unit.dependencies()):
        argv, env = command(unit, {})
        os.execve(argv[0], argv + sys.argv[1:], env)

    from .services import DidNotStart, supervise  # slow to import, and most projects are one process

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(supervise(unit, sys.argv[1:]))
    except DidNotStart as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
