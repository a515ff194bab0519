"""Resumes a scripted run from every one of its points, or from a seeded sample of them.

.venv/bin/python -m tests.crashes.every_point [--change] [--sample N] [--jobs N]
"""

import argparse
import asyncio
import gc
import logging
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import structlog

from devloop import git
from devloop.cli.settings import load_settings
from devloop.store import files
from tests.crashes import points
from tests.crashes.scripted_change import CHANGE
from tests.crashes.scripted_run import NEW_SOFTWARE

_work = {}  # the workers are forked, so they have it, and all results that the first run remembered


def main(change, sample, jobs):
    os.fsync = lambda _: None  # no power is cut here
    renderer = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    structlog.configure([renderer], wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    began, top = time.monotonic(), Path(tempfile.mkdtemp(prefix="crash-points-")).resolve()
    run = asyncio.run(points.play(CHANGE if change else NEW_SOFTWARE, top / "run", load_settings().cache_dir))
    groups = asyncio.run(points.restarted(run, top / "start-up"))
    kinds = Counter(map(_kind, run.moments))
    print(f"{len(run.moments)} moments: {dict(kinds)}. GitHub took {run.github_calls} calls.")
    print(f"{len(run.points)} points differ on disk, and {len(groups)} after start-up.", flush=True)
    random.Random(0).shuffle(groups)  # so that a fault shows early, wherever it is
    groups = groups[:sample]
    _work.update(run=run, groups=groups, top=top)
    gc.freeze()  # or each worker would walk through all the images, time and again
    failed = 0
    with multiprocessing.get_context("fork").Pool(jobs, _renew_threads) as pool:
        for done, problems in enumerate(pool.imap_unordered(_resume, range(len(groups))), start=1):
            failed += bool(problems)
            if problems or done % 50 == 0:
                print(
                    *problems, f"{done} of {len(groups)}, after {time.monotonic() - began:.0f} s", sep="\n", flush=True
                )
    print(f"{len(groups)} resumptions in {time.monotonic() - began:.0f} s, of which {failed} failed.")
    if failed:
        sys.exit(f"Their folders are in {top}.")
    files.remove(top)


def _kind(words):
    return "git calls" if words.startswith("git ") else "GitHub's writes" if " github/" in words else "writes"


def _renew_threads():
    git._threads = ThreadPoolExecutor(256)  # a fork has none of those that the pool believes to be idle


def _resume(index):
    image, members = _work["groups"][index]
    return asyncio.run(points.resume(_work["run"], image, members, _work["top"] / str(members[0].number)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--change", action="store_true", help="play a change to a library, not new software")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    main(**vars(parser.parse_args()))
