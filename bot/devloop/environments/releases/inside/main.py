"""Reads one action a line, carries it out, and writes what came of it."""

import json
import string
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.cookies import CookieError, SimpleCookie
from typing import Any
from urllib.parse import quote

MAX_BODY = 2**20

Json = dict[str, Any]


def request(
    url: str, call: str, body: str | None, headers: dict[str, str], cookies: dict[str, str], timeout_s: float
) -> Json:
    """Makes an HTTP request. Like a browser, it sends back the cookies that it was given."""
    method, target = call.split(maxsplit=1)
    target = quote(target.strip().removeprefix(url), safe=string.punctuation)
    if cookies:
        headers.setdefault("Cookie", "; ".join(f"{name}={value}" for name, value in cookies.items()))
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=timeout_s)) as connection:
        encoded = {name: value.encode() for name, value in headers.items()}
        connection.request(method, target, None if body is None else body.encode(), encoded)
        reply = connection.getresponse()
        content = reply.read(MAX_BODY + 1)
    if len(content) > MAX_BODY:
        return {"status": reply.status, "error": f"the body of the {reply.status} reply is over {MAX_BODY} bytes"}
    for line in reply.msg.get_all("Set-Cookie", []):
        with suppress(CookieError):
            cookies |= {name: each.coded_value if each.value else "" for name, each in SimpleCookie(line).items()}
    kept = {name: value for name, value in cookies.items() if value}
    return {"status": reply.status, "text": content.decode(errors="replace"), "cookies": kept}


def main() -> None:
    browser = None
    for line in sys.stdin:
        action, arguments = json.loads(line)
        if action == "request":
            try:
                reply = request(**arguments)
            except (OSError, HTTPException, ValueError) as error:
                reply = {"error": f"{type(error).__name__}: {error}"}
        else:
            from .browser import Browser  # only now, since Playwright is slow to import

            browser = browser or Browser()
            reply = browser.do(action, arguments)
        sys.stdout.buffer.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
