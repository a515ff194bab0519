"""A job is plain data: files, pinned packages, services and a driver in, a result out."""

from pydantic import Field

from devloop.records.base import Record


class Packages(Record):
    stack: str
    pins: list[str]  # all that the software needs, each at an exact version
    test_pins: list[str] = Field(default_factory=list)  # what its tests need besides


class CommandResult(Record):
    exit_code: int
    output: str  # standard output and error as they came, within the sandbox's limit
    timed_out: bool = False


class Program(Record):
    """Describes one command in a sandbox of its own, started in a folder that holds its files and given `DATA_DIR`."""

    argv: list[str]
    env: dict[str, str] = Field(default_factory=dict)
    files: dict[str, bytes] = Field(default_factory=dict)  # those that begin with `#!` are executable
    code: list[str] = Field(default_factory=list)  # folders among its files, to be made importable


class Service(Program):
    """Is a program that is given `PORT` and keeps running. Programs that start after it find it at `<NAME>_URL`."""

    name: str
    health: str  # a path whose GET answers once it is up


class Job(Record):
    """Describes a run of programs under one driver.

    The driver runs once. It starts the services and runs the command, as often as it likes.
    """

    packages: list[Packages]
    services: list[Service] = Field(default_factory=list)
    command: Program | None = None  # the driver adds arguments
    driver: Program
    data: dict[str, bytes] = Field(default_factory=dict)  # what `DATA_DIR` holds at first
    return_data: bool = False
    timeout_s: float


class JobResult(Record):
    driver: CommandResult
    files: dict[str, bytes]  # what the driver left in `OUT_DIR`
    service_logs: dict[str, str] = Field(default_factory=dict)  # of each service's last start
    data: dict[str, bytes] = Field(default_factory=dict)  # what `DATA_DIR` held at the end, if that was asked for
