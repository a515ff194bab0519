"""Does more cheaply what every build does many times. Tests of those parts use the fixture `long_way`."""

import os
import shutil
import subprocess
from contextlib import suppress
from types import SimpleNamespace

import git

from devloop.environments import toolchains
from devloop.product import layers
from devloop.proof import plan
from devloop.sandbox import scratch

_remove_folder, _overlays_work_in = scratch.remove_folder, layers.overlays_work_in
_devices_with_overlays = set()


def _start_git(_, command, *, istream, env, as_process, **options):
    """Starts the same git with the same variables, but not through `env`, which the runner needs to drop the rest."""
    argv, pipes = command[command.index("git") :], {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return SimpleNamespace(
        proc=subprocess.Popen(argv, env=env, stdin=istream or subprocess.DEVNULL, **pipes, **options)
    )


async def _remove_here(folder):
    """Spares three processes for a scratch folder, which mostly has a few small files."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.lexists(folder):
        await _remove_folder(folder)


async def _try_overlays_once(folder):
    if (device := folder.stat().st_dev) not in _devices_with_overlays and await _overlays_work_in(folder):
        _devices_with_overlays.add(device)
    return device in _devices_with_overlays


_SHORTCUTS = {
    (git.Git, "execute"): _start_git,
    (scratch, "remove_folder"): _remove_here,
    (layers, "overlays_work_in"): _try_overlays_once,
    (toolchains, "_python_candidates"): lambda _: [],  # each further Python is five mounts in every sandbox
    (plan, "_ALWAYS_AFFORDABLE_S"): 0,  # a quick suite is rerun as rarely as a slow one
}
_LONG_WAYS = {place: getattr(*place) for place in _SHORTCUTS}


def take(patch):
    for place, shortcut in _SHORTCUTS.items():
        patch.setattr(*place, shortcut)


def leave(patch):
    for place, long_way in _LONG_WAYS.items():
        patch.setattr(*place, long_way)
