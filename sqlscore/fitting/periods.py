"""Months, and the quarters and years that they make up."""

import datetime
from collections.abc import Collection

from sqlscore.config.settings import Period

MONTHS: dict[Period, int] = {"year": 12, "quarter": 3, "month": 1}
_ENOUGH_PERIODS = 3


def start_of(day: datetime.date, period: Period) -> datetime.date:
    return datetime.date(day.year, day.month - (day.month - 1) % MONTHS[period], 1)


def next_start(start: datetime.date, period: Period) -> datetime.date:
    years, month = divmod(start.month - 1 + MONTHS[period], 12)
    return (
        datetime.date(start.year + years, month + 1, 1) if start.year + years <= datetime.MAXYEAR else datetime.date.max
    )


def fitting_period(months: Collection[datetime.date]) -> Period:
    """Return the longest period of which there are several, since short ones are mostly noise."""
    enough = (period for period in MONTHS if len({start_of(month, period) for month in months}) >= _ENOUGH_PERIODS)
    return next(enough, "month")


def name_of(start: datetime.date, period: Period) -> str:
    return (
        f"{start.year}" + {"year": "", "quarter": f"-Q{(start.month + 2) // 3}", "month": f"-{start.month:02}"}[period]
    )
