"""Opens the data folder for a command that reads projects without running the engine."""

import sys
from pathlib import Path

from devloop.cli.output.terminal import printable
from devloop.migration.folders import migrate_for_reading
from devloop.store.data_dir import DataDir


def open_data(path: Path) -> DataDir:
    data = DataDir(path)
    for problem in migrate_for_reading(data):
        print(printable(problem), file=sys.stderr)
    return data
