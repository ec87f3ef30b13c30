"""The options that name a row's outcome, weight and date. A card supplies those that are left out."""

import datetime
import warnings
from dataclasses import dataclass
from typing import Literal, TypedDict, get_args

from sqlscore.card.model import Card, Conditions, Target
from sqlscore.card.values import parse_window
from sqlscore.errors import SqlscoreError, SqlscoreWarning, listing
from sqlscore.sql.relation import Relation

Period = Literal["day", "week", "month", "quarter", "year"]
PERIODS: tuple[str, ...] = get_args(Period)


@dataclass(frozen=True)
class Watch:
    """Which columns hold each row's outcome, weight and date."""

    outcome: Target | Conditions | None = None
    weight: str | None = None
    frequency_weights: bool = False
    date: str | None = None
    period: Period = "month"
    window: str | None = None
    as_of: datetime.date | None = None
    outcomes: Relation | None = None
    """A second relation that holds the outcome, joined on `key`."""
    key: str | None = None

    def __post_init__(self) -> None:
        if self.period not in PERIODS:
            raise SqlscoreError(f"--period is one of {listing(PERIODS)}, not {self.period!r}.")
        if self.window and parse_window(self.window) and self.outcome and not self.date:
            raise SqlscoreError("The outcome window needs --date, the column from which a row's age is counted.")
        if self.outcomes and not self.key:
            raise SqlscoreError("--outcomes needs --key, the column that it shares with the source.")


class WatchOptions(TypedDict, total=False):
    """An empty string switches off what the card remembers."""

    date: str | None
    period: Period | None
    weight: str | None
    frequency_weights: bool | None
    outcome_window: str | int | None
    as_of: str | datetime.date | None
    key: str | None


def make_watch(
    card: Card | None,
    relation: Relation,
    options: WatchOptions,
    outcomes: Relation | None = None,
    outcome: Target | Conditions | None = None,
) -> Watch:
    """A column that only the card names may be absent: new applications have no outcome and no sampling weight."""

    def column(stated: str | None, remembered: str | None, absence: str) -> str | None:
        if stated is not None:
            return relation.column(stated).name if stated else None
        if remembered and not relation.has(remembered):
            message = f"{relation.description} has no column {remembered!r}, so {absence}."
            warnings.warn(message, SqlscoreWarning, stacklevel=4)
            return None
        return remembered

    outcome = outcome or (card.outcome if card else None)
    if outcome and not outcomes and not any(map(relation.has, outcome.columns)):
        outcome = None
    if outcomes and not outcome:
        raise SqlscoreError("--outcomes needs a target: name its column with --target.")
    window = options.get("outcome_window")
    window = card.outcome_window if window is None and card else window
    frequencies = options.get("frequency_weights")
    return Watch(
        outcome=outcome,
        weight=column(options.get("weight"), card.weight if card else None, "each row counts once"),
        frequency_weights=bool(card and card.frequency_weights if frequencies is None else frequencies),
        date=column(options.get("date"), card.date if card else None, "its rows are not split by period"),
        period=options.get("period") or "month",
        window=str(window) if window else None,
        as_of=parse_day(options.get("as_of"), "--as-of"),
        outcomes=outcomes,
        key=card.key if card and options.get("key") is None else options.get("key") or None,
    )


def parse_day(day: str | datetime.date | None, option: str) -> datetime.date | None:
    """Read an ISO date. A month or a year stands for its first day."""
    if day is None:
        return None
    try:
        return datetime.date.fromisoformat(f"{day}-01-01"[:10])
    except ValueError:
        raise SqlscoreError(f"{option} takes a date such as 2025-06-30, not {day!r}.") from None
