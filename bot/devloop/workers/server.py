"""Says where the Temporal server is."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from devloop.records.errors import UsageError

_USUAL_PORT = 7233
_IS_ENCRYPTED = {"": False, "grpc": False, "http": False, "grpcs": True, "https": True}


@dataclass(frozen=True)
class Server:
    address: str  # host:port
    namespace: str = "default"
    task_queue: str = "devloop"
    api_key: str | None = field(default=None, repr=False)
    tls: bool = False

    def __str__(self) -> str:
        return f"Temporal at {self.address}"


def parse_address(text: str) -> tuple[str, bool]:
    """Returns `host:port`, and whether the address asks for TLS.

    The mistake is not quoted, since it may hold a password.
    """
    mistake = UsageError("DEVLOOP_TEMPORAL_ADDRESS must be a host and a port, such as temporal.example.com:7233.")
    text = text.strip()
    try:
        url = urlsplit(text if "://" in text else f"//{text}")
        host, port = url.hostname, url.port
    except ValueError:
        raise mistake from None
    has_more = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
    if not host or host.isdigit() or " " in host or port == 0 or has_more or url.scheme not in _IS_ENCRYPTED:
        raise mistake
    return f"{f'[{host}]' if ':' in host else host}:{port or _USUAL_PORT}", _IS_ENCRYPTED[url.scheme]
