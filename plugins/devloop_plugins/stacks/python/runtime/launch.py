"""Starts the entry (or `LAUNCH_UNIT`), after the services that it depends on."""

import os
import signal
import sys
from pathlib import Path
from string import Template

from .units import ROOT, Unit, manifest


def command(unit: Unit, overrides: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment that start a unit."""
    env = {**unit.environment(), **overrides}
    return [Template(word).safe_substitute(env) for word in unit.start], env


def _prepare(unit: Unit) -> None:
    caller = os.environ.pop("CALLER_DIR", ROOT)
    data = Path(caller, os.environ.get("DATA_DIR") or ROOT / "data").resolve()
    data.mkdir(parents=True, exist_ok=True)
    host = os.environ.get("HOST") or unit.settings.get("HOST") or "127.0.0.1"
    port = os.environ.get("PORT") or str(unit.port)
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
    if not unit.services:
        argv, env = command(unit, {})
        os.execvpe(argv[0], argv + sys.argv[1:], env)

    from .services import DidNotStart, supervise  # slow to import, and most projects are one process

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(supervise(unit, sys.argv[1:]))
    except DidNotStart as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
