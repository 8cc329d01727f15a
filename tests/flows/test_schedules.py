import asyncio
from datetime import UTC, datetime

import pytest
from prefect.server.schemas import schedules

from prefect_digest.flows.schedules import schedules_of
from prefect_digest.jobs.loading import load_job


def slots(schedule, start, count=3):
    """The times at which Prefect's own scheduler would run the job, on the wall clock in Berlin."""
    job = load_job(name="job", topic="x", timezone="Europe/Berlin", schedule=schedule)
    (ours,) = schedules_of(job)
    theirs = getattr(schedules, type(ours).__name__)(**ours.model_dump())
    dates = asyncio.run(theirs.get_dates(n=count, start=datetime.fromisoformat(start).replace(tzinfo=UTC)))
    return [datetime.fromtimestamp(date.timestamp(), job.zone).strftime("%d %H:%M") for date in dates]


@pytest.mark.parametrize(
    ("schedule", "start", "expected"),
    [
        ({"cron": "30 8 * * *"}, "2027-03-27", ["27 08:30", "28 08:30", "29 08:30"]),
        ({"cron": "30 8 * * *"}, "2027-10-30", ["30 08:30", "31 08:30", "01 08:30"]),
        ({"every": "1d"}, "2027-03-27", ["28 00:00", "29 00:00", "30 00:00"]),
        ({"every": "2h"}, "2027-01-05T08:10", ["05 10:00", "05 12:00", "05 14:00"]),
        ({"at": "2027-07-01T09:00"}, "2027-01-05", ["01 09:00"]),
        ({"at": "2027/7/1 9:00+08:00"}, "2027-01-05", ["01 03:00"]),
    ],
)
def test_slots_keep_to_the_jobs_zone_through_daylight_saving(schedule, start, expected):
    assert slots(schedule, start) == expected


@pytest.mark.parametrize(
    ("start", "days"), [("2027-03-27", ["27", "28", "29"]), ("2027-10-30", ["30", "31", "01"])]
)
def test_a_time_that_the_clocks_skip_or_repeat_runs_once_that_day(start, days):
    assert [slot[:2] for slot in slots({"cron": "30 2 * * *"}, start)] == days
