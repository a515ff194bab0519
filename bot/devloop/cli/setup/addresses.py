"""Reads addresses and names as people type them."""

import ipaddress
import re
from dataclasses import dataclass

from yarl import URL

from devloop.records.errors import UsageError


@dataclass(frozen=True)
class GitHubAddress:
    site: str
    api: str

    @property
    def hosted(self) -> bool:
        return not self.api.endswith("/api/v3")

    def registration_page(self, org: str | None) -> str:
        return f"{self.site}{f'/organizations/{org}' if org else ''}/settings/apps/new"


def github_address(typed: str) -> GitHubAddress:
    url = _address(typed, "github.example.com")
    if url.path.rstrip("/").lower() not in ("", "/api", "/api/v3"):
        raise UsageError(f"Give GitHub's address alone, such as {url.origin()}. An organization goes in --org.")
    if hosted := re.fullmatch(r"(?:www\.|api\.)?(github\.com|[\w-]+\.ghe\.com)", url.host or ""):
        return GitHubAddress(f"https://{hosted[1]}", f"https://api.{hosted[1]}")
    return GitHubAddress(str(url.origin()), f"{url.origin()}/api/v3")


def home_address(typed: str, github: GitHubAddress) -> str:
    """Returns where GitHub finds DevLoop, without `/webhook`."""
    url = _address(typed, "devloop.example.com")
    if url.host in (URL(github.site).host, "github.com") and url.port == URL(github.site).port:
        raise UsageError(f"{url.host} is GitHub's address. Give the one at which GitHub can reach DevLoop.")
    if github.hosted and _is_private(url.host or ""):
        raise UsageError(
            f"GitHub can't send webhooks to {url.host}. Give a public address; on a laptop, that of a tunnel, "
            "such as `cloudflared tunnel --url http://127.0.0.1:8420` prints."
        )
    return str(url.origin()) + re.sub(r"(?i)(/webhook)?/*$", "", url.raw_path)


def organization(typed: str) -> str:
    login = typed.strip().removeprefix("@").rstrip("/")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", login):
        raise UsageError("--org takes the organization's login, such as acme for https://github.com/acme.")
    return login


def _address(typed: str, example: str) -> URL:
    # The text is not repeated: it may hold a password.
    mistake = UsageError(f"Give an address such as https://{example}, with no space, password or query.")
    text = typed.strip()
    try:
        url = URL(text if "://" in text else f"https://{text}")
    except ValueError:
        raise mistake from None
    if url.scheme not in ("http", "https") or not url.host or url.query or re.search(r"[\s@]|^https?(:/|//)\w", text):
        raise mistake
    return url


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local"))
