"""Describes one run of a recipe on one commit. It is plain data, so it can run on another machine."""

from pydantic import Field

from devloop.records.base import Record
from devloop.records.change.patch import RepoPath
from devloop.records.jobs import CommandResult
from devloop.records.proof.recipe import Environment, Recipe


class CheckJob(Record):
    """Asks for the build, the tests and the checks of every root, on a throwaway tree of `commit`.

    The environment is the one installed at `base`, unless `commit` has other manifests.
    """

    base: str
    commit: str
    recipe: Recipe
    only: list[RepoPath] = Field(default_factory=list)  # test files; a root with none is left out
    with_checks: bool = True
    env: dict[str, str] = Field(default_factory=dict)  # more variables for the test commands
    timeout_s: float = 1800  # for each command; installing and queueing don't count


class RootResult(Record):
    """Holds what one root's commands did.

    After a failed build nothing runs, and `test` and `checks` repeat its result.
    """

    root: str  # the environment's label, which is its root unless it has a name
    build: CommandResult | None = None
    test: CommandResult
    junit: bytes | None = None  # what the test command left at $JUNIT_XML
    checks: dict[str, CommandResult] = Field(default_factory=dict)  # by command
    seconds: float = 0  # of the build and the test command


class CheckResult(Record):
    """Holds what a `CheckJob` did, in the recipe's order."""

    roots: list[RootResult]


class InstallFailed(Exception):
    """Reports that a recipe's install failed, or passed a limit, on this commit.

    The message has the command and its output.
    """

    @staticmethod
    def subject(environment: Environment) -> str:
        """Returns the words with which the message begins."""
        return "The install" if environment.label == "." else f"The install in {environment.label}"

    def is_of(self, environment: Environment) -> bool:
        """Tells whose install it was. It goes by the message, which is all that comes back from a worker."""
        return str(self).startswith(tuple(f"{self.subject(environment)} {verb} " for verb in ("failed", "was")))
