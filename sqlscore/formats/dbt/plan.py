"""What is to be written, checked once: the names, the upstream models and the columns of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from sqlscore.card.model import Card
from sqlscore.errors import SqlscoreError, listing, suggestion
from sqlscore.formats.dbt.jinja import hole
from sqlscore.sql.core.relation import Column, NamedTable, Relation
from sqlscore.sql.dialects import dialect_named
from sqlscore.sql.dialects.base import Dialect
from sqlscore.sql.monitoring.roles import RoleOptions, SourceRoles, source_roles
from sqlscore.sql.scoring.scores import OutputColumns, default_keep
from sqlscore.sql.statements import available_queries

Materialization = Literal["view", "table", "incremental", "log"]
MATERIALIZATIONS: tuple[str, ...] = get_args(Materialization)
HISTORIES = ("incremental", "log")
ADAPTERS = ("duckdb", "postgres", "snowflake")

_LONGEST_NAME = 39
"""dbt-postgres allows a model 51 characters, and `_performance` takes 12."""
_SPECIAL_FOLDERS = ("generic", "fixtures")
_WORD = r"\w(?:[\w $-]*[\w$])?"


class Upstream(NamedTable):
    """The relation that a Jinja expression gives."""

    def __init__(self, dialect: Dialect, code: str, exact_names: bool) -> None:
        super().__init__(dialect, "upstream", exact_names)
        self.table = hole(code)

    def matches(self, wanted: str) -> list[Column]:
        if not wanted or "\0" in wanted:
            raise SqlscoreError(f"{wanted!r} cannot be the name of a column.")
        return super().matches(wanted)


@dataclass(frozen=True)
class Plan:
    card: Card
    name: str
    upstream: str
    """A call of `ref` or `source`."""
    outcomes: str | None
    """Another such call, or empty if there are no outcomes anywhere."""
    materialize: Materialization
    dialects: Sequence[Dialect]
    keep: Sequence[str] | None
    added: OutputColumns
    exact_names: bool
    options: RoleOptions
    max_psi: float
    max_unseen: float
    dataset: str | None = None
    """The dataset file from which the upstream model is written."""

    def __post_init__(self) -> None:
        name = self.name
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) or len(name) > _LONGEST_NAME:
            raise SqlscoreError(
                f"--name takes a letter and then letters, digits or _, {_LONGEST_NAME} at most, not {name!r}."
            )
        if name.lower() in _SPECIAL_FOLDERS:
            raise SqlscoreError(f"dbt gives a folder named {name!r} a meaning of its own. Choose another --name.")
        if self.materialize not in MATERIALIZATIONS:
            raise SqlscoreError(
                f"--materialize is one of {listing(MATERIALIZATIONS)}, not {self.materialize!r}."
                f"{suggestion(self.materialize, MATERIALIZATIONS)}"
            )
        for query in self.queries:
            if self.ref(query).lower() in (self.upstream.lower(), (self.outcomes or "").lower()):
                raise SqlscoreError(f"The model {self.model(query)} would read itself. Choose another --name.")
        if self.accumulates and not self.key:
            raise SqlscoreError(f"--materialize {self.materialize} needs --key, the column that identifies a row.")
        if "\0" in self.added.prefix or '"' in self.added.prefix:
            raise SqlscoreError(f"dbt cannot test columns whose names begin with {self.added.prefix!r}.")
        if not (0 <= self.max_psi <= 100 and 0 <= self.max_unseen <= 1):
            raise SqlscoreError("--max-psi takes a number from 0 to 100, and --max-unseen a share from 0 to 1.")

    @property
    def queries(self) -> tuple[str, ...]:
        return available_queries(self.card)

    @property
    def accumulates(self) -> bool:
        """Whether the scores of earlier runs, and so perhaps of earlier cards, stay in the table."""
        return self.materialize in HISTORIES

    @property
    def key(self) -> str | None:
        stated = self.options.get("key")
        return self.card.roles.key if stated is None else stated or None

    def model(self, query: str) -> str:
        return f"{self.name}_{query}"

    def ref(self, query: str) -> str:
        return ref_call(self.model(query))

    def relation(self, dialect: Dialect, code: str = "upstream") -> Relation:
        return Upstream(dialect, code, self.exact_names).in_zone(self.card.scorecard.time_zone)

    def quoted(self, column: str, dialect: Dialect) -> str:
        return dialect.render(self.relation(dialect).column(column).sql)

    def roles(self, dialect: Dialect) -> SourceRoles:
        outcomes = self.relation(dialect, "outcomes") if self.outcomes else None
        roles = source_roles(self.card, self.relation(dialect), self.options, outcomes)
        return replace(roles, outcome=None if self.outcomes == "" else roles.outcome)

    def kept(self, dialect: Dialect) -> list[Column]:
        relation, roles = self.relation(dialect), self.roles(dialect)
        names = default_keep(self.card, relation, roles.key, roles.date) if self.keep is None else self.keep
        names = [roles.key, *names] if roles.key and self.accumulates else names
        # DuckDB takes two spellings of a name for one column.
        first = {name.lower(): name for name in reversed([*self.card.inputs, *names])}
        return relation.chosen(names if self.exact_names else [first[name.lower()] for name in names])


def adapter_dialects(adapters: Sequence[str]) -> list[Dialect]:
    names = [adapters] if isinstance(adapters, str) else adapters
    if not names or not set(names) <= set(ADAPTERS):
        raise SqlscoreError(f"--adapters takes any of {listing(ADAPTERS)}, not {listing(names)!r}.")
    return [dialect_named(name) for name in ADAPTERS if name in names]


def ref_call(model: str) -> str:
    if not re.fullmatch(_WORD, model):
        raise SqlscoreError(
            f"{model!r} is not the name of a dbt model. Give the bare name, such as stg_applications; "
            "a source's table goes with --source."
        )
    return f"ref('{model}')"


def source_call(table: str) -> str:
    if not (parts := re.fullmatch(rf"({_WORD})\.({_WORD})", table)):
        raise SqlscoreError(f"{table!r} is not the table of a dbt source. Write SOURCE.TABLE, such as bank.loans.")
    return f"source('{parts[1]}', '{parts[2]}')"
