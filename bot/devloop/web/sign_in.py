"""Serves `/sign-in`, where a link's pass, or the token typed into a form, is exchanged for the browser's cookie."""

from importlib.resources import files
from string import Template
from urllib.parse import parse_qs

from aiohttp import web

from devloop.web.access import LIFETIMES
from devloop.web.guard import ACCESS
from devloop.web.inputs import read_body

_MAX_FORM_BYTES = 16 * 1024
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'"


def routes() -> list[web.RouteDef]:
    return [web.get("/sign-in", _by_link), web.post("/sign-in", _by_form), web.post("/sign-out", _sign_out)]


async def _by_link(request: web.Request) -> web.Response:
    if "pass" not in request.query:
        return _form("")
    if request.app[ACCESS].honours("link", request.query["pass"]):
        return _signed_in(request)
    return _form("That link has expired, was cut short, or is another DevLoop's.")


async def _by_form(request: web.Request) -> web.Response:
    form = parse_qs((await read_body(request, _MAX_FORM_BYTES)).decode(errors="replace"))
    if request.app[ACCESS].is_token(form.get("token", [""])[0]):
        return _signed_in(request)
    return _form("That is not this DevLoop's token.")


async def _sign_out(request: web.Request) -> web.Response:
    response = web.Response(status=303, headers={"Location": "/sign-in"})
    response.del_cookie(request.app[ACCESS].cookie_name)
    return response


def _signed_in(request: web.Request) -> web.Response:
    access = request.app[ACCESS]
    cookie = access.issue("cookie")
    response = web.Response(status=303, headers={"Location": f"/?key={access.page_key(cookie)}"})
    response.set_cookie(
        access.cookie_name,
        cookie,
        max_age=int(LIFETIMES["cookie"].total_seconds()),
        httponly=True,
        samesite="Lax",  # with Strict, a link from another site would always lead to the form
        secure=request.headers.get("X-Forwarded-Proto", "").startswith("https"),
    )
    return response


def _form(problem: str) -> web.Response:
    page = Template(files(__package__).joinpath("sign_in.html").read_text()).substitute(problem=problem)
    headers = {"Content-Security-Policy": _POLICY, "WWW-Authenticate": 'Bearer realm="DevLoop"'}
    return web.Response(status=401, text=page, content_type="text/html", headers=headers)
