"""Gives an agent a shell and file tools, which act only inside the sandbox.

Their output is cut to what is worth a model's reading, and every cut says how to get the rest.
"""

import asyncio
import base64
import posixpath
import re
from dataclasses import dataclass
from itertools import groupby
from shlex import quote
from typing import Annotated

from pydantic import AfterValidator, Field

from devloop.agents.edits import edited
from devloop.api import Record, Rejected, Shell, Tool, trimmed

PAGE_CHARACTERS = 24_000  # other output gets half as many
MAX_FILE_BYTES = 500_000  # in base64, still within the sandbox's limit on output
MAX_TIMEOUT_S = 600
MAX_MATCHES = 100
_MAX_ARGUMENT_BYTES = 30_000  # even when quoted, within what Linux allows one argument
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_MOST_REPEATS = 5


def _fit_for_a_command(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("it is empty, or has a NUL character")
    if len(text.encode()) > _MAX_ARGUMENT_BYTES:
        raise ValueError(f"it is over {_MAX_ARGUMENT_BYTES} bytes; put long text in a file with write_file")
    return text


Argument = Annotated[str, AfterValidator(_fit_for_a_command)]


class Run(Record):
    command: Argument
    timeout_s: int = Field(default=120, ge=1, le=MAX_TIMEOUT_S)


class ReadFile(Record):
    path: Argument
    from_line: int = Field(default=1, ge=1)
    lines: int | None = Field(default=None, ge=1)


class Search(Record):
    pattern: Argument
    path: Argument = "."


class WriteFile(Record):
    path: Argument
    content: str


class EditFile(Record):
    path: Argument
    old: str
    new: str
    all: bool = False


def workspace_tools(workspace: Shell, page_characters: int = PAGE_CHARACTERS) -> list[Tool]:
    tools = _WorkspaceTools(workspace, min(page_characters, PAGE_CHARACTERS))
    return [
        Tool("shell", "Run a command in /work. No network; no process outlives it.", Run, tools.shell),
        Tool("read_file", "Read a file.", ReadFile, tools.read_file),
        Tool("search", "Find lines by regex.", Search, tools.search),
        Tool("write_file", "Create or replace a file.", WriteFile, tools.write_file),
        Tool("edit_file", "Replace exact text that occurs once, or all.", EditFile, tools.edit_file),
    ]


def tidied(output: str, limit: int) -> str:
    """Returns output as a terminal would leave it: without colours, and with a progress bar in its last state."""
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in _TERMINAL_CODE.sub("", output).rstrip().split("\n")]
    kept = []
    for line, run in groupby(lines):
        times = len(list(run))
        kept += [line] * times if times <= _MOST_REPEATS else [line, f"[the same line {times - 1} more times]"]
    text = "\n".join(kept)
    if len(text) <= limit:
        return text
    return f"[long output: to see the middle, filter it with grep or sed]\n{trimmed(text, limit)}"


def page(text: str, from_line: int, most_lines: int | None, limit: int) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    if from_line > len(lines):
        return f"[the file has {len(lines)} lines]"
    wanted = lines[from_line - 1 :][:most_lines]
    whole = "\n".join(wanted)
    shown = len(wanted) if len(whole) <= limit else whole.count("\n", 0, limit) or 1
    text = trimmed("\n".join(wanted[:shown]), limit)
    if from_line + shown > len(lines):
        return text
    return f"{text}\n[{len(lines)} lines in all; go on with from_line={from_line + shown}]"


def matches(found: str, limit: int) -> str:
    lines = [line.removeprefix("./") for line in found.rstrip("\n").split("\n")]
    text = "\n".join(lines[:MAX_MATCHES])
    if len(lines) <= MAX_MATCHES and len(text) <= limit:
        return text or "No match."
    whole_lines = text if len(text) <= limit else text[:limit].rpartition("\n")[0]
    return f"{whole_lines}\n[there are more: narrow the pattern or the path]"


@dataclass(frozen=True)
class _WorkspaceTools:
    workspace: Shell
    page_characters: int

    async def shell(self, call: Run) -> str:
        result = await self.workspace.run(call.command, timeout_s=call.timeout_s)
        ending = f"stopped after {call.timeout_s} s" if result.timed_out else f"exit {result.exit_code}"
        return f"{tidied(result.output, self.page_characters // 2)}\n[{ending}]".lstrip("\n")

    async def read_file(self, call: ReadFile) -> str:
        text = (await self._read(call.path)).decode(errors="replace")
        return page(text, call.from_line, call.lines, self.page_characters)

    async def search(self, call: Search) -> str:
        skipped = " ".join(f"--exclude-dir={folder}" for folder in ("node_modules", "__pycache__", ".git"))
        grep = f"grep -RHnIP -D skip {skipped} -f - -- {quote(call.path)}"
        command = f"{grep} | head -n {MAX_MATCHES + 1} | cut -c -300"
        found = await self._checked(command, call.path, call.pattern.encode())
        return matches(found, self.page_characters // 2)

    async def write_file(self, call: WriteFile) -> str:
        await self._write(call.path, call.content.encode())
        return "Written."

    async def edit_file(self, call: EditFile) -> str:
        content, old, new = await self._read(call.path), call.old.encode(), call.new.encode()
        await self._write(call.path, await asyncio.to_thread(edited, content, old, new, everywhere=call.all))
        return "Edited."

    async def _read(self, path: str) -> bytes:
        """Reads a file as base64, because a command's output is text and an edit must keep every other byte."""
        name = quote(path)
        read = f"head -c {MAX_FILE_BYTES + 1} <{name} | base64"
        folder = f'd={name}; test -d "$d" || d=$(dirname -- "$d")'
        refuse = f'{folder}; echo "not a readable file. In $d:" $(ls -Ap -- "$d" 2>&1 | head -n 40); exit 1'
        command = f"if test -f {name} && test -r {name}; then {read}; else set -f; {refuse}; fi"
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
