"""Keeps this process's secrets out of what it stores and logs.

Only DevLoop's own are taken out of stored text: a requirement may well hold a sample JWT or a database URL.
"""

import base64
import json
import re

MARK = b"[secret]"
SHORTEST_SECRET = 12  # a shorter value is a word such as "not-needed", which other text may hold too

_INSTALLATION_TOKEN = re.compile(
    rb"ghs_(?:(?<![A-Za-z]ghs_)|(?<=\\[nrt]ghs_))(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,}(?:\.[\w-]{20,})*"
    rb"|eC1hY2Nlc3MtdG9rZW46[\w+/]+=*"  # "x-access-token:…", as in git's Authorization header
)
_JWT = re.compile(rb"eyJ[\w-]{10,100}\.(?P<claims>eyJ[\w-]{10,200})\.[\w-]{300,}")  # signed with RSA
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)")

_known: list[bytes] = []  # longest first, so that no secret is cut up by one that it contains


def protect(*secrets: str) -> None:
    """A key of several lines is known line by line, so that it is found however it was indented or quoted."""
    lines = (line.strip() for secret in secrets for line in secret.splitlines())
    values = [line for line in lines if len(line) >= SHORTEST_SECRET and not line.startswith("-----")]
    spellings = (text for value in values for text in (value, json.dumps(value, ensure_ascii=False)[1:-1]))
    _known[:] = sorted({*_known, *map(_encoded, spellings)}, key=len, reverse=True)


def redact(content: bytes) -> bytes:
    """JSON stays JSON."""
    for secret in list(_known):
        content = content.replace(secret, MARK)
    content = _INSTALLATION_TOKEN.sub(MARK, content)
    return _JWT.sub(lambda jwt: MARK if _is_an_apps(jwt["claims"]) else jwt[0], content)


def redact_text(text: str) -> str:
    return redact(_encoded(text)).decode(errors="surrogatepass")


def for_log(text: str) -> str:
    """Nothing is built from the log, so it loses the credentials of any URL too."""
    return _URL_CREDENTIALS.sub(MARK.decode(), redact_text(text))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _is_an_apps(claims: bytes) -> bool:
    try:
        return set(json.loads(base64.urlsafe_b64decode(claims + b"=="))) == {"iss", "iat", "exp"}
    except ValueError:
        return False
