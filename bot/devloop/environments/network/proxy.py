"""Serves the HTTP proxy on an install's private loopback.

It ends TLS itself, with a certificate authority made for that one install. So installers and lock files keep the
registries' real addresses, while the proxy sees each request, refuses the rest, and adds the credentials.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
import lxml.html
import trustme
from aiohttp import web
from yarl import URL

from devloop.concurrency import stop_all
from devloop.environments.network.registries import Registries, Registry
from devloop.environments.network.routes import Route, is_host, listings, route, same_origin, to_listed_file
from devloop.records.errors import EnvironmentFault
from devloop.records.text import one_line

_MAX_CONNECTIONS = 256
_MAX_NOTED = 20
_MAX_HEAD = 8192
_TLS_HANDSHAKE = b"\x16"
_PER_CONNECTION = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "host", "expect"}


class Proxy:
    """Serves one install, and remembers what it refused and which registries failed."""

    def __init__(self, registries: Registries, hosts: Collection[str]) -> None:
        self.blocked: set[str] = set()
        self._failed: dict[URL, str] = {}  # until a retry succeeds
        self._registries, self._hosts = registries, hosts
        self._authority = trustme.CA(organization_name="DevLoop install proxy")
        self._tls_for = lru_cache(maxsize=64)(self._issue)
        self._file_hosts: set[URL] = set()  # where the indexes' links lead, if no credentials are needed there
        self._redirects: dict[tuple[str | None, int | None, str], Route] = {}

    @property
    def certificate(self) -> bytes:
        """Returns the authority that the install must trust, as PEM."""
        return self._authority.cert_pem.bytes()

    @property
    def failures(self) -> list[str]:
        """Returns the hosts that could not be used, each with the cause."""
        return list(dict.fromkeys(f"{url.host_port_subcomponent} ({cause})" for url, cause in self._failed.items()))

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        """Answers on a listening socket until the block ends."""
        async with await self._new_session() as self._session:
            server = web.Server(self._answer, access_log=None, handler_cancellation=True, auto_decompress=False)
            accepting = asyncio.create_task(self._accept(listener, server))
            try:
                yield
            finally:
                await stop_all([accepting])
                for connection in server.connections:
                    connection.force_close()
                await server.shutdown(1)

    async def problem_with(self, registry: Registry, page: str) -> str | None:
        """Asks a registry for a page, and returns why it can't be used. One that only lacks the page can be."""
        way, limit = Route(registry.url / page, registry.authorization), aiohttp.ClientTimeout(total=30)
        try:
            async with (
                await self._new_session() as self._session,
                await self._request("GET", way, {}, timeout=limit) as response,
            ):
                return None if response.ok or response.status in (404, 410) else f"HTTP {response.status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            return type(error).__name__

    async def _new_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=await asyncio.to_thread(_upstream_tls, self._registries)),
            timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=180),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept-Encoding", "Content-Type"),
        )

    async def _accept(self, listener: socket.socket, server: web.Server) -> None:
        listener.setblocking(False)
        opening: set[asyncio.Task[None]] = set()
        try:
            while True:
                while len(opening) + len(server.connections) >= _MAX_CONNECTIONS:
                    await asyncio.sleep(0.05)
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
                opening.add(task := asyncio.create_task(self._open(client, server)))
                task.add_done_callback(opening.discard)
        finally:
            await stop_all(opening)

    async def _open(self, client: socket.socket, server: web.Server) -> None:
        """Hands a connection to the HTTP server, after the CONNECT request and TLS if the client begins so."""
        loop, tls = asyncio.get_running_loop(), None
        with client, suppress(OSError, ValueError):
            if await _peek(client) == b"C":
                head = b""
                while not head.endswith(b"\r\n\r\n"):
                    head += (more := await loop.sock_recv(client, _MAX_HEAD))
                    if not more or len(head) > _MAX_HEAD:
                        return
                await loop.sock_sendall(client, b"HTTP/1.1 200 Connection established\r\n\r\n")
                if await _peek(client) == _TLS_HANDSHAKE:
                    _, target, _ = head.decode().split(" ", 2)
                    tls = self._tls_for(URL(f"//{target}").host or "")
            await loop.connect_accepted_socket(server, client.dup(), ssl=tls)

    def _issue(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert(host).configure_cert(context)
        return context

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        url = request.url.with_user(None)
        way = await self._route(request.method, url)
        if way is None:
            if len(self.blocked) < _MAX_NOTED and not any(same_origin(url, each.url) for each in self._registries):
                self.blocked.add(one_line(url.host_port_subcomponent or "", 100))
            return web.Response(status=403, text=f"DevLoop's proxy does not allow {request.method} to {url.host}.\n")
        if way.redirect:
            return web.Response(status=302, headers={"Location": str(way.url)})
        try:
            return await self._relay(request, way)
        except (aiohttp.ClientError, TimeoutError) as error:
            self._note_failure(way.url, type(error).__name__)
            return web.Response(status=502, text=f"DevLoop's proxy could not reach {way.url.host}.\n")

    async def _route(self, method: str, url: URL) -> Route | None:
        way = route(method, url, self._registries, self._hosts)
        if method not in ("GET", "HEAD") or (way and way.authorization):
            return way
        if known := self._redirects.get(_place(url)):
            return known
        if url.origin() in self._file_hosts:
            return Route(url)
        for page, name in listings(url, self._registries):
            if way and not page.authorization:
                continue  # it may go there anyway, and this page could add nothing
            if (link := await self._link(page, name)) and (listed := to_listed_file(url, page, link)):
                if same_origin(url, link) and not same_origin(link, page.url):
                    self._file_hosts.add(url.origin())
                return listed
        return way

    async def _link(self, page: Registry, name: str) -> URL | None:
        """Returns where an index's page says that a file is."""
        headers = {"Accept": "text/html", "Accept-Encoding": "gzip"}
        try:
            async with await self._request(
                "GET", Route(page.url, page.authorization), headers, auto_decompress=True, allow_redirects=True
            ) as response:
                html = await response.read() if response.ok else b""
        except (aiohttp.ClientError, TimeoutError) as error:
            self._note_failure(page.url, type(error).__name__)
            return None
        links = await asyncio.to_thread(_links_to, name, html)
        return response.url.join(URL(links[0], encoded=True)) if links else None

    async def _relay(self, request: web.BaseRequest, way: Route) -> web.StreamResponse:
        body = request.content if request.body_exists and not way.is_registry else None
        headers = {name: value for name, value in request.headers.items() if _is_passed(name, has_body=bool(body))}
        async with await self._request(request.method, way, headers, data=body, allow_redirects=False) as upstream:
            response = web.StreamResponse(status=upstream.status)
            response.headers.extend((name, value) for name, value in upstream.headers.items() if _is_passed(name))
            if "Location" in upstream.headers and way.is_registry:
                target = way.url.join(URL(upstream.headers["Location"], encoded=True))
                follow = Route(target, way.authorization if _is_same_resource(way.url, target) else None)
                # A registry may redirect wherever it is asked to, and this machine's own services speak plain HTTP.
                if target.scheme in ("https", way.url.scheme):
                    self._redirects[_place(target)] = follow
                response.headers["Location"] = str(target)
            await response.prepare(request)
            try:
                async for chunk in upstream.content.iter_any():
                    await response.write(chunk)
            except (aiohttp.ClientError, ConnectionError, TimeoutError):
                if request.transport:  # half a file must not pass for a whole one
                    self._note_failure(way.url, "a download broke off")
                    request.transport.abort()
            return response

    async def _request(
        self, method: str, way: Route, headers: dict[str, str], **options: object
    ) -> aiohttp.ClientResponse:
        proxies = self._registries.proxies
        is_direct = proxy_bypass_environment(way.url.host_port_subcomponent, proxies)
        if way.authorization:
            headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
            headers["Authorization"] = way.authorization
        response = await self._session.request(
            method,
            way.url,
            headers=headers,
            proxy=None if is_direct else proxies.get(way.url.scheme),
            ssl=not any(host == way.url.host or is_host(way.url, host) for host in self._registries.unverified_hosts),
            **options,  # type: ignore[arg-type]
        )
        self._failed.pop(way.url, None)
        is_turned_away = response.status in (401, 407, 429) or (response.status == 403 and way.authorization)
        if way.is_registry and (response.status >= 500 or is_turned_away):
            self._note_failure(way.url, f"HTTP {response.status}")
        return response

    def _note_failure(self, url: URL, cause: str) -> None:
        if len(self._failed) < _MAX_NOTED:
            self._failed[url] = cause


def _place(url: URL) -> tuple[str | None, int | None, str]:
    """Identifies a URL however a client has spelt its query."""
    return url.host, url.port, url.path


def _is_same_resource(asked: URL, target: URL) -> bool:
    """Tells whether a registry moved a file within its own host, where it needs the same credentials."""
    return same_origin(asked, target) and asked.name == target.name


def _is_passed(header: str, *, has_body: bool = True) -> bool:
    name = header.lower()
    is_private = name.startswith("proxy-") or name == "set-cookie"  # a session's cookie is as good as its password
    return not (name in _PER_CONNECTION or is_private or (name == "content-length" and not has_body))


def _links_to(name: str, html: bytes) -> list[str]:
    if name.encode() not in html:
        return []
    return list(lxml.html.fromstring(html).xpath("//a[normalize-space() = $name]/@href", name=name))


def _upstream_tls(registries: Registries) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        for path in registries.certificates:
            context.load_verify_locations(path)
        if path := registries.client_certificate or "":
            context.load_cert_chain(path)
    except OSError as error:
        raise EnvironmentFault(f"The certificate file {path} of the index settings can't be used: {error}") from error
    return context


async def _peek(client: socket.socket) -> bytes:
    """Waits for a connection's next byte, and leaves it unread."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(client, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(client)
    return client.recv(1, socket.MSG_PEEK)
