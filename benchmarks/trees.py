"""Measures what a tree of a large repository costs, in time and in the bot's memory."""

import statistics
import subprocess
import time
import tracemalloc

from benchmarks.rig import Row
from devloop.product.checkouts import Checkouts
from devloop.product.objects import ObjectStore
from tests.product.support import changed, fetched, sh
from tests.publish.people import init

FEW, MANY, SAMPLES = 500, 50_000, 9
PER_FOLDER = 25


async def measure(folder):
    overlays, copies = Checkouts(folder / "cache"), Checkouts(folder / "cache", overlays=False)
    assert await overlays.has_overlays(folder), "This needs bubblewrap 0.11 or later."
    small, large = [await _project(folder / str(count), count, overlays) for count in (FEW, MANY)]
    ready_ms, copy_ms = await _ready_ms(overlays, large, SAMPLES), await _ready_ms(copies, large, 1)
    samples = [[await _patch_ms(each["draft"]) for each in (large, small)] for _ in range(3 * SAMPLES)]  # in turns
    patch_ms = [statistics.median(each) for each in zip(*samples, strict=True)]
    return [
        Row(
            f"A fresh tree of {MANY:,} files, until its first command has ended, in ms",
            ready_ms,
            at_most=100,
            detail=f"a copy takes {copy_ms / ready_ms:.0f} times as long; the one checkout {large['first']:.1f} s",
        ),
        _ratio(f"Reading a draft's patch with {MANY:,} files, over {FEW}", *patch_ms, "ms"),
        _ratio(f"The bot's memory for a change with {MANY:,} files, over {FEW}", large["peak"], small["peak"], "MB"),
    ]


def _ratio(measure, many, few, unit):
    return Row(measure, many / few, at_most=2, detail=f"{many:.1f} {unit} over {few:.1f} {unit}")


async def _project(folder, count, checkouts):
    """Fetches a repository, changes it in a draft, and commits. The peak is of what Python allocates meanwhile."""
    _fill(init(folder / "repo", "--bare"), count)
    store = ObjectStore(folder / "store.git")
    tracemalloc.start()
    base = await fetched(store, folder / "repo")
    began = time.monotonic()
    async with checkouts.draft(store, base, folder / "draft") as draft:
        first_s = time.monotonic() - began
        await sh(draft, "echo changed >>0/0/0.txt; rm 0/1/25.txt; echo new >0/new.txt")
        head = await store.commit(base, (await draft.patch()).patch, "A change", "coder")
        assert len(await store.search(head, "^changed$")) == 1
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    head = await changed(store, head, {"0/test.txt": "test"})
    return {"store": store, "base": base, "head": head, "peak": peak / 1e6, "first": first_s, "draft": draft}


async def _patch_ms(draft):
    began = time.monotonic()
    assert len((await draft.patch()).patch.paths) == 3
    return 1000 * (time.monotonic() - began)


async def _ready_ms(checkouts, project, samples):
    waits = []
    for _ in range(samples):
        began = time.monotonic()
        async with checkouts.fresh(project["store"], project["head"], base=project["base"]) as tree:
            await sh(tree, "test -e 0/new.txt -a -e 0/0/1.txt -a ! -e 0/1/25.txt", isolated=True)
            waits.append(time.monotonic() - began)
    return 1000 * statistics.median(waits)


def _fill(repository, count):
    """Fills a repository with files that each have about 1 kB of their own."""
    lines = ["commit refs/heads/main", "committer ann <ann> 0 +0000", "data 0"]
    for number in range(count):
        text, folder = f"line of file {number}\n" * 50, number // PER_FOLDER
        lines += [f"M 100644 inline {folder // 50}/{folder % 50}/{number}.txt", f"data {len(text)}", text]
    subprocess.run(["git", "-C", repository, "fast-import", "--quiet"], input="\n".join(lines), text=True, check=True)
