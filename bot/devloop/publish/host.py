"""Reads what the other repository holds, and what its settings allow DevLoop to push."""

import re
from collections.abc import Iterable
from contextlib import suppress

import yaml

from devloop.git import Git, GitError, stoppable
from devloop.records.proof.recipe import CONFIG_PATHS, MAX_CONFIG_BYTES

SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# The ending is held to those of prose, because `license.py` is code.
_NO_CODE = re.compile(
    r"(?i)\..*|(readme|(un)?licen[cs]e|copying)([-_][\w-]+(\.\d)?)?((\.[\w-]+)?\.(md|markdown|rst|txt|adoc|org))?"
)


def has_code(top: Iterable[str]) -> bool:
    """Says whether these top-level names are more than a README, a licence and dotfiles. A folder's ends in a slash."""
    return not all(map(_NO_CODE.fullmatch, top))


async def top_names(git: Git, commit: str, folder: str = ".") -> list[str]:
    """Lists what a commit has in a folder, as `has_code` takes it."""
    entries = await stoppable(lambda: list(git.entries("ls-tree", "-z", commit, "--", f"{folder}/")))
    rows = (entry.partition("\t") for entry in entries)
    return [path.rpartition("/")[2] + "/" * (" blob " not in details) for details, _, path in rows]


async def setting(git: Git, base: str, name: str) -> str:
    """Returns a value from the settings file. Its mistakes are reported when a project starts, and hold up no push."""
    for path in CONFIG_PATHS:
        with suppress(GitError):
            return setting_in(await git.run("cat-file", "blob", f"{base}:{path}"), name)
    return ""


def setting_in(content: bytes, name: str) -> str:
    """Returns a value from a settings file's content, in lower case, or nothing if it can't be read."""
    with suppress(yaml.YAMLError, RecursionError, AttributeError):
        settings = yaml.load(content[:MAX_CONFIG_BYTES], yaml.BaseLoader)
        return str({key.lower(): value for key, value in settings.items()}.get(name, "").lower())
    return ""
