"""Finds what a revision touched."""

from collections.abc import Mapping


def changes(old: Mapping[str, object], new: Mapping[str, object]) -> tuple[list[str], list[str], list[str]]:
    """Returns the names that were added, changed and removed, each sorted."""
    changed = (name for name in old.keys() & new.keys() if old[name] != new[name])
    return sorted(new.keys() - old.keys()), sorted(changed), sorted(old.keys() - new.keys())
