import tarfile
from pathlib import Path

import pytest

from devloop.store.data_dir import DataDir
from tests.formats.stored import roots


@pytest.fixture
def unpack(tmp_path):
    """Gives a function that unpacks a format's data folder, with only the projects that are named, if any are."""

    def unpack(*names, version=1, into=tmp_path):
        with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz")) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # which is new in Python 3.11.4
            archive.extractall(into)
        data = DataDir(into / "data")
        for name, root in roots(data).items():
            if names and name not in names:
                root.rename(into / root.name)
        return data

    return unpack
