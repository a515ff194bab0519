"""Holds what a command in the sandbox did."""

from devloop.records.base import Record


class CommandResult(Record):
    exit_code: int
    output: str  # standard output and error as they came, within the sandbox's limit
    timed_out: bool = False
