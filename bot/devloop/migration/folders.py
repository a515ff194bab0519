"""Finds the projects of format 1, and replaces each with a converted copy.

The copy is made in `.new/` beside the project. Two renames swap them, and the original waits in `.old/` until then.
So a project is untouched until its copy is whole, and a kill leaves a copy to drop or a swap to finish.
"""

import asyncio
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.store import files, layout
from devloop.store.data_dir import DataDir, DataDirBusy

_NEW, _OLD = ".new", ".old"
_DATA = "data"  # a person's, from `./run`. It may be large or in use, so it is moved and never copied
_NOT_COPIED = (_DATA, ".venv", ".node", ".pytest_cache")


def migrate_for_reading(data: DataDir) -> list[str]:
    """Migrates for a command that doesn't own the data folder. If another process does, that is left to it."""
    with suppress(DataDirBusy):
        return asyncio.run(migrate(data)) if _due(data) else []
    return []


async def migrate(data: DataDir) -> list[str]:
    """Migrates every project that needs it, and says why any could not be. Raises DataDirBusy."""
    problems = []
    if await asyncio.to_thread(_due, data):
        with data.owned():
            for root in await asyncio.to_thread(_due, data):
                try:
                    await _migrate(data, root)
                except Exception as error:  # noqa: BLE001 - whatever it is, it concerns this project and no other
                    cause = str(error).replace(str(_aside(root, _NEW)), str(root))
                    problems.append(f"{root.name} could not be migrated to format 2: {cause}")
    return problems


def _due(data: DataDir) -> list[Path]:
    """Lists the projects of format 1, and those in mid-swap. Any other has `change.json`, and is not opened."""
    bare = (Path(found) for found in data.scan() if not os.path.exists(f"{found.path}/{layout.CHANGE}"))  # noqa: PTH110
    swapping = (old.parent.parent / old.name for old in data.path.glob(f"companies/*/projects/{_OLD}/p-*"))
    return sorted({*filter(_is_format_1, bare), *swapping})


def _is_format_1(root: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):  # whoever opens a damaged one is told why
        if (root / layout.PROJECT).exists():
            return bool(json.loads((root / layout.PROJECT).read_bytes())["format"] == 1)
        return "executable" in json.loads((root / layout.STEP).read_bytes())["changes"]  # its very first step
    return False


async def _migrate(data: DataDir, root: Path) -> None:
    from devloop.migration.conversion import convert  # it brings in the engine, which `devloop status` can do without

    new, old = _aside(root, _NEW), _aside(root, _OLD)
    if not old.exists():
        try:
            await finish_in_thread(_copy, root, new)
            await convert(new, root, data)
            await finish_in_thread(_sync, new)
        except Exception:
            await finish_in_thread(_drop, new)
            raise
        _move(root, old)
    await finish_in_thread(_finish_swap, root, new, old)


def _copy(root: Path, new: Path) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        special = [name for name in names if Path(folder, name).is_socket() or Path(folder, name).is_fifo()]
        return [*special, *(_NOT_COPIED if folder == str(root) else ())]

    files.remove(new)
    shutil.copytree(root, new, symlinks=True, ignore=left_out)


def _finish_swap(root: Path, new: Path, old: Path) -> None:
    if not root.exists():
        _move(new, root)
    if os.path.lexists(old / _DATA):
        clone = root / layout.PRODUCT  # where `./run` now is
        is_free = clone.is_dir() and not os.path.lexists(clone / _DATA)
        _move(old / _DATA, (clone if is_free else root) / _DATA)
    _drop(new)
    _drop(old)


def _aside(root: Path, name: str) -> Path:
    return root.parent / name / root.name


def _move(source: Path, target: Path) -> None:
    files.make_folder(target.parent)
    source.rename(target)
    for folder in (source.parent, target.parent):
        files.sync(folder)


def _drop(folder: Path) -> None:
    files.remove(folder)
    with suppress(OSError):  # another project may lie there
        folder.parent.rmdir()


def _sync(root: Path) -> None:
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            files.sync(path)
