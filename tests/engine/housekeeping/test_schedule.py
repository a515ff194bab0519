"""When the jobs run."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from devloop.cli.settings import load_settings
from devloop.cli.wiring import running_engine
from devloop.engine.housekeeping.housekeeper import Housekeeper
from devloop.engine.services import Options
from devloop.records.errors import UsageError
from devloop.store import files
from devloop.testing.driver import Driver
from tests.github.site import until

BERLIN = ZoneInfo("Europe/Berlin")
CHANGES = pytest.mark.parametrize(
    ("zone", "start", "hours"),
    [
        ("Europe/Berlin", "2026-03-27", [24, 23, 24]),
        ("Europe/Berlin", "2026-10-23", [24, 25, 24]),
        ("Europe/Helsinki", "2026-03-27", [24, 23, 24]),  # the clocks jump to 04:00
        ("Europe/Helsinki", "2026-10-23", [24, 25, 24]),  # and go back at 04:00
        ("Asia/Baku", "2015-10-23", [24, 24, 25]),  # 04:00 came twice
    ],
)


def noting(engine, zone, runs):
    async def note(now):
        runs.append(now)

    return Housekeeper(engine, zone, {"note": note})


@CHANGES
async def test_it_runs_at_four_once_a_night_across_daylight_saving(engine, clock, zone, start, hours):
    zone, runs = ZoneInfo(zone), []
    keeper = noting(engine, zone, runs)
    async with keeper.scheduled() as scheduler:
        trigger = scheduler.get_job("clean-up").trigger
    runs.clear()

    clock.now, alarm = datetime.fromisoformat(start).replace(tzinfo=zone), None
    while len(runs) < 4:
        alarm = trigger.get_next_fire_time(alarm, clock.now)
        clock.now = alarm.astimezone(UTC)
        await keeper.clean_up()
        clock.advance(minutes=30)
        await keeper.clean_up()  # as after a restart

    assert [f"{run.astimezone(zone):%H:%M}" for run in runs] == ["04:00"] * 4
    assert [(runs[night + 1] - runs[night]) / timedelta(hours=1) for night in range(3)] == hours


async def test_missed_nights_are_made_up_for_once_at_the_start(engine, clock):
    clock.now, runs = datetime(2026, 5, 1, 4, tzinfo=BERLIN), []
    await noting(engine, BERLIN, runs).clean_up()
    clock.advance(hours=23, minutes=59)
    await noting(engine, BERLIN, runs).clean_up()
    assert len(runs) == 1

    clock.advance(days=2, hours=5)
    async with noting(engine, BERLIN, runs).scheduled():
        await until(lambda: "2026-05-04" in (engine.data.path / "housekeeping.json").read_text().split('"')[3])
    await noting(engine, BERLIN, runs).clean_up()

    assert runs[1:] == [clock.now]


async def test_a_run_that_a_stop_cuts_short_is_made_again(engine):
    begun, runs = asyncio.Event(), []

    async def endless(_):
        begun.set()
        await asyncio.Event().wait()

    async with Housekeeper(engine, BERLIN, {"endless": endless}).scheduled():
        await begun.wait()
    await noting(engine, BERLIN, runs).clean_up()

    assert len(runs) == 1


async def test_a_resume_token_expires_after_a_day(tmp_path, services, stand_ins, clock):
    stand_ins.may_code.clear()
    async with running_engine(tmp_path / "data", services) as engine:
        project = await Driver.start(engine)
        await project.until(lambda: "coder@app-be" in project.state.agents)
    async with running_engine(tmp_path / "data", services) as engine:
        await engine.pick_up()
        await engine.at_rest()
        tokens = []
        for hours in (23, 1):
            clock.advance(hours=hours)
            await Housekeeper(engine, UTC).make_round()
            tokens.append(bool(project.state.agents["coder@app-be"].resume_token))

    assert (tokens, project.outcome) == ([True, False], "recovery")


async def test_a_project_leaves_memory_after_half_an_hour_and_still_answers(engine, clock, days_later):
    project, keeper = await Driver.build(engine), Housekeeper(engine, UTC)

    def is_in_memory():
        return engine.snapshot(project.id) is engine.snapshot(project.id)

    clock.advance(minutes=29)
    await keeper.make_round()
    assert is_in_memory()
    clock.advance(minutes=1)
    await keeper.make_round()
    assert not is_in_memory()
    await days_later(1)
    assert not is_in_memory()
    assert (await project.say("Wave too")).tags == ["shipped-v1-1", "shipped-v2-2"]


@pytest.mark.parametrize("options", [Options(max_active_projects=1)])
async def test_projects_at_work_or_in_the_queue_stay(engine, stand_ins, clock):
    stand_ins.may_code.clear()
    first = await Driver.start(engine)
    await first.until(lambda: first.calls("coder"))
    second = await Driver.build(engine)
    clock.advance(hours=1)

    assert (second.outcome, engine.release_idle(timedelta(minutes=30))) == ("queued", [])
    stand_ins.may_code.set()
    await engine.at_rest()
    assert first.outcome == second.outcome == "shipped"


async def test_a_stop_that_could_not_be_stored_stays(engine, clock, monkeypatch):
    def disk_full(*_, **__):
        raise OSError("No space left on device")

    project = await Driver.build(engine)
    monkeypatch.setattr(files, "replace", disk_full)
    await project.say("/sign-off")
    clock.advance(hours=1)

    assert engine.release_idle(timedelta(minutes=30)) == []


async def test_a_garbled_record_of_the_last_run_means_that_one_is_due(engine, days_later):
    (record := engine.data.path / "housekeeping.json").write_bytes(b"\xff")
    await days_later(0)
    assert json.loads(record.read_text())["failed"] == []


def test_the_time_zone_is_read_as_people_type_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_settings(timezone="america/new york").zone == ZoneInfo("America/New_York")
    with pytest.raises(UsageError, match=r"DEVLOOP_TIMEZONE.*Europe/Berlin"):
        load_settings(timezone="Europe/Berln")
