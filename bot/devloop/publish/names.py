"""Names branches and tags in the other repository. No I/O."""

import itertools
from collections.abc import Collection

HEADS = "refs/heads/"
TAGS = "refs/tags/"


def next_branch(slug: str, refs: Collection[str], used: Collection[str]) -> str:
    """Returns the first of `devloop/SLUG`, `devloop/SLUG-2`, … that is free and was never used."""
    first = first_branch(slug, refs)
    names = itertools.chain([first], (f"{first}-{n}" for n in itertools.count(2)))
    return next(name for name in names if name not in used and not clashes(HEADS + name, refs))


def first_branch(slug: str, refs: Collection[str]) -> str:
    return f"devloop-{slug}" if f"{HEADS}devloop" in refs else f"devloop/{slug}"  # a ref can't also be a folder of refs


def clashes(ref: str, refs: Collection[str]) -> bool:
    return any(f"{other}/".lower().startswith(f"{ref}/".lower()) for other in refs)
