"""Keeps this process's secrets out of what it stores and logs.

Only DevLoop's own are taken out of stored text: a requirement may well hold a sample JWT or a database URL.
"""

import base64
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

MARK = b"[secret]"
SHORTEST_SECRET = 12  # a shorter value may be a word such as "not-needed", which other text may hold too

# Letters mixed with digits are no word. Hexadecimal could be part of a commit's name or a digest.
_SHORT_SECRET = re.compile(r"(?=.*[0-9])(?=.*[g-zG-Z]).{8,}")
_INSTALLATION_TOKEN = re.compile(
    rb"ghs_(?:(?<![A-Za-z]ghs_)|(?<=\\[nrt]ghs_))(?=[\w-]{0,40}[A-Z0-9])[\w-]{20,}(?:\.[\w-]{20,})*"
    rb"|eC1hY2Nlc3MtdG9rZW46[\w+/]+=*"  # "x-access-token:…", as in git's Authorization header
)
_JWT = re.compile(rb"eyJ[\w-]{10,100}\.(?P<claims>eyJ[\w-]{10,200})\.[\w-]{300,}")  # signed with RSA
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]+(?=@)")

_MARK_IN_BASE64 = base64.b64encode(MARK + b" ")  # whole groups, so that what is around it can still be decoded

# Each spelling with its mark. The longest come first, so that no secret is cut up by one that it contains.
_known: list[tuple[bytes, bytes]] = []


def protect(*secrets: str) -> None:
    """Learns secrets to redact. One of several lines is learnt line by line, to be found however it is quoted."""
    lines = (line.strip() for secret in secrets for line in secret.splitlines())
    values = [line for line in lines if _is_distinctive(line) and not line.startswith("-----")]
    _learn({spelling for value in values for spelling in _spellings(value)})


def protect_urls(text: str) -> None:
    """Protects the credentials of each URL in the text. Before their `@` they are known however short they are."""
    for both in _URL_CREDENTIALS.findall(text):
        password = both.partition(":")[2] or both
        protect(both, unquote(both), password, unquote(password))
        if ":" in both:
            _learn({(_encoded(f"//{text}@"), b"//" + MARK + b"@") for text in (both, _in_json(both))})


def redact(content: bytes) -> bytes:
    """Replaces each known secret with a mark. JSON stays JSON."""
    for secret, mark in list(_known):
        content = content.replace(secret, mark)
    content = _INSTALLATION_TOKEN.sub(MARK, content)
    return _JWT.sub(lambda jwt: MARK if _is_an_apps(jwt["claims"]) else jwt[0], content)


def redact_text(text: str) -> str:
    return redact(_encoded(text)).decode(errors="surrogatepass")


def for_log(text: str) -> str:
    """Redacts text for the operator's log. Nothing is built from that, so any URL's credentials go too."""
    return _URL_CREDENTIALS.sub(MARK.decode(), redact_text(text))


def _learn(spellings: set[tuple[bytes, bytes]]) -> None:
    _known[:] = sorted({*_known, *spellings}, key=lambda each: len(each[0]), reverse=True)


def _is_distinctive(value: str) -> bool:
    return len(value) >= SHORTEST_SECRET or bool(_SHORT_SECRET.fullmatch(value))


def _spellings(value: str) -> Iterator[tuple[bytes, bytes]]:
    """Yields a value as it stands in plain text, in JSON, in a URL, and anywhere in Base64, as in a Basic header."""
    plain = _encoded(value)
    for text in (value, _in_json(value), quote(plain, safe="")):
        yield _encoded(text), MARK
    for start in range(3):
        whole_groups = plain[start : start + (len(plain) - start) // 3 * 3]
        if len(encoded := base64.b64encode(whole_groups)) >= SHORTEST_SECRET:
            yield encoded, _MARK_IN_BASE64


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _is_an_apps(claims: bytes) -> bool:
    try:
        return set(json.loads(base64.urlsafe_b64decode(claims + b"=="))) == {"iss", "iat", "exp"}
    except ValueError:
        return False
