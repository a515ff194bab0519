"""Guards every route with the token, a check on other sites, and the headers that confine a page."""

import re
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.web.access import Access
from devloop.web.errors import Refused

ACCESS = web.AppKey("access", Access)

_OPEN = {"/webhook", "/healthz", "/sign-in"}  # the first and the last check credentials of their own
# A browser opens these by itself, so it can add no header. Only a document holds any data, and needs its project's id.
_COOKIE_IS_ENOUGH = re.compile(r"/|/static/.*|/sign-out|/api/devloop/(openapi\.json|projects/\{pid}/documents/.+)")
_DOCUMENT = re.compile(r"/api/devloop/projects/(p-[a-z0-9]{6}/documents/(?:prd|sdd)/[0-9]{1,9})/")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",  # or a page on another port could load the PRD's index as a script
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@web.middleware
async def require_token(request: web.Request, handler: Handler) -> web.StreamResponse:
    route = request.match_info.route.resource
    if not (route and route.canonical in _OPEN):
        _admit(request, request.app[ACCESS])
    return await handler(request)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _admit(request: web.Request, access: Access) -> None:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":  # any other scheme may be meant for a proxy in front
        if not access.is_token(offered):
            raise _unauthorized("That is not this DevLoop's token.")
    elif access.honours("cookie", cookie := request.cookies.get(access.cookie_name, "")):
        if request.method not in ("GET", "HEAD") and not _is_from_our_page(request):
            raise Refused("cross_site", "Only the dashboard may post with its cookie. Send the token instead.")
        route, key = request.match_info.route.resource, request.headers.get("X-DevLoop-Page-Key", "")
        if route and not _COOKIE_IS_ENOUGH.fullmatch(route.canonical) and not access.is_page_key(cookie, key):
            raise _unauthorized("The cookie alone is not enough. Sign in again, or send `Authorization: Bearer TOKEN`.")
    elif (request.method == "GET" or request.path == "/sign-out") and "text/html" in request.headers.get("Accept", ""):
        document = _DOCUMENT.match(request.path)
        raise web.HTTPSeeOther(f"/sign-in#/p/{document[1]}" if document else "/sign-in")
    else:
        raise _unauthorized("This needs the header `Authorization: Bearer TOKEN`.")


def _is_from_our_page(request: web.Request) -> bool:
    """Say whether the dashboard sent it. To SameSite, all ports of a host and hosts of a domain are one site."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    try:  # browsers send that header only to localhost and over TLS
        return urlsplit(request.headers.get("Origin", "")).netloc == request.host
    except ValueError:
        return False


def _unauthorized(cause: str) -> Refused:
    where = "The token is DEVLOOP_API_TOKEN or, if that is not set, in the data folder's file api-token."
    return Refused("unauthorized", f"{cause} {where}", headers={"WWW-Authenticate": 'Bearer realm="DevLoop"'})
