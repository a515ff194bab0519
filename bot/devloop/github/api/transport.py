"""Runs gidgethub over aiohttp, with safe redirects and two kinds of error."""

import asyncio
import re
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import aiohttp
import gidgethub.abc
import gidgethub.sansio
from yarl import URL

from devloop.github.api.errors import Refused, Unavailable
from devloop.records.hosts import is_loopback

API_VERSION = "2022-11-28"
_MAX_REDIRECTS = 3
_KEPT_BYTES = 2**19  # of a log
_DOWNLOAD_BYTES = 2**28
_DOWNLOAD_S = 120


class RateLimited(Unavailable):
    def __init__(self, headers: Mapping[str, str]) -> None:
        super().__init__("GitHub's rate limit was reached")
        self._headers = headers

    def lifts_at(self, now: float, default_s: float) -> float:
        after, reset = self._headers.get("retry-after", ""), self._headers.get("x-ratelimit-reset", "")
        if after.isdecimal():
            return now + int(after)
        if self._headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(int(reset), now + 1)  # our clock may be ahead of GitHub's
        return now + default_s


@contextmanager
def translated_errors() -> Iterator[None]:
    """Turn each error of a call into Unavailable or Refused."""
    try:
        yield
    except gidgethub.BadRequest as error:
        if error.status_code == 429 or (error.status_code == 403 and _is_rate_limit(error)):
            raise RateLimited(error.headers) from error
        raise Refused(int(error.status_code), str(error)) from error
    except aiohttp.ClientHttpProxyError as error:  # its text would hold the proxy's password
        raise Unavailable(f"The proxy answered {error.status}") from None
    # A ValueError is a reply that isn't GitHub's: broken JSON, or a proxy's own status code.
    except (gidgethub.HTTPException, aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Unavailable(f"{type(error).__name__}: {error}") from error


def _is_rate_limit(error: gidgethub.BadRequest) -> bool:
    spent = error.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in error.headers or "rate limit" in str(error).lower()


def proxy_for(url: URL) -> str | None:
    """Choose a proxy by HTTPS_PROXY and NO_PROXY. aiohttp's `trust_env` would proxy loopback, and read ~/.netrc."""
    host = url.host or ""
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _tail(stream: aiohttp.StreamReader, mark: bytes) -> bytes:
    """Read a stream in bounded memory and time. What has been read stands if it is too long or too slow."""
    tail, marked, size = bytearray(), b"", 0
    with suppress(TimeoutError):
        while size < _DOWNLOAD_BYTES and (chunk := await stream.read(_KEPT_BYTES // 8)):
            tail += chunk
            del tail[:-_KEPT_BYTES]
            size += len(chunk)
            if mark in tail[-len(chunk) - 1000 :]:  # the rest of its line may come with the next chunk
                marked = bytes(tail)
    return marked or bytes(tail)


class Transport(gidgethub.abc.GitHubAPI):
    def __init__(self, session: aiohttp.ClientSession, api_url: str) -> None:
        super().__init__("devloop", base_url=api_url)
        self._session = session

    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"", *, leaves_at: int | None = None
    ) -> tuple[int, Mapping[str, str], bytes]:
        """Send a request, and follow redirects: aiohttp would turn a POST into a GET, which looks like success.

        A redirect with the status `leaves_at` is returned instead.
        """
        target, headers = URL(url), {**headers, "x-github-api-version": API_VERSION}
        for _ in range(_MAX_REDIRECTS + 1):
            if self._session.closed:
                raise Unavailable("The connection to GitHub has been closed")
            if not self._is_ours(target):
                raise Unavailable(f"GitHub pointed to {target.origin()}, which gets no token")
            async with self._session.request(
                method, target, headers=headers, data=body, allow_redirects=False, proxy=proxy_for(target)
            ) as got:
                if got.status not in (301, 302, 307, 308) or "location" not in got.headers or got.status == leaves_at:
                    return got.status, got.headers, await got.read()
                target = target.join(URL(got.headers["location"]))
        raise Unavailable("GitHub redirected too often")

    async def log(self, path: str, token: str, mark: str) -> str:
        """Fetch the part of a job's log that ends at its last `mark`, or else its end. The log's host gets no token."""
        headers = gidgethub.sansio.create_headers(self.requester, oauth_token=token)
        status, got, body = await self._request("GET", self.base_url.rstrip("/") + path, headers, leaves_at=302)
        if status != 302:
            gidgethub.sansio.decipher_response(status, got, body)  # it raises what that status means
            return ""
        target = URL(got.get("location", ""))
        if target.scheme not in ("https", URL(self.base_url).scheme):
            raise Unavailable("The log is at an address without TLS")
        limits = aiohttp.ClientTimeout(total=_DOWNLOAD_S)
        async with self._session.get(target, allow_redirects=False, proxy=proxy_for(target), timeout=limits) as reply:
            if reply.status != 200:
                raise Unavailable(f"The log's host answered {reply.status}")
            return (await _tail(reply.content, mark.encode())).decode(errors="replace")

    async def download(self, url: URL, most_bytes: int) -> bytes | None:
        """Fetches a file with no token and no redirect. It stops reading once it is past `most_bytes`."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self._session.get(url, allow_redirects=False, proxy=proxy_for(url)) as reply:
                content = b""
                while reply.status == 200 and len(content) <= most_bytes and (chunk := await reply.content.read(2**20)):
                    content += chunk
                return content or None
        return None

    def _is_ours(self, url: URL) -> bool:
        """Says whether an address is the API's, or that of its host for uploads, as `uploads.github.com` is."""
        api = URL(self.base_url)
        hosts = {api.host, re.sub(r"^api\.", "uploads.", api.host or "")}
        return (url.scheme, url.port) == (api.scheme, api.port) and url.host in hosts

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
