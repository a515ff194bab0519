"""Says what an install may do. This module imports nothing heavy, so settings can name it cheaply."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class InstallPolicy:
    """Says what the operator allows an install, besides the package registries."""

    hosts: Collection[str] = ()
    max_minutes: float = 20
    max_gb: float = 10
    # Whether repositories with the same manifests share installs and locks. One could then spoil another's.
    is_shared: bool = False
