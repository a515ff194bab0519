"""Kills `devloop demo --exit` at random moments, and runs it again until it ends. Linux only.

    .venv/bin/python -m benchmarks.kill_demo [--kills 100] [--per-demo 10] [--seed 0]

Every demo must end as an undisturbed one does, and no kill may leave a process. The folder of one that fails is kept.
"""

import argparse
import ctypes
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from devloop.store import layout
from tests.crashes.outcome import differences, outcome
from tests.support import shell

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_S = 5  # a git that was under way finishes its command
_PATIENCE_S = 900
_TICK_S = 0.02
_MILESTONE = re.compile(r"^event: (project\.created|agent\.done|\w+\.result|git\.committed|git\.tagged)$", re.MULTILINE)
_CHAPTERS = [
    "before the project",
    "PRD and design",
    "first build",
    "triage and repair",
    "feedback",
    "sign-off",
    "bug report",
]


@dataclass
class Tally:
    kills: Counter = field(default_factory=Counter)  # by how far the story had come
    lingered_s: float = 0
    problems: list = field(default_factory=list)


@dataclass(frozen=True, order=True)
class Moment:
    """Lies so many seconds after a milestone, or after the restart if that came later."""

    milestone: int
    then_s: float


class Demo:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.reached = []  # when the last run was at each milestone; the first is that it has the data folder
        self._data = folder / "data"

    def run(self, kill_at=None):
        """Runs the demo once, and gives the exit code."""
        process, self.reached, deadline = self._start(), [], time.monotonic() + _PATIENCE_S
        while process.poll() is None:
            time.sleep(_TICK_S)
            if (now := time.monotonic()) > deadline:
                process.kill()
                sys.exit(f"{self.folder} did not end within {_PATIENCE_S} seconds.")
            if self._is_held_by(process):  # else it has not begun, or is on its way out
                self.reached += [now] * (1 + len(_MILESTONE.findall(self._events())) - len(self.reached))
                if kill_at and any(now >= at + kill_at.then_s for at in self.reached[kill_at.milestone :][:1]):
                    process.kill()
                    process.wait()
        self.reached.append(time.monotonic())
        return process.returncode

    def chapter(self):
        seen = self._events()
        marks = ["project.created", "sdd.updated", "integration.result", "git.tagged"]
        if seen.count("event: project.created") > 1:
            return _CHAPTERS[-1]
        return _CHAPTERS[sum(f"event: {mark}" in seen for mark in marks) + (seen.count("event: git.tagged") > 1)]

    def outcome(self):
        found = outcome(self._data, self._data / "local-github")
        for product in (each["product"] for each in found.values()):
            for key in ("versions", "branches"):
                product[key] = {name: _in_any_order(log) for name, log in product[key].items()}
        return found

    def _start(self):
        ours = {name: os.environ[name] for name in ("DEVLOOP_CACHE_DIR", "PYTHONPATH") if name in os.environ}
        command = [shell.INSTALLED, "demo", "--exit", "--data-dir", self._data]
        with (self.folder / "output").open("ab") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen(
                command, cwd=self.folder, env=shell.environment(**ours, TMPDIR=self.folder), **streams
            )

    def _events(self):
        streams = self._data.glob(f"companies/*/projects/*/{layout.STREAM}")
        return "".join(path.read_text(errors="replace") for path in streams)

    def _is_held_by(self, process):
        for descriptor in Path(f"/proc/{process.pid}/fd").glob("*"):
            with suppress(OSError):
                if descriptor.readlink() == self._data / "owner.lock":
                    return True
        return False


def _in_any_order(log):
    """Keeps a history's last tree and its subjects, since units that run together may pass in either order."""
    trees, subjects = zip(*(line.split(" ", 1) for line in log.splitlines()), strict=True)
    return trees[0], sorted(subjects)


def left_behind():
    """Gives the processes that stay after a demo, and how long the others took to go.

    What it leaves becomes our child.
    """
    began = time.monotonic()
    with suppress(ChildProcessError):
        while time.monotonic() - began < _GRACE_S:
            if os.waitpid(-1, os.WNOHANG) == (0, 0):
                time.sleep(_TICK_S)
        listing = ["ps", "--ppid", str(os.getpid()), "-ww", "-o", "pid=,args="]
        return subprocess.run(listing, capture_output=True, text=True).stdout, _GRACE_S
    return "", time.monotonic() - began


def disturb(demo, moments, tally):
    """Gives the exit code of the run that was not killed."""
    for moment in [*moments, None]:
        code = demo.run(moment)
        left, lingered_s = left_behind()
        tally.lingered_s = max(tally.lingered_s, lingered_s)
        if left:
            sys.exit(f"Left behind after {tally.kills.total()} kills, by {demo.folder}:\n{left}")
        if code != -signal.SIGKILL:
            break
        tally.kills[demo.chapter()] += 1
    return code


def draw(dice, how_many, reached):
    """Draws the moments to kill at.

    Each stretch between two milestones is as likely as any other, and so is each moment within it.
    """
    milestones = dice.choices(range(len(reached) - 1), k=how_many)
    return sorted(Moment(each, dice.uniform(0, reached[each + 1] - reached[each])) for each in milestones)


def main(kills, per_demo, seed):
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "can't adopt orphans")
    top, dice, tally = Path(tempfile.mkdtemp(prefix="kill-demo-")).resolve(), random.Random(seed), Tally()
    undisturbed = Demo(top / "undisturbed")
    if code := undisturbed.run():
        sys.exit(f"The undisturbed demo ended with {code}. See {undisturbed.folder}/output.")
    expected = undisturbed.outcome()
    print(f"Undisturbed: {undisturbed.reached[-1] - undisturbed.reached[0]:.0f} s.", flush=True)
    for number in count(1):
        demo = Demo(top / str(number))
        code = disturb(demo, draw(dice, min(per_demo, kills - tally.kills.total()), undisturbed.reached), tally)
        problems = [f"it ended with {code}"] if code else differences(expected, demo.outcome())
        tally.problems += problems
        verdict = "\n  ".join([str(demo.folder), *problems]) if problems else "the same"
        print(f"Demo {number}, {tally.kills.total()} kills so far: {verdict}", flush=True)
        if not problems:
            shutil.rmtree(demo.folder)
        if tally.kills.total() >= kills:
            break
    print(f"{tally.kills.total()} kills in {number} demos, {len(tally.problems)} differences. {dict(tally.kills)}")
    print(f"No process was left. The slowest to go took {tally.lingered_s:.2f} s.")
    if tally.problems:
        sys.exit(1)
    shutil.rmtree(top)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--per-demo", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
