"""The proxy between a real client and real servers on the loopback."""

import socket
import ssl
from contextlib import asynccontextmanager

import aiohttp
import pytest
import trustme
from aiohttp import web
from yarl import URL

from devloop.environments.network.proxy import Proxy
from devloop.environments.network.registries import Registries, Registry

WHEEL = "tiny-1.0-py3-none-any.whl"


@asynccontextmanager
async def client_of(proxy):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tls = ssl.create_default_context(cadata=proxy.certificate.decode())
        through = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            proxy.serving(listener),
            aiohttp.ClientSession(proxy=through, connector=aiohttp.TCPConnector(ssl=tls)) as session,
        ):

            async def fetch(url, method="GET", **options):
                async with session.request(method, url, **options) as response:
                    return response.status, await response.text()

            yield fetch


@pytest.fixture
def server(aiohttp_server):
    async def start(pages, **options):
        """Serves texts, or redirects to URLs. Returns its address, and the requests that it got."""
        seen = []

        async def answer(request):
            seen.append((request.path, request.headers.get("Authorization")))
            page = pages.get(request.path)
            if isinstance(page, URL):
                raise web.HTTPFound(page)
            return web.Response(status=200 if page else 404, text=f"{page}{await request.text()}")

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", answer)
        return (await aiohttp_server(app, **options)).make_url(""), seen

    return start


async def test_credentials_go_to_the_index_and_not_to_where_it_keeps_its_files(server, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    store, store_saw = await server({"/blob": "wheel", "/secret": "secret"}, ssl=tls)
    plain, plain_saw = await server({"/": "secret"})
    pages = {"/simple/tiny/": f'<a href="../../f/{WHEEL}#sha256=0">{WHEEL}</a>', f"/f/{WHEEL}": store / "blob"}
    index, index_saw = await server({**pages, "/simple/away": plain}, ssl=tls)
    registries = Registries(python=[Registry(index / "simple", "Basic ours")], certificates=[str(tmp_path / "ca.pem")])
    proxy = Proxy(registries, [])
    async with client_of(proxy) as fetch:
        assert await fetch(index / "f" / WHEEL) == (200, "wheel")
        assert await fetch(f"https://files.test/packages/ab/cd/{'0' * 60}/{WHEEL}") == (200, "wheel")
        assert (await fetch(store / "secret"))[0] == 403
        assert (await fetch(index / "simple/tiny/", "POST"))[0] == 403
        assert (await fetch(index / "simple/away"))[0] == 403
    assert {authorization for _, authorization in index_saw} == {"Basic ours"}
    assert (store_saw, plain_saw) == ([("/blob", None)] * 2, [])
    assert (proxy.blocked, proxy.failures) == ({f"127.0.0.1:{each.port}" for each in (store, plain)}, [])


async def test_a_file_host_is_learned_from_the_index(server):
    files, _ = await server({f"/{WHEEL}": "wheel", "/other-1.0.zip": "zip"})
    index, index_saw = await server({"/tiny/": f'<a href="{files}/{WHEEL}">\n{WHEEL}</a>'})
    async with client_of(Proxy(Registries(python=[Registry(index)]), [])) as fetch:
        assert await fetch(files / WHEEL) == (200, "wheel")
        assert await fetch(files / "other-1.0.zip") == (200, "zip")
    assert len(index_saw) == 1


async def test_an_added_host_takes_a_body_but_cannot_redirect_elsewhere(server):
    other, other_saw = await server({"/": "secret"})
    added, _ = await server({"/upload-pack": "got ", "/away": other})
    async with client_of(Proxy(Registries(), [f"127.0.0.1:{added.port}"])) as fetch:
        assert await fetch(added / "upload-pack", "POST", data="wants") == (200, "got wants")
        assert (await fetch(added / "away"))[0] == 403
    assert other_saw == []


async def test_the_operators_own_proxy_is_used(server):
    upstream, _ = await server({"/simple/tiny/": "by the upstream proxy"})
    registries = Registries(python=[Registry(URL("http://index.test/simple"))], proxies={"http": str(upstream)})
    async with client_of(Proxy(registries, [])) as fetch:
        assert await fetch("http://index.test/simple/tiny/") == (200, "by the upstream proxy")


async def test_a_registry_that_is_down_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = URL(f"http://127.0.0.1:{closed.getsockname()[1]}")
        proxy = Proxy(Registries(python=[Registry(index)]), [])
        async with client_of(proxy) as fetch:
            assert (await fetch(index / "tiny/"))[0] == 502
    assert proxy.failures == [f"127.0.0.1:{index.port} (ClientConnectorError)"]
