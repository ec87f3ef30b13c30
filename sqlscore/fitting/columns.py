"""Which of a source's columns play a role, which are candidates, and which are ruled out by name or type."""

from dataclasses import dataclass

from sqlscore.card.model import Dropped
from sqlscore.card.settings import FeatureSettings, Settings
from sqlscore.engines.base import Source
from sqlscore.errors import SqlscoreError
from sqlscore.fitting.counting import Candidate
from sqlscore.fitting.screening import candidate_or_drop, drop_by_name, is_named_identifier
from sqlscore.sql.relation import TEXTS

ROLES = ("target", "weight", "date", "key")


@dataclass(frozen=True)
class Columns:
    source: Source
    roles: dict[str, str]
    candidates: list[Candidate]
    dropped: list[Dropped]


def sort_columns(source: Source, settings: Settings) -> Columns:
    roles = {role: source.column(name).name for role in ROLES if (name := getattr(settings, role)) is not None}
    own = {source.column(name).name: each for name, each in settings.feature.items()}
    named = {column.name for column in source.chosen(settings.features)}
    excluded = {column.name for name in settings.exclude for column in source.matches(name) or [source.column(name)]}
    for role, name in roles.items():
        if name in named:
            raise SqlscoreError(f"{name!r} is the {role}, and so cannot be among --features.")
    if both := sorted(named & excluded):
        raise SqlscoreError(f"{both[0]!r} is in both --features and --exclude.")

    dropped, considered = [], []
    for column in source.columns:
        if column.name in roles.values() or (named and column.name not in named):
            continue
        if column.name in excluded:
            dropped.append(Dropped(column.name, "excluded", "was excluded"))
        elif not named and (drop := drop_by_name(column)):
            dropped.append(drop)
        else:
            considered.append(source.column(column.name))  # refuses a repeated header

    types = {name: each.type for name, each in own.items()}
    texts = {c.name for c in considered if c.name not in named and is_named_identifier(c) and not types.get(c.name)}
    texts |= {name for name, type in types.items() if type == "categorical"}
    texts |= {roles[role] for role in ("date", "key") if role in roles}
    numbers = {name for name, type in types.items() if type == "numeric"}
    numbers |= {roles["weight"]} if "weight" in roles else set()
    typed = source.typed([*source.chosen(list(roles.values())), *considered], texts, numbers)

    candidates = []
    for column in typed.chosen([each.name for each in considered]):
        if column.name in numbers and column.storage in TEXTS:
            raise SqlscoreError(f"The column {column.name!r} holds text. Convert it to numbers first, in a view.")
        verdict = candidate_or_drop(column, own.get(column.name, FeatureSettings()), named)
        if isinstance(verdict, Dropped):
            dropped.append(verdict)
        else:
            candidates.append(verdict)
    return Columns(typed, roles, candidates, dropped)
