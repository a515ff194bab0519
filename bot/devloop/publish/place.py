"""The names that a project has in the other repository. No I/O."""

import itertools
import re
import unicodedata
from collections.abc import Collection

from devloop.publish.names import HEADS, TAGS, clashes, first_branch
from devloop.records.base import Maybe, Record

_PROJECT_FOLDER = re.compile(r"devloop-((.+-)?issue-\d+|p-[a-z0-9]{6})(-.+)?")
_LONGEST_TITLE = 40


class Place(Record):
    """By default the root of the base branch, with tags as they are."""

    name: str = ""
    folder: str = ""
    fork: Maybe[str] = None  # a commit of the base from before the folder, so no older one needs a look

    @property
    def tag_prefix(self) -> str:
        return f"{self.name}/" if self.name else ""

    def tag_ref(self, tag: str) -> str:
        return TAGS + self.tag_prefix + tag


def is_project_folder(name: str) -> bool:
    return bool(_PROJECT_FOLDER.fullmatch(name))


def own_place(slug: str, project_id: str, title: str, refs: Collection[str], top: Collection[str], fork: str) -> Place:
    """One that no branch, tag or top-level file has yet, also where capitals don't count."""
    taken = {name.lower() for name in top}
    for name in itertools.chain([slug], (f"{slug}-{project_id}" + f"-{n}" * (n > 1) for n in itertools.count(1))):
        folder = "-".join(filter(None, ["devloop", name, _words(title)]))
        in_use = clashes(TAGS + name, refs) or clashes(HEADS + first_branch(name, refs), refs)
        if not in_use and folder.lower() not in taken:
            break
    return Place(name=name, folder=folder, fork=fork)


def _words(title: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", title) if not unicodedata.combining(c))
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:_LONGEST_TITLE].strip("-")
