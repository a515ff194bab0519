"""Stores the App's secrets in a key file and `.env`, which only their owner can read."""

import io
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream

from devloop.github.api.manifest import NewApp
from devloop.records.errors import UsageError
from devloop.store import files

ENV = Path(".env")
_PRIVATE = 0o600
_ROOM_NEEDED = 16 * 1024


def check_writable() -> None:
    """Does now what `store` will do, since by then GitHub will have given secrets that it gives only once."""
    probe = Path(f".{secrets.token_hex(4)}.tmp").resolve()
    try:
        files.replace(probe, bytes(_ROOM_NEEDED), mode=_PRIVATE)
        probe.unlink()
        if os.path.lexists(ENV):
            files.replace(ENV.resolve(), ENV.read_bytes(), mode=_PRIVATE)
    except OSError as error:
        raise UsageError(
            f"Can't write .env and the App's key in {Path.cwd()}: {error.strerror}. "
            "Nothing was registered. Run this in a folder of your own."
        ) from None


def store(app: NewApp, webhook_secret: str, api_url: str) -> Path:
    """Stores the secrets, and gives the key's file.

    `.env` names it relatively, so the two can be copied to a server as they are.
    """
    key = Path(f"{app.slug}.{app.id}.pem")
    files.replace(key.absolute(), app.pem.encode(), mode=_PRIVATE)
    values = {
        "DEVLOOP_GITHUB_APP_ID": str(app.id),
        "DEVLOOP_GITHUB_PRIVATE_KEY_PATH": str(key),
        "DEVLOOP_GITHUB_WEBHOOK_SECRET": webhook_secret,
        "DEVLOOP_GITHUB_API_URL": api_url,
    }
    before = ENV.read_bytes().decode("utf-8-sig") if ENV.exists() else ""
    files.replace(ENV.resolve(), with_values(before, values).encode(), mode=_PRIVATE)
    return key


def with_values(text: str, values: Mapping[str, str]) -> str:
    """Sets values in the text of a `.env`, and leaves other lines as they are.

    An old value becomes a comment: it may be the only copy of a secret.
    """
    kept = "".join(
        _commented(entry.original.string) if (entry.key or "").upper() in values else entry.original.string
        for entry in parse_stream(io.StringIO(text, newline=""))
    )
    ending = "\n" if kept and not kept.endswith("\n") else ""
    return kept + ending + "".join(f"{name}={_quoted(value)}\n" for name, value in values.items())


def _commented(entry: str) -> str:
    return "".join(f"# {line}" if line.strip() else line for line in entry.splitlines(keepends=True))


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
