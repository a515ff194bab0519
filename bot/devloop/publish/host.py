"""What the other repository holds, and whether it takes DevLoop's tags."""

import re
from collections.abc import Iterable
from contextlib import suppress

import yaml

from devloop.git import GitError
from devloop.publish import objects
from devloop.publish.git import Git
from devloop.records.proof.recipe import CONFIG_PATHS, MAX_CONFIG_BYTES

SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# The ending is held to those of prose, because `license.py` is code.
_NO_CODE = re.compile(
    r"(?i)\..*|(readme|(un)?licen[cs]e|copying)([-_][\w-]+(\.\d)?)?((\.[\w-]+)?\.(md|markdown|rst|txt|adoc|org))?"
)


def has_code(top: Iterable[str]) -> bool:
    """Say whether these top-level names are more than a README, a licence and dotfiles. A folder's ends in a slash."""
    return not all(map(_NO_CODE.fullmatch, top))


async def takes_tags(git: Git, base: str | None, folder: str) -> bool:
    """Say whether the project's tags may be pushed, going by the base branch as it now is.

    Beside other code a tag or its release can start a workflow that publishes, and changes what `git describe` says.
    """
    if base is None:
        return True
    if (setting := await tags_setting(git, base)) is not None:
        return setting
    top = await objects.top_entries(git, base)
    others = (name + "/" * line.startswith(b"04") for name, line in top.items() if name != folder)
    return not (folder and has_code(others))


async def tags_setting(git: Git, base: str) -> bool | None:
    """Give `tags` from the settings file. Its mistakes are reported when a project starts, and hold up no push."""
    for path in CONFIG_PATHS:
        with suppress(GitError):
            content = await git.run("cat-file", "blob", f"{base}:{path}")
            with suppress(yaml.YAMLError, RecursionError, AttributeError):
                settings = yaml.load(content[:MAX_CONFIG_BYTES], yaml.BaseLoader)
                return SWITCH.get({key.lower(): value for key, value in settings.items()}.get("tags", "").lower())
            return None
    return None
