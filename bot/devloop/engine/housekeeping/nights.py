"""Says when the clean-up is due."""

from datetime import date, datetime, timedelta, tzinfo

from pydantic import AwareDatetime

from devloop.records.base import Record

HOUR = 4


class LastRun(Record):
    """The last clean-up that ended, as stored in `housekeeping.json`."""

    night: date
    ended_at: AwareDatetime
    failed: list[str]


def latest_night(now: datetime, zone: tzinfo) -> date:
    """Returns the local date of the last 04:00. A date comes once, whatever daylight saving does to that hour."""
    local = now.astimezone(zone)
    return local.date() - timedelta(days=local.hour < HOUR)
