"""A small HTTP client for tests, shaped like `requests`."""

import json as jsonlib
import os
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import quote, urlencode


class Headers(dict[str, str]):
    """Names are found whatever their case."""

    def __init__(self, message: HTTPMessage) -> None:
        super().__init__({name.lower(): ", ".join(message.get_all(name, [])) for name in message})

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


@dataclass(repr=False)
class Reply:
    status_code: int
    headers: Headers
    cookies: dict[str, str]
    content: bytes

    @property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @property
    def ok(self) -> bool:
        return self.status_code < 400

    def json(self) -> Any:
        return jsonlib.loads(self.content)

    def __repr__(self) -> str:
        return f"<{self.status_code} {self.text.strip()[:300]}>"


def _verb(method: str) -> Callable[..., Reply]:
    return lambda client, path, **options: client.request(method, path, **options)


class Client:
    def __init__(self, base_url: str) -> None:
        self.base_url = base_url
        self.headers: dict[str, str] = {}
        self.cookies: dict[str, str] = {}

    def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        data: Any = None,
        files: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        cookies: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Reply:
        if params:
            given = {name: value for name, value in params.items() if value is not None}
            path += ("&" if "?" in path else "?") + urlencode(given, doseq=True)
        body, kind = _multipart(data or {}, files) if files else _body(json, data)
        jar = "; ".join(f"{name}={value}" for name, value in {**self.cookies, **(cookies or {})}.items())
        sent = {name: value for name, value in [("Content-Type", kind), ("Cookie", jar)] if value}
        sent |= {name.title(): value for name, value in {**self.headers, **(headers or {})}.items()}
        reply = self.send(method.upper(), path, body, sent, timeout)
        self.cookies = {name: value for name, value in (self.cookies | reply.cookies).items() if value.strip('"')}
        print(method.upper(), path[:300], "->", reply)  # pytest shows this if the test fails
        return reply

    get = _verb("GET")
    post = _verb("POST")
    put = _verb("PUT")
    patch = _verb("PATCH")
    delete = _verb("DELETE")
    head = _verb("HEAD")
    options = _verb("OPTIONS")

    def send(self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: float | None) -> Reply:
        connection = HTTPConnection(self.base_url.removeprefix("http://"), timeout=timeout)
        try:
            connection.request(method, quote(path.removeprefix(self.base_url), safe=string.punctuation), body, headers)
            reply = connection.getresponse()
            jars = map(SimpleCookie, reply.msg.get_all("Set-Cookie", []))
            cookies = {name: morsel.coded_value for jar in jars for name, morsel in jar.items()}
            return Reply(reply.status, Headers(reply.msg), cookies, reply.read())
        finally:
            connection.close()


def _body(json: Any, data: Any) -> tuple[bytes | None, str]:
    if json is not None:
        return jsonlib.dumps(json).encode(), "application/json"
    if isinstance(data, Mapping):
        return urlencode(data, doseq=True).encode(), "application/x-www-form-urlencoded"
    return data.encode() if isinstance(data, str) else data, ""


def _multipart(fields: Mapping[str, Any], files: Mapping[str, Any]) -> tuple[bytes, str]:
    """A file is its content, or `(name, content)`, or `(name, content, type)`."""
    boundary = os.urandom(16).hex()
    parts = [(f'name="{name}"', str(value)) for name, value in fields.items()]
    for name, file in files.items():
        filename, content, kind, *_ = (*(file if isinstance(file, tuple) else (name, file)), "application/octet-stream")
        parts.append((f'name="{name}"; filename="{filename}"\r\nContent-Type: {kind}', content))
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + _bytes(content) + b"\r\n"
        for head, content in parts
    )
    return body + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"


def _bytes(content: Any) -> bytes:
    content = content.read() if hasattr(content, "read") else content
    return content.encode() if isinstance(content, str) else bytes(content)
