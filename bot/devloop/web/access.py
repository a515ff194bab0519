"""Decides who may use the server: whoever holds its token, or a pass that was signed with it."""

import hmac
import secrets
import time
from datetime import timedelta
from pathlib import Path
from typing import Literal, Self

from pydantic import SecretStr

from devloop.records.errors import UsageError
from devloop.store import files
from devloop.store.redaction import protect

Purpose = Literal["link", "cookie"]

LIFETIMES: dict[Purpose, timedelta] = {"link": timedelta(days=1), "cookie": timedelta(days=30)}


class Access:
    """Checks the token and signs passes. Those are stored nowhere, outlive a restart, and end with a new token."""

    def __init__(self, token: str, file: Path | None = None) -> None:
        self.token = token
        self.file = file  # where the token is kept, unless it is a setting
        protect(token)

    @classmethod
    def of(cls, data_path: Path, configured: SecretStr | None = None) -> Self:
        """Use the token that is set, or else the data folder's own, which is made if there is none."""
        if configured and (token := configured.get_secret_value().strip()):
            return cls(token)
        file = data_path / "api-token"
        try:
            token = file.read_text(encoding="utf-8-sig").strip() if file.exists() else ""
            if not token:
                token = secrets.token_hex(32)
                files.replace(file, f"{token}\n".encode(), mode=0o600)
        except (OSError, UnicodeDecodeError) as error:
            raise UsageError(f"Can't keep the API token in {file}: {error}. Or set DEVLOOP_API_TOKEN.") from None
        return cls(token, file)

    @property
    def cookie_name(self) -> str:
        """Name the cookie after the token. Browsers share cookies among a host's ports, so two DevLoops need two."""
        return f"devloop-{self._sign('name')[:6]}"

    def link(self, url: str) -> str:
        """Make a link that signs a browser in, without putting the token in its history."""
        return f"{url}/sign-in?pass={self.issue('link')}"

    def is_token(self, offered: str) -> bool:
        return hmac.compare_digest(_encoded(offered.strip()), _encoded(self.token))

    def issue(self, purpose: Purpose) -> str:
        expiry = int(time.time() + LIFETIMES[purpose].total_seconds())
        return f"{expiry}-{self._sign(f'{purpose} {expiry}')}"

    def honours(self, purpose: Purpose, offered: str) -> bool:
        expiry, _, signature = offered.strip().partition("-")
        is_ours = hmac.compare_digest(_encoded(signature), _encoded(self._sign(f"{purpose} {expiry}")))
        return is_ours and time.time() < int(expiry)

    def page_key(self, cookie: str) -> str:
        """Returns what the dashboard sends beside its cookie. Unlike the cookie, no other port of the host gets it."""
        return self._sign(f"page {cookie}")

    def is_page_key(self, cookie: str, offered: str) -> bool:
        return hmac.compare_digest(_encoded(offered), _encoded(self.page_key(cookie)))

    def _sign(self, words: str) -> str:
        return hmac.new(_encoded(self.token), _encoded(words), "sha256").hexdigest()[:32]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
