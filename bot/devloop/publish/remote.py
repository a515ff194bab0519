"""The other repository: over HTTP with a token, or a folder of this machine."""

import base64
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from devloop.git import GitError
from devloop.publish.errors import Cause, Delayed, Overtaken, Stopped
from devloop.publish.git import Git, read_refs
from devloop.records.hosts import is_loopback

_CERTIFICATES = ("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "http_proxy", "NO_PROXY", "no_proxy")
_SEEN = "refs/seen/"
_OVERTAKEN = re.compile(
    r"\[rejected\].*\((fetch first|non-fast-forward|already exists)\)|couldn't find remote ref"
    r"|cannot lock ref .*(but expected|reference already exists)"
)
# These come with words that would otherwise be read as a refusal.
_PASSING = re.compile(
    r"(?im)Unable to determine if workflow can be|secondary rate limit|rate limit exceeded"
    r"|^remote: *(error: |fatal: )?(Internal Server Error|Service Unavailable|fatal error in commit_refs)"
    r"|^remote: .*(execution exceeded \d+s timeout|try again later|Unable to create '.*\.lock')"
)
# Why the remote rejected a ref, where that is no rule: its own fault, or only that it rejected another ref of the push.
_NO_RULE = (
    r"failure\)|failed\)|atomic |unpacker error|failed to (update|lock|write)|unable to migrate|missing necessary"
    r"|.*(timeout|timed out|Internal Server Error|Service Unavailable|Bad Gateway|commit_refs|try again)"
)
_CAUSES: dict[Cause, str] = {
    "workflows": r"(?i)without .workflows?. (permission|scope)",
    "checked_out": r"\[remote rejected\].*\((branch is currently checked out|Working directory|Could not update work)",
    "rule": rf"(?i)\[remote rejected\][^(\n]*\((?!{_NO_RULE})",
    # With a token that the remote doesn't take, git goes on to ask for a name.
    "access": r"could not read Username|Authentication failed|returned error: 40[13]|repository '.*' not found"
    r"|does not appear to be a git repository|dubious ownership",
}


@dataclass(frozen=True)
class Remote:
    """Its methods raise Delayed or Stopped."""

    url: str
    env: Mapping[str, str] = field(repr=False)
    push_options: Sequence[str] = ()

    @classmethod
    def over_http(cls, url: str, token: str, stall_s: float) -> Self:
        """The token goes in a variable, which unlike an argument or a file no other user can read."""
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        settings = {
            f"http.{url}.extraHeader": f"Authorization: Basic {basic}",
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": str(max(1, round(stall_s))),
        }
        inherited = _CERTIFICATES if is_loopback(urlsplit(url).hostname or "") else _CERTIFICATES + _PROXIES
        env = {name: os.environ[name] for name in inherited if name in os.environ}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return cls(url, env | {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_ALLOW_PROTOCOL": "https:http"})

    @classmethod
    def in_folder(cls, folder: Path, *, check_out: bool) -> Self:
        """With `check_out` its files follow the branch, unless they have been edited. Without, they never change."""
        rule = "updateInstead" if check_out else "refuse"
        receiver = f"git -c receive.denyCurrentBranch={rule} -c receive.autogc=false receive-pack"
        return cls(str(folder), {"GIT_ALLOW_PROTOCOL": "file"}, [f"--receive-pack={receiver}"])

    async def refs(self, git: Git) -> dict[str, str]:
        return read_refs(await self._run(git, "ls-remote", "--heads", "--tags", "--refs", "--", self.url))

    async def fetch(self, git: Git, refs: Mapping[str, str], wanted: Collection[str]) -> None:
        """Get the objects of those of the listed refs that are wanted."""
        if refs.keys().isdisjoint(wanted):
            return
        held = set((await git.text("for-each-ref", "--format=%(objectname)", _SEEN)).split())
        if missing := {refs[name]: name for name in wanted if name in refs and refs[name] not in held}:
            specs = [f"+{name}:{_SEEN}{sha}" for sha, name in missing.items()]
            await self._run(git, "fetch", "--quiet", "--no-tags", "--update-shallow", "--", self.url, *specs)
            if not missing.keys() <= set((await git.text("for-each-ref", "--format=%(objectname)", _SEEN)).split()):
                raise Overtaken("The repository changed while it was being fetched.")

    async def send(self, git: Git, refs: Mapping[str, str]) -> None:
        """Set all of the remote's refs to these objects, or none. Never forced."""
        specs = [f"{sha}:{ref}" for ref, sha in refs.items()]
        await self._run(git, "push", "--atomic", *self.push_options, "--", self.url, *specs)

    async def push(self, git: Git, refs: Mapping[str, str]) -> None:
        """Send these refs, and note that `fetch` need not get their objects."""
        await self.send(git, refs)
        seen = "".join(f"update {_SEEN}{sha} {sha}\n" for sha in set(refs.values()))
        await git.run("update-ref", "--stdin", stdin=seen.encode())

    async def _run(self, git: Git, *args: str) -> str:
        try:
            return os.fsdecode(await git.run(*args, env=self.env))
        except GitError as error:
            raise failure(str(error)) from None


def failure(printed: str) -> Delayed | Stopped:
    """What git's words mean."""
    said = "\n".join(line.rstrip() for line in printed.splitlines() if not line.startswith("hint:"))
    if _OVERTAKEN.search(said):
        return Overtaken(said)
    if _PASSING.search(said):
        return Delayed(said)
    cause = next((cause for cause, pattern in _CAUSES.items() if re.search(pattern, said)), None)
    if cause == "checked_out":  # the rest is git's advice on settings, which are not the way out
        said = "\n".join(line for line in said.splitlines() if re.search(_CAUSES[cause], line))
    return Stopped(cause, said) if cause else Delayed(said)
