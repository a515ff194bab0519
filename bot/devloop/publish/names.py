"""Names a project's branches, tags and folder in the other repository. It does no I/O."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator

HEADS = "refs/heads/"
TAGS = "refs/tags/"

_OWN_BRANCH = re.compile(rf"{HEADS}devloop[/-]((?:.+-)?issue-\d+|p-[a-z0-9]{{6}})(?:-\d+)*")
_OWN_FOLDER = re.compile(r"devloop-((.+-)?issue-\d+|p-[a-z0-9]{6})(-.+)?")
_LONGEST_TITLE = 40


def free_slug(slug: str, refs: Collection[str]) -> str:
    """Returns the first of `SLUG`, `SLUG-2`, … that no tag begins with."""
    return next(name for name in _numbered(slug) if not _clashes(TAGS + name, refs))


def next_branch(slug: str, refs: Collection[str], used: Collection[str]) -> str:
    """Returns the first of `devloop/SLUG`, `devloop/SLUG-2`, … that is free and was never used."""
    first = f"devloop-{slug}" if f"{HEADS}devloop" in refs else f"devloop/{slug}"  # a ref can't be a folder of refs too
    return next(name for name in _numbered(first) if name not in used and not _clashes(HEADS + name, refs))


def free_folder(slug: str, title: str, top: Collection[str]) -> str:
    """Returns a folder's name that is not among these, also where capitals don't count."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", title) if not unicodedata.combining(c))
    words = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:_LONGEST_TITLE]
    taken = {name.lower().removesuffix("/") for name in top}
    return next(name for name in _numbered(f"devloop-{slug}-{words}".rstrip("-")) if name.lower() not in taken)


def has_a_proposal(refs: Collection[str]) -> bool:
    """Says whether any project that was not abandoned has a branch here."""
    slugs = (found[1] for ref in refs if (found := _OWN_BRANCH.fullmatch(ref)))
    return any(f"{TAGS}{slug}/abandoned" not in refs for slug in slugs)


def belongs_to(root: str, path: str) -> bool:
    """Says whether a path is of the software at this root. The repository's root ends at other projects' folders."""
    return path.startswith(f"{root}/") if root != "." else not _OWN_FOLDER.fullmatch(path.partition("/")[0])


def _numbered(first: str) -> Iterator[str]:
    return itertools.chain([first], (f"{first}-{n}" for n in itertools.count(2)))


def _clashes(ref: str, refs: Collection[str]) -> bool:
    return any(f"{other}/".lower().startswith(f"{ref}/".lower()) for other in refs)
