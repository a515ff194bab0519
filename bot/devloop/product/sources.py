"""Says where a repository is fetched from, and where its submodules may be."""

import base64
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from yarl import URL

_NETWORK = (
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)
_STALL_S = 60
_LIKE_SCP = re.compile(r"(?:[^@/:]+@)?(?P<host>[\w.-]+):(?!//|:)/?(?P<path>.+)")


@dataclass(frozen=True)
class Source:
    """Holds a repository's address, with the variables that git needs in order to read it."""

    url: str
    env: Mapping[str, str] = field(repr=False)

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        return cls(str(folder.absolute()), {"GIT_ALLOW_PROTOCOL": "file"})

    @classmethod
    def over_http(cls, url: str, token: str | None = None) -> Self:
        """Returns a source that is read over HTTP with a token.

        The token goes in a variable, which no other user can read, and is never sent after a redirect.
        """
        settings = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": str(_STALL_S)}
        if token:
            basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
            settings |= {f"http.{url}.extraHeader": f"Authorization: Basic {basic}", "http.followRedirects": "false"}
        env = {name: os.environ[name] for name in _NETWORK if name in os.environ}
        for index, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        return cls(url, env | {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_ALLOW_PROTOCOL": URL(url).scheme})

    @property
    def folder(self) -> Path | None:
        return Path(self.url) if self.url.startswith("/") else None


def submodule_sources(parent: Source, url: str) -> list[Source]:
    """Lists the ways to read a submodule's address, best first.

    A repository's author chooses the address. So credentials go only to the parent's own server, and a repository that
    came over HTTP can name no folder, and no other host but through HTTPS.
    """
    if parent.folder and url.startswith(("./", "../", "/", "file:///")):
        return [Source.in_folder(Path(os.path.normpath(parent.folder / url.removeprefix("file://"))))]
    home = None if parent.folder else URL(parent.url)
    try:
        address = _web_address(home, url)
    except ValueError:
        return []
    if address is None or (home and address.scheme != "https" and address.host != home.host):
        return []
    anonymous = Source.over_http(str(address))
    if home is None or address.origin() != home.origin():
        return [anonymous]
    old, new = f"http.{parent.url}.", f"http.{address}."
    moved = {name: new + value.removeprefix(old) for name, value in parent.env.items() if value.startswith(old)}
    return [Source(str(address), {**parent.env, **moved}), anonymous]


def _web_address(home: URL | None, url: str) -> URL | None:
    """Turns an address into one for HTTP, which is how forges also serve what they serve over SSH."""
    if url.startswith(("./", "../")):
        return home and home.with_path(posixpath.normpath(f"{home.path}/{url}"))
    like_scp = _LIKE_SCP.fullmatch(url)
    address = URL(f"ssh://{like_scp['host']}/{like_scp['path']}" if like_scp else url)
    if not address.host or address.scheme not in ("http", "https", "ssh", "git"):
        return None
    if address.scheme in ("http", "https"):
        return address.with_user(None).with_query(None).with_fragment(None)
    server = home.origin() if home and home.host == address.host else URL.build(scheme="https", host=address.host)
    return server.with_path(address.path)
