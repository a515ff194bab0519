"""Describes what lays out new software, and what finds how a repository is tested."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from devloop.records.base import Tree
from devloop.records.design.model import (
    Design,
)
from devloop.records.proof.recipe import Environment, Omitted
from devloop.records.roles.agent_state import RoleName


class Files(Protocol):
    """Gives a commit's files, with those of its submodules. Contents are read only when asked for."""

    @property
    def paths(self) -> Sequence[str]:
        """Lists every file and link, from the repository's top."""

    async def read(self, path: str) -> bytes | None:
        """Give a file's content, or None if there is no such file. Links are followed inside the repository.

        Reads that are awaited together are far quicker than one after another.
        Raises Rejected for a file of more than 32 MiB.
        """


@dataclass(frozen=True)
class Toolchain:
    """Says what a sandbox needs in order to run a stack's programs."""

    folders: Sequence[Path]  # of this machine, mounted read-only at the same paths
    env: Mapping[str, str]
    hidden: Sequence[Path] = ()  # folders inside those, to be shown empty


@dataclass(frozen=True)
class Machine:
    """Names the toolchains that a recipe's commands find on their PATH. `uv` is always there."""

    pythons: Sequence[str]  # such as "3.12", which runs as `python3.12`; the first is also `python`
    node: str | None = None  # such as "20.19.0"
    go: str | None = None  # such as "1.24.1"


@dataclass(frozen=True)
class Scaffold:
    """Holds the repository that new software starts as, before any unit is built."""

    files: Tree  # one that begins with `#!` is executable; they hold one passing test
    environments: Sequence[Environment]  # the recipe
    locks: Sequence[str] = ()  # the lock files that DevLoop makes, by path
    needs: str = ""  # for the README: what must be on the machine
    # By unit, where its code goes. A unit that is not named owns the `paths` of its design.
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Stack(Protocol):
    """Knows how new software in one language is laid out. The entry's stack is asked, for all of a design's units."""

    @property
    def name(self) -> str: ...

    def guide(self, role: RoleName, design: Design | None) -> str:
        """Says what the Architect, a Coder or a Tester must know. There is no design before the Architect's first."""

    def design_problems(self, design: Design) -> list[str]:
        """Says why this stack could not lay out the design."""

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        """Returns the same scaffold for the same design, and runs nothing.

        Raises EnvironmentFault, with the command that installs it, if the machine lacks a toolchain.
        """


class RecipeRule(Protocol):
    """Knows from a repository's files how one ecosystem's projects are installed and tested."""

    @property
    def name(self) -> str: ...

    @property
    def sources(self) -> Sequence[str]:
        """Gives patterns for the ecosystem's files in a root, which tell them from those of other rules."""

    @property
    def programs(self) -> Tree:
        """Gives scripts by name, such as a converter of reports.

        Every recipe finds them on its PATH, in `$TOOLS/bin`.
        """

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment | Omitted]:
        """Returns environments for each root that it recognises, and the tests that it knows of and can't run.

        Those with one root and name are alternatives, and the best comes first.

        It runs nothing. Raises EnvironmentFault, with the command that installs it, if the machine lacks the toolchain.
        """
