"""The options that name a row's outcome, weight and date. A card supplies those that are left out."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from sqlscore.card.model import Card
from sqlscore.card.roles import Conditions, Target
from sqlscore.errors import SqlscoreError, listing, warn
from sqlscore.sql.core.relation import Relation
from sqlscore.stats.periods import PERIODS, Period
from sqlscore.values import Value, match_key, parse_window, printed, typed_value


@dataclass(frozen=True)
class SourceRoles:
    """Which columns hold each row's outcome, weight and date."""

    outcome: Target | Conditions | None = None
    weight: str | None = None
    frequency_weights: bool = False
    date: str | None = None
    period: Period = "month"
    window: str | None = None
    as_of: datetime.date | None = None
    """The day on which the outcomes were read. Without it, a query finds the source's latest date."""
    outcomes: Relation | None = None
    """A second relation that holds the outcome, joined on `key`."""
    key: str | None = None
    indeterminate: tuple[Value, ...] = ()
    """Values that leave a row without an outcome, whatever the card's conditions say."""

    def __post_init__(self) -> None:
        if self.period not in PERIODS:
            raise SqlscoreError(f"--period is one of {listing(PERIODS)}, not {self.period!r}.")
        if self.window and parse_window(self.window) and self.outcome and not self.date:
            raise SqlscoreError("The outcome window needs --date, the column from which a row's age is counted.")
        if self.outcomes and not self.key:
            raise SqlscoreError("--outcomes needs --key, the column that it shares with the source.")


class RoleOptions(TypedDict, total=False):
    """An empty string switches off what the card remembers."""

    date: str | None
    period: Period | None
    weight: str | None
    frequency_weights: bool | None
    outcome_window: str | int | None
    as_of: str | datetime.date | None
    key: str | None
    bad: Value | Sequence[Value] | None
    good: Value | Sequence[Value] | None
    indeterminate: Value | Sequence[Value] | None


def stated_values(options: RoleOptions) -> list[tuple[Value, ...]]:
    """Return the values that the user calls bad, good and indeterminate."""
    stated = (options.get("bad"), options.get("good"), options.get("indeterminate"))
    return [(each,) if isinstance(each, Value) else tuple(each or ()) for each in stated]


def restated(target: Target, bad: Sequence[Value], good: Sequence[Value], indeterminate: Sequence[Value]) -> Target:
    """`bad` and `good` replace the target's own lists. A value that so loses its meaning becomes unknown."""
    meanings: dict[Value, tuple[Value, str]] = {}
    for option, values in (("--bad", bad), ("--good", good), ("--indeterminate", indeterminate)):
        for value in values:
            if (typed := typed_value(value, target.type)) is None:
                raise SqlscoreError(f"{option} {printed(value)!r} is no {target.type}, as {target.column!r} holds.")
            if meanings.setdefault(match_key(typed), (typed, option))[1] != option:
                raise SqlscoreError(f"--bad, --good and --indeterminate must differ, but two name {printed(value)!r}.")

    def named(option: str) -> tuple[Value, ...]:
        return tuple(value for value, meaning in meanings.values() if meaning == option)

    def rest(values: Sequence[Value]) -> tuple[Value, ...]:
        return tuple(value for value in values if match_key(value) not in meanings)

    bads = named("--bad") or rest(target.bad)
    # Of two values, naming the good one as bad swaps them.
    goods = named("--good") or rest(target.good) or (rest(target.bad) if bad and len(target.bad) == 1 else ())
    if not bads or not goods:
        raise SqlscoreError(f"That leaves {target.column!r} no bad or no good value. Give both --bad and --good.")
    return Target(target.column, target.type, bads, goods, rest(target.indeterminate) + named("--indeterminate"))


def source_roles(
    card: Card | None,
    relation: Relation,
    options: RoleOptions,
    outcomes: Relation | None = None,
    outcome: Target | Conditions | None = None,
) -> SourceRoles:
    """A column that only the card names may be absent: new applications have no outcome and no sampling weight."""

    def column(stated: str | None, remembered: str | None, absence: str) -> str | None:
        if stated is not None:
            return relation.column(stated).name if stated else None
        if remembered and not relation.has(remembered):
            message = f"{relation.description} has no column {remembered!r}, so {absence}."
            warn(message)
            return None
        return remembered

    bad, good, indeterminate = stated_values(options)
    if outcome is None and card and card.roles.target:
        outcome = restated(card.roles.target, bad, good, indeterminate)
    elif not isinstance(outcome, Target) and (bad or good):
        raise SqlscoreError("--bad and --good name values of a target column, and there is none. Give --target.")
    outcome = outcome or (card.roles.outcome if card else None)
    if isinstance(outcome, Conditions) and indeterminate:
        types = (outcome.bad.inputs | outcome.good.inputs).values()
        if "text" not in types:
            raise SqlscoreError("--indeterminate names text, and the card's conditions read none. Use --where.")
    if outcome and not outcomes and not any(map(relation.has, outcome.columns)):
        outcome = None
    if outcomes and not outcome:
        raise SqlscoreError("--outcomes needs a target: name its column with --target.")
    window = options.get("outcome_window")
    window = card.roles.outcome_window if window is None and card else window
    frequencies = options.get("frequency_weights")
    return SourceRoles(
        outcome=outcome,
        weight=column(options.get("weight"), card.roles.weight if card else None, "each row counts once"),
        frequency_weights=bool(card and card.roles.frequency_weights if frequencies is None else frequencies),
        date=column(options.get("date"), card.roles.date if card else None, "its rows are not split by period"),
        period=options.get("period") or "month",
        window=str(window) if window else None,
        as_of=parse_day(options.get("as_of"), "--as-of"),
        outcomes=outcomes,
        key=card.roles.key if card and options.get("key") is None else options.get("key") or None,
        indeterminate=indeterminate,
    )


def parse_day(day: str | datetime.date | None, option: str) -> datetime.date | None:
    """Read an ISO date. A month or a year stands for its first day."""
    if day is None:
        return None
    try:
        return datetime.date.fromisoformat(f"{day}-01-01"[:10])
    except ValueError:
        raise SqlscoreError(f"{option} takes a date such as 2025-06-30, not {day!r}.") from None
