"""Serves `POST /webhook`."""

import structlog
from aiohttp import web

from devloop.github.bot import GitHubBot
from devloop.github.inbound.webhook import MAX_PAYLOAD_BYTES, BadDelivery, BadSignature

log = structlog.get_logger()


def webhook_route(bot: GitHubBot | None) -> web.RouteDef:
    async def receive(request: web.Request) -> web.Response:
        if bot is None:
            return _error(404, "This DevLoop has no GitHub settings.")
        try:
            await bot.receive(request.headers, await request.clone(client_max_size=MAX_PAYLOAD_BYTES).read())
        except BadSignature as error:
            return _error(401, str(error))
        except (BadDelivery, web.RequestPayloadError) as error:
            return _error(400, str(error))
        except OSError as error:
            return _error(503, f"The delivery could not be stored: {error.strerror}. Redeliver it later.")
        return web.json_response({"status": "accepted"}, status=202)

    return web.post("/webhook", receive)


def _error(status: int, message: str) -> web.Response:
    log.warning("webhook.refused", status=status, cause=message)
    return web.json_response({"error": message}, status=status)
