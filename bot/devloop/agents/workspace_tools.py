"""A shell and file tools. They act only through the workspace, so only inside the sandbox."""

import base64
import posixpath
from dataclasses import dataclass
from shlex import quote
from typing import Annotated

from pydantic import AfterValidator, Field

from devloop.api import Record, Rejected, Tool, Workspace, trimmed

MAX_OUTPUT_CHARACTERS = 12_000
PAGE_CHARACTERS = 24_000
MAX_FILE_BYTES = 500_000  # in base64, still within the sandbox's limit on output
MAX_TIMEOUT_S = 600
_MAX_ARGUMENT_BYTES = 30_000  # even when quoted, within what Linux allows one argument


def _fit_for_a_command(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("it is empty, or has a NUL character")
    if len(text.encode()) > _MAX_ARGUMENT_BYTES:
        raise ValueError(f"it is over {_MAX_ARGUMENT_BYTES} bytes; put long text in a file with write_file")
    return text


Argument = Annotated[str, AfterValidator(_fit_for_a_command)]


class Shell(Record):
    command: Argument
    timeout_s: int = Field(default=120, ge=1, le=MAX_TIMEOUT_S)


class ReadFile(Record):
    path: Argument
    from_line: int = Field(default=1, ge=1)


class WriteFile(Record):
    path: Argument
    content: str


class EditFile(Record):
    path: Argument
    old: str
    new: str


def workspace_tools(workspace: Workspace) -> list[Tool]:
    hands = _Hands(workspace)
    return [
        Tool("shell", "Run a command in /work. No network; no process outlives it.", Shell, hands.shell),
        Tool("read_file", "Read a file.", ReadFile, hands.read_file),
        Tool("write_file", "Create or replace a file.", WriteFile, hands.write_file),
        Tool("edit_file", "Replace exact text that occurs once.", EditFile, hands.edit_file),
    ]


@dataclass(frozen=True)
class _Hands:
    workspace: Workspace

    async def shell(self, call: Shell) -> str:
        result = await self.workspace.run(call.command, timeout_s=call.timeout_s)
        ending = f"stopped after {call.timeout_s} s" if result.timed_out else f"exit {result.exit_code}"
        return f"{trimmed(result.output.rstrip(), MAX_OUTPUT_CHARACTERS)}\n[{ending}]".lstrip("\n")

    async def read_file(self, call: ReadFile) -> str:
        return _page((await self._read(call.path)).decode(errors="replace"), call.from_line)

    async def write_file(self, call: WriteFile) -> str:
        await self._write(call.path, call.content.encode())
        return "Written."

    async def edit_file(self, call: EditFile) -> str:
        await self._write(call.path, _edited(await self._read(call.path), call.old.encode(), call.new.encode()))
        return "Edited."

    async def _read(self, path: str) -> bytes:
        """As base64, because a command's output is text and an edit must keep every other byte."""
        name = quote(path)
        read = f"head -c {MAX_FILE_BYTES + 1} <{name} | base64"
        command = f"if test -f {name} && test -r {name}; then {read}; else echo 'not a readable file'; exit 1; fi"
        content = base64.b64decode(await self._checked(command, path))
        if len(content) > MAX_FILE_BYTES:
            raise Rejected(f"{path} is over {MAX_FILE_BYTES} bytes. Use the shell.")
        return content

    async def _write(self, path: str, content: bytes) -> None:
        await self._checked(f"mkdir -p -- {quote(posixpath.dirname(path) or '.')} && cat >{quote(path)}", path, content)

    async def _checked(self, command: str, path: str, stdin: bytes = b"") -> str:
        result = await self.workspace.run(command, stdin=stdin)
        if result.exit_code or result.timed_out:
            raise Rejected(f"{path}: {trimmed(result.output.strip(), 1000) or 'failed'}")
        return result.output


def _edited(content: bytes, old: bytes, new: bytes) -> bytes:
    if not old or old not in content:
        raise Rejected("`old` is not in the file. It must match exactly, white space too.")
    if content.find(old) != content.rfind(old):
        raise Rejected("`old` is in the file more than once. Include more of the text around it.")
    return content.replace(old, new)


def _page(text: str, from_line: int) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    if from_line > len(lines):
        return f"[the file has {len(lines)} lines]"
    rest = "\n".join(lines[from_line - 1 :])
    shown = rest.count("\n", 0, PAGE_CHARACTERS) or 1
    if len(rest) <= PAGE_CHARACTERS or from_line + shown > len(lines):
        return trimmed(rest, PAGE_CHARACTERS)
    page = trimmed("\n".join(lines[from_line - 1 :][:shown]), PAGE_CHARACTERS)
    return f"{page}\n[{len(lines)} lines in all; go on with from_line={from_line + shown}]"
