"""Turns every failure into a status and one shape of body."""

from collections.abc import Mapping, Sequence

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.github.api.errors import Unavailable
from devloop.records.errors import ProjectActive
from devloop.records.text import one_line
from devloop.store.damage import Unreadable
from devloop.store.data_dir import NoSuchProject
from devloop.store.redaction import redact_text
from devloop.web.views import ApiError, FieldProblem

log = structlog.get_logger()

STATUSES = {
    "invalid": 400,
    "unauthorized": 401,
    "cross_site": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "project_ended": 409,
    "project_active": 409,
    "key_reused": 409,
    "unreadable": 409,
    "too_large": 413,
    "internal": 500,
    "storage": 503,
    "github_unavailable": 503,
}
_MOST_FIELDS = 10


class Refused(Exception):
    def __init__(
        self, code: str, error: str, fields: Sequence[FieldProblem] = (), headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(error)
        self.body = ApiError(code=code, error=redact_text(error), fields=list(fields))
        self.headers = headers

    def response(self) -> web.Response:
        return web.json_response(body=self.body.to_line(), status=STATUSES[self.body.code], headers=self.headers)


def invalid(*problems: tuple[str, str]) -> Refused:
    """Make a refusal from pairs of a field's name and what is wrong with it."""
    fields = [
        FieldProblem(field=one_line(name, 80), problem=one_line(why, 300)) for name, why in problems[:_MOST_FIELDS]
    ]
    return Refused("invalid", " ".join(f"{each.field}: {each.problem.removesuffix('.')}." for each in fields), fields)


def not_found(what: str) -> Refused:
    return Refused("not_found", f"There is no {one_line(redact_text(what), 200)}.")


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        return _no_route(request, error).response()
    except web.HTTPException:
        raise
    except Exception as error:  # noqa: BLE001 - whatever it is, the caller gets an answer that says so
        return _refusal_for(error).response()


def _no_route(request: web.Request, error: web.HTTPException) -> Refused:
    if allowed := error.headers.get("Allow"):
        return Refused("method_not_allowed", f"This address takes only {allowed}.", headers={"Allow": allowed})
    return not_found(f"route {request.path}. /api/devloop/openapi.json lists them")


def _refusal_for(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case ProjectActive():
            return Refused("project_active", str(error))
        case NoSuchProject():  # it was deleted while the request was being served
            return not_found(f"project {error.project_id}")
        case Unavailable():
            return Refused("github_unavailable", f"GitHub can't be asked just now: {error}")
        case Unreadable():
            return Refused("unreadable", str(error))
        case ConnectionError():
            return invalid(("body", "The connection ended before all of it had come"))
        case OSError():
            log.error("request.failed", cause=str(error))
            return Refused("storage", f"The data folder could not be read or written: {error.strerror}.")
    log.exception("request.failed")
    return Refused("internal", "An unexpected error in DevLoop. The operator's log has the traceback.")
