"""Periods, each known by its first day in ISO form."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql.monitoring.roles import Period, parse_day

_MOST_FILLED = 1000
_MOST_DILUTED = 3
"""A neighbour with more than this many times their rows would hide what small periods show."""


class Pool(NamedTuple):
    judged: list[str | None]
    counted: list[str | None]
    """Those, and any neighbours that make up the numbers."""


def pools(sizes: Mapping[str | None, Sequence[float]], least: float) -> list[Pool]:
    """Pool neighbouring periods until each of their sizes sums to `least`. One that has enough stands alone.

    A period in no pool cannot be judged.
    """
    dated: list[str | None] = [period for period, size in sizes.items() if period is not None and any(size)]
    totals = np.cumsum([np.zeros(len(sizes[dated[0]]) if dated else 0), *(sizes[each] for each in dated)], axis=0)

    def size(start: int, end: int) -> float:
        return float(np.sum(totals[end] - totals[start]))

    def is_enough(start: int, end: int) -> bool:
        return bool(np.min(totals[end] - totals[start]) >= max(least - 1e-6, 1e-9))

    found, start = [], 0
    for end in range(1, len(dated) + 1):
        if not is_enough(start, end) and end < len(dated) and not is_enough(end, end + 1):
            continue
        first, last, most = start, end, _MOST_DILUTED * size(start, end)
        while (
            not is_enough(first, last) and first and (size(first - 1, first) <= most or not is_enough(first - 1, first))
        ):
            first -= 1
        if not is_enough(first, last) and last < len(dated) and size(last, last + 1) <= most:
            last += 1
        found += [Pool(dated[start:end], dated[first:last])] * is_enough(first, last)
        start = end
    return found + [Pool([None], [None])] * bool(None in sizes and min(sizes[None]) >= max(least, 1e-9))


def span(periods: Sequence[str | None]) -> str:
    return " to ".join(dict.fromkeys(each or "the rows with no date" for each in (periods[0], periods[-1])))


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
