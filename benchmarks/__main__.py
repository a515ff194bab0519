"""Measures DevLoop against its targets, on a machine that is doing nothing else: ./dev bench [NAME ...]"""

import argparse
import asyncio
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.rig import quieten

NAMES = [
    "schedule",
    "waiting",
    "suites",
    "tokens",
    "requests",
    "comments",
    "webhooks",
    "crowd",
    "shelf",
    "growth",
    "interfaces",
    "repository",
]


def main(names):
    quieten()
    print("| Measure | Result | Target | | |\n|---|---|---|---|---|", flush=True)
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(prefix=f"benchmark-{name}-") as folder:
            rows = asyncio.run(importlib.import_module(f"benchmarks.{name}").measure(Path(folder)))
        print(*rows, sep="\n", flush=True)
        missed |= not all(row.met for row in rows)
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"By default all of: {', '.join(NAMES)}")
    chosen = parser.parse_args().names or NAMES
    if unknown := set(chosen) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(unknown)}. There are: {', '.join(NAMES)}")
    sys.exit(main(chosen))
