"""Runs a PM's call through each provider's SDK, and prints what happened as JSON. `test_sdks.py` starts it, cut off
from every network, and with no environment. All else that an SDK knows comes from the `.env` that is written here.
"""

import asyncio
import json
import os
import socket
import ssl
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from unittest import mock

import structlog
import trustme
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devloop.agents.builtin.agent import BuiltinBackend
from devloop.cli.models import choose_models
from devloop.cli.settings import load_settings
from devloop.cli.wiring import assemble
from devloop.engine.engine import Engine, closing_sessions
from devloop.engine.services import Options
from devloop.store.data_dir import DataDir
from devloop.store.transcripts import call_ids, transcript_of
from devloop.testing.driver import Driver
from tests.agents.models.sdk_stand_in import FETCHED_TOKEN, StandIn

TURNS = ["fail", "break", '{"wrong": 1}', '{"question": "In which language?"}']


def _account(url):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    names = {"type": "service_account", "project_id": "shop", "client_email": "devloop@shop.invalid"}
    return names | {"private_key": pem.decode(), "token_uri": f"{url}/token"}


def _tls():
    """boto3 sends a bearer token only over TLS."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(Path.home() / "ca.pem")
    return context


async def _no_wait(_):
    pass


async def _try(name, variables, urls, stand_in):
    secret = f"dummy-secret-of-{name}"
    os.chdir(home := Path.home())
    lines = (f"{variable}={value.format(**urls, secret=secret, home=home)}\n" for variable, value in variables.items())
    Path(".env").write_text("".join(lines) + "DEVLOOP_THINKING_PM=low\n")
    models = choose_models(load_settings())
    engine = Engine(DataDir(home / name), assemble(BuiltinBackend(models, sleep=_no_wait), home / "cache", Options()))
    async with closing_sessions(engine), engine.running():
        stand_in.turns, stand_in.seen = list(TURNS), []
        project = await Driver.build(engine, f"Greet people. Someone pasted {_pasted(name, secret)}.")
        seen, stand_in.turns, stand_in.seen = stand_in.seen, ["refuse"], []
        refused = await Driver.build(engine)
    stored = b"".join(path.read_bytes() for path in engine.data_path.rglob("*") if path.is_file()).decode("latin-1")
    return {
        "secret": FETCHED_TOKEN if name == "vertex" else secret,
        "outcome": project.outcome,
        "told": project.told,
        "usage": project.state.project.total_usage.model_dump(),
        "calls": [transcript_of(project.folder, each).model_dump(mode="json") for each in call_ids(project.folder)],
        "seen": [asdict(each) for each in seen],
        "refused": [refused.outcome, refused.told, refused.state.project.token_used],
        "leaked": [each for each in (_pasted(name, secret), FETCHED_TOKEN) if each in stored],
    }


def _pasted(name, secret):
    return json.loads(Path("account.json").read_text())["private_key"].split("\n")[3] if name == "vertex" else secret


async def main(cases):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "an SDK must be able to reach nothing else"
    stand_in, results = StandIn(), {}
    runner = web.ServerRunner(web.Server(stand_in.serve))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=_tls()).start()
    plain, secure = (port for _, port in runner.addresses)
    urls = {"url": f"http://127.0.0.1:{plain}", "https_url": f"https://127.0.0.1:{secure}"}
    (Path.home() / "account.json").write_text(json.dumps(_account(urls["url"])))
    for name, variables in cases.items():
        with mock.patch.dict(os.environ), warnings.catch_warnings(record=True, action="always") as warned:
            results[name] = await _try(name, variables, urls, stand_in)
        results[name]["warnings"] = [str(each.message) for each in warned if issubclass(each.category, UserWarning)]
    await runner.cleanup()
    print(json.dumps(results))


if __name__ == "__main__":
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    structlog.configure(processors=[plain], logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    asyncio.run(main(json.load(sys.stdin)))
