"""What is made of the Temporal settings, with no server."""

import sys

import pytest

from devloop.api import UsageError
from devloop.cli.settings import Settings
from devloop.cli.worker import remote_jobs
from devloop.workers.server import parse_address
from tests.support import shell


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("127.0.0.1:7000", ("127.0.0.1:7000", False)),
        (" Temporal.Example.com \n", ("temporal.example.com:7233", False)),
        ("localhost:7233", ("localhost:7233", False)),
        ("http://temporal:7233/", ("temporal:7233", False)),
        ("grpc://temporal", ("temporal:7233", False)),
        ("HTTPS://temporal:443", ("temporal:443", True)),
        ("[::1]:7233", ("[::1]:7233", False)),
    ],
)
def test_an_address_may_be_typed_in_the_usual_ways(typed, meant):
    assert parse_address(typed) == meant


@pytest.mark.parametrize(
    "typed",
    ["7233", ":7233", "host:port", "host:0", "host:99999", "::1", "a b", "ftp://host", "host/ui", "ann:hunter2@host"],
)
def test_anything_else_names_the_setting_and_is_not_repeated(typed):
    with pytest.raises(UsageError, match="DEVLOOP_TEMPORAL_ADDRESS must be a host and a port") as mistake:
        parse_address(typed)

    assert "hunter2" not in str(mistake.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)

    with pytest.raises(UsageError, match="without the `temporal` extra"):
        remote_jobs(Settings(temporal_address="127.0.0.1:1"))


async def test_a_worker_with_no_address_says_what_to_set(tmp_path):
    worker = await shell.run(shell.DEVLOOP, "worker", cwd=tmp_path)

    assert (worker.code, worker.err.count("\n")) == (2, 1)
    assert "Set DEVLOOP_TEMPORAL_ADDRESS" in worker.err


_START = """
import asyncio, sys
import devloop.cli.main, devloop.cli.demo, devloop.cli.doctor.command, devloop.cli.local, devloop.cli.serve
from devloop.cli.settings import load_settings
from devloop.cli.wiring import services_for, running_engine

async def main():
    settings = load_settings()
    parts = services_for(settings, model_needed=False)
    if not settings.temporal_address:
        async with running_engine(settings.data_dir, parts):
            pass

asyncio.run(main())
print(any(name.startswith("temporalio") for name in sys.modules))
"""


@pytest.mark.extended
@pytest.mark.parametrize(("address", "imported"), [("", "False"), ("127.0.0.1:1", "True")])
async def test_temporal_is_imported_only_with_an_address(tmp_path, address, imported):
    folders = {"DEVLOOP_DATA_DIR": tmp_path / "data", "DEVLOOP_CACHE_DIR": tmp_path / "cache"}

    ran = await shell.run(sys.executable, "-c", _START, cwd=tmp_path, DEVLOOP_TEMPORAL_ADDRESS=address, **folders)

    assert ran.out.strip() == imported, ran.err
