"""A folder as it was at one instant, kept in memory: the mode and content of each file, and None for each folder."""

import os
import stat
from pathlib import Path

from devloop.store import files


class Disk:
    """Only what has changed since the last time is read or written."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._listing, self._image = {}, {}

    def image(self):
        """Git and sandboxes write on meanwhile, so it looks until two looks agree."""
        while (listing := self._list()) != self._listing:
            try:
                self._image = {
                    path: self._image[path] if self._listing.get(path, ()) == stamp else self._read(path, stamp)
                    for path, stamp in listing.items()
                }
                self._listing = listing
            except FileNotFoundError:
                continue
        return self._image

    def restore(self, image):
        present = self.image()
        for path in [path for path in present if present[path] != image.get(path, ())]:
            files.remove(self.folder / path)
        for path in sorted(path for path in image if image[path] != present.get(path, ())):
            self._write(self.folder / path, image[path])

    def _list(self):
        while True:
            try:
                return dict(_stamps(str(self.folder), ""))
            except FileNotFoundError:
                continue

    def _read(self, path, stamp):
        return stamp and (stat.S_IMODE(stamp[0]), Path(self.folder, path).read_bytes())

    def _write(self, path, file):
        if file is None:
            path.mkdir()
        else:
            path.write_bytes(file[1])
            path.chmod(file[0])


def _stamps(folder, prefix):
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield prefix + entry.name, None
                yield from _stamps(entry.path, f"{prefix}{entry.name}/")
            else:
                it = entry.stat()
                yield prefix + entry.name, (it.st_mode, it.st_ino, it.st_size, it.st_ctime_ns)
