"""Calendar periods, each known by its first day: their arithmetic and their names."""

import datetime
from collections.abc import Collection, Iterable
from typing import Literal, get_args

Period = Literal["day", "week", "month", "quarter", "year"]
PERIODS: tuple[str, ...] = get_args(Period)
_MONTHS: dict[Period, int] = {"year": 12, "quarter": 3, "month": 1}
_ENOUGH_PERIODS = 3
_MOST_FILLED = 1000


def start_of(day: datetime.date, period: Period) -> datetime.date:
    """A week starts on Monday."""
    if period not in _MONTHS:
        return day - datetime.timedelta(days=day.weekday() if period == "week" else 0)
    return datetime.date(day.year, day.month - (day.month - 1) % _MONTHS[period], 1)


def next_start(start: datetime.date, period: Period) -> datetime.date:
    """The calendar's last day stands in for any later one."""
    if period not in _MONTHS:
        return start + min(datetime.timedelta(days=7 if period == "week" else 1), datetime.date.max - start)
    year, month = divmod(start.year * 12 + start.month - 1 + _MONTHS[period], 12)
    return datetime.date(year, month + 1, 1) if year <= datetime.MAXYEAR else datetime.date.max


def name_of(start: datetime.date | str, period: Period) -> str:
    """Return `2025`, `2025-Q1`, `2025-03`, or for a week or a day its ISO date."""
    text = str(start)
    if period == "quarter":
        return f"{text[:4]}-Q{(int(text[5:7]) + 2) // 3}"
    return text[: {"year": 4, "month": 7}.get(period, 10)]


def named(name: str) -> tuple[datetime.date, Period]:
    """Return the first day and the length of the period that `name_of` calls so, or raise ValueError."""
    year, is_quarter, quarter = name.upper().partition("-Q")
    if is_quarter:
        return datetime.date(int(year), 3 * int(quarter) - 2, 1), "quarter"
    period: Period = "year" if len(name) == 4 else "month" if len(name) == 7 else "day"
    return datetime.date.fromisoformat(f"{name}-01-01"[:10]), period


def without_gaps(present: Iterable[str], period: Period) -> list[str]:
    """Add the ISO starts that are absent, unless a stray date would make them thousands."""
    periods = sorted(present)
    filled = periods[:1]
    while filled and filled[-1] < periods[-1]:
        if len(filled) > _MOST_FILLED:
            return periods
        filled.append(next_start(datetime.date.fromisoformat(filled[-1]), period).isoformat())
    return sorted({*filled, *periods})


def fitting_period(months: Collection[datetime.date]) -> Period:
    """Return the longest period of which there are several, since short ones are mostly noise."""
    enough = (period for period in _MONTHS if len({start_of(month, period) for month in months}) >= _ENOUGH_PERIODS)
    return next(enough, "month")
