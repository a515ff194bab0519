"""The other repository: over HTTP with a token, or a folder of this machine."""

import base64
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from devloop.git import Git, GitError, GitTimeout
from devloop.publish.errors import Cause, Delayed, Overtaken, Stopped
from devloop.records.change.patch import shown
from devloop.records.hosts import is_loopback

_CERTIFICATES = ("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "http_proxy", "NO_PROXY", "no_proxy")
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
    check_out: bool | None = None  # of a folder: whether its files follow the branch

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
        return cls(str(folder), {"GIT_ALLOW_PROTOCOL": "file"}, check_out)

    async def refs(self) -> dict[str, str]:
        """Lists the branches and tags. An annotated tag's commit is under its name with `^{}` added."""
        listing = await self._run(Git(Path("/")), "ls-remote", "--heads", "--tags", "--", self.url)
        return {name: sha for sha, name in (line.split("\t") for line in listing.split("\n") if line)}

    async def send(self, git: Git, refs: Mapping[str, str]) -> None:
        """Sets all of the remote's refs to these objects, or none. It never forces."""
        options = []
        if self.check_out is not None:
            rule = f"receive.denyCurrentBranch={'updateInstead' if self.check_out else 'refuse'}"
            options = [f"--receive-pack=git -c {rule} -c receive.autogc=false receive-pack"]
        await self._run(
            git, "push", "--atomic", *options, "--", self.url, *(f"{sha}:{ref}" for ref, sha in refs.items())
        )

    def check_room(self, added: Iterable[str]) -> None:
        """Refuses new files that would take the place of a folder's own. Git overwrites those that it ignores."""
        if self.check_out and (taken := [path for path in added if os.path.lexists(Path(self.url, path))]):
            raise Stopped("checked_out", f"These would be overwritten: {', '.join(map(shown, taken))}")

    async def _run(self, git: Git, *args: str) -> str:
        try:
            return await git.with_env(self.env).text(*args)
        except GitTimeout as error:
            raise Delayed(str(error)) from None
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
