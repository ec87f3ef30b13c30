"""Periods, each known by its first day in ISO form."""

import datetime
from collections.abc import Iterable

from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql.roles import Period, parse_day

_MOST_FILLED = 1000


def following(day: datetime.date, period: Period) -> datetime.date:
    if day.year == datetime.MAXYEAR:
        return datetime.date.max
    if period in ("day", "week"):
        return day + datetime.timedelta(days=1 if period == "day" else 7)
    year, month = divmod(day.year * 12 + day.month - 1 + {"month": 1, "quarter": 3, "year": 12}[period], 12)
    return datetime.date(year, month + 1, 1)


def without_gaps(present: Iterable[str], period: Period) -> list[str]:
    """Add the periods that have no rows, unless a stray date would make them thousands."""
    periods = sorted(present)
    filled = periods[:1]
    while filled and filled[-1] < periods[-1]:
        if len(filled) > _MOST_FILLED:
            return periods
        filled.append(following(datetime.date.fromisoformat(filled[-1]), period).isoformat())
    return sorted({*filled, *periods})


def within(reference: str | datetime.date, present: list[str], period: Period) -> list[str]:
    """Return the periods that overlap `2025`, `2025-03`, `2025-03-17` or a span such as `2025-01..2025-06`."""
    first, _, last = str(reference).partition("..")
    last = last or first
    start, final = parse_day(first, "--reference"), parse_day(last, "--reference")
    assert start and final
    end = following(final, "year" if len(last) == 4 else "month" if len(last) == 7 else "day")
    days = [datetime.date.fromisoformat(each) for each in present]
    chosen = [day.isoformat() for day in days if day < end and following(day, period) > start]
    if not chosen:
        raise SqlscoreError(f"No rows fall in the reference {reference}. The periods are {listing(present) or 'none'}.")
    return chosen
