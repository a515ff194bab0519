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
    """One command in a sandbox of its own."""

    argv: list[str]
    env: dict[str, str] = Field(default_factory=dict)
    files: dict[str, bytes] = Field(default_factory=dict)


class Service(Program):
    name: str
    port: int
    health: str


class Job(Record):
    packages: list[Packages]
    services: list[Service] = Field(default_factory=list)
    driver: Program
    timeout_s: float


class JobResult(Record):
    driver: CommandResult
    files: dict[str, bytes]  # what the driver left in its output folder
    service_logs: dict[str, str] = Field(default_factory=dict)
