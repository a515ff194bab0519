"""A real engine on a clock that the test moves, with roles that need no model."""

import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from devloop.engine.housekeeping.housekeeper import Housekeeper


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC)  # files are stamped by the real one

    def __call__(self):
        return self.now

    def advance(self, **time):
        self.now += timedelta(**time)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def cache_dir(tmp_path, monkeypatch):
    """A clean-up weeks ahead must not find other tests' packages and scratch folders."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    return tmp_path / "cache"


@pytest.fixture
def plugins(stand_ins, no_clone):
    return [stand_ins]


@pytest.fixture
def services(services, clock):
    return replace(services, clock=clock)


@pytest.fixture
def days_later(engine, clock):
    async def clean_up(days, **options):
        clock.advance(days=days)
        await Housekeeper(engine, UTC, **options).clean_up()

    return clean_up
