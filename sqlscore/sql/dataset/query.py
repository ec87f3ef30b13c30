"""The dataset as one query. It has no CTE, so that a filter on the key reaches every table's index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs
from sqlglot import exp

from sqlscore.config.dataset import Dataset, Lookup
from sqlscore.errors import SqlscoreError, listing
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, case, column, op
from sqlscore.sql.core.relation import NUMBERS, Column, Relation, name_key
from sqlscore.sql.dataset.history import compile_history
from sqlscore.sql.dataset.joining import KEY, Join, in_order, named, within
from sqlscore.sql.dataset.outcome import compile_outcome
from sqlscore.sql.monitoring.keys import plain_name


@dataclass
class DatasetQuery:
    dataset: Dataset
    """With the types of its inputs and the columns of its look-ups filled in."""
    rows: Relation
    joins: dict[str, Join]
    columns: list[Column] = field(default_factory=list)
    panel_faults: dict[str, Node] = field(default_factory=dict)
    _tables: dict[str, tuple[Node, Node]] = field(default_factory=dict)

    @classmethod
    def of(cls, dataset: Dataset, rows: Relation, tables: Mapping[str, Relation]) -> "DatasetQuery":
        """`tables` holds each of `dataset.joined` under the same heading."""
        joins = {title: Join.of(rows, dataset.rows, tables[title], each) for title, each in dataset.joined.items()}
        query = cls(dataset, rows, joins, [replace(each, sql=within("rows", each.sql)) for each in rows.columns])
        query._add_lookups()
        query._add_features()
        query._add_outcome()
        return query

    def select(self, guarded: bool = False, ordered: bool = False, faults: bool = False) -> exp.Select:
        """Return the query.

        Args:
            guarded: Stop at a repeated or missing key, for SQL that will run when no check precedes it.
            ordered: Keep the order of a file's rows.
            faults: Add a column `sqlscore_NAME` for each of `panel_faults`.
        """
        values = {each.name: each.sql for each in self.columns}
        values |= {f"sqlscore_{name}": test for name, test in self.panel_faults.items() if faults}
        query = self._joined(in_order(values, self.rows.table, ordered), list(self._tables))
        if not self.rows.columns:
            query.set("expressions", [exp.Column(this=exp.Star(), table=nodes.name("rows")), *query.expressions])
        if guarded:
            self._guard(query)
        return query

    @property
    def _key(self) -> Node:
        return within("rows", self.rows.column(self.dataset.rows.key).sql)

    def _joined(self, query: exp.Select, aliases: Sequence[str]) -> exp.Select:
        for alias in aliases:
            nodes.joined(query, *self._tables[alias], "LEFT")
        return query

    def _guard(self, query: exp.Select) -> None:
        counts = nodes.select(
            {KEY: self._key, "copies": nodes.count()}, named(self.rows.table, "rows"), group=[self._key]
        )
        self._joined(counts, [alias for alias in self._tables if alias.startswith("lookup")])
        nodes.joined(query, nodes.subquery(counts, "keys"), op(self._key, "=", column(KEY, "keys")), "LEFT")
        fault = f"The key {plain_name(self.dataset.rows.key)} of the dataset is missing or repeated"
        fault += ", or a look-up has two rows for one key" * bool(self.dataset.lookup)
        is_faulty = op(nodes.coalesce(column("copies", "keys"), 0), "<>", 1)
        query.set("where", exp.Where(this=op(self.rows.dialect.guarded(nodes.node(0), is_faulty, fault), "=", 0)))

    def _add(self, columns: Sequence[Column], title: str, advice: str) -> None:
        taken = {name_key(each.name) for each in self.columns}
        if clashes := [repr(each.name) for each in columns if name_key(each.name) in taken]:
            raise SqlscoreError(f"[{title}] adds {listing(clashes)}, which the dataset has already. {advice}")
        most = self.rows.dialect.name_bytes
        if long := [each.name for each in columns if len(each.name.encode()) > most]:
            raise SqlscoreError(f"The name {long[0]} is longer than the engine's {most} bytes.")
        self.columns += columns

    def _by_key(self, query: exp.Select, alias: str) -> None:
        self._tables[alias] = nodes.subquery(query, alias), op(self._key, "=", column(KEY, alias))

    def _add_lookups(self) -> None:
        lookups = {}
        for number, (name, lookup) in enumerate(self.dataset.lookup.items(), 1):
            join, alias = self.joins[f"lookup.{name}"], f"lookup_{number}"
            self._tables[alias] = join.looked_up(alias)
            columns = [replace(each, sql=within(alias, each.sql)) for each in _looked_up(name, lookup, join.table)]
            self._add(columns, f"lookup.{name}", "Choose among its columns with `columns`.")
            lookups[name] = structs.replace(lookup, columns=tuple(each.name for each in columns))
        self.dataset = structs.replace(self.dataset, lookup=lookups)

    def _add_features(self) -> None:
        values: dict[str, Column] = {}
        histories = dict(self.dataset.history)
        for number, (name, history) in enumerate(self.dataset.history.items(), 1):
            if any(each.of != "ratio" for each in history.features.values()):
                features = compile_history(history, self.joins[f"history.{name}"], f"history_{number}")
                self._by_key(features.query, f"history_{number}")
                histories[name] = structs.replace(history, types=features.types)
                values |= {each.name: each for each in features.columns}
        # Without a date, a row has no known past, which is not the same as an empty one.
        is_dated = nodes.not_null(within("rows", self.rows.date(self.dataset.rows.date).sql))
        for title, history in histories.items():
            columns = []
            for name, feature in history.features.items():
                value = self._ratio(name, [values[part] for part in feature.parts]) if feature.parts else values[name]
                sql = case([(is_dated, value.sql)]) if feature.of in ("count", "distinct", "sum") else value.sql
                columns.append(replace(value, name=self.rows.spelled(name), sql=sql))
            self._add(columns, f"history.{title}.features", "Rename the feature.")
        self.dataset = structs.replace(self.dataset, history=histories)

    def _ratio(self, name: str, parts: Sequence[Column]) -> Column:
        if other := [each.name for each in parts if each.storage not in NUMBERS]:
            raise SqlscoreError(f"The ratio {name!r} needs numbers, and {other[0]!r} holds none.")
        ratio = op(parts[0].double, "/", nodes.nullif(parts[1].double, 0))
        return Column(name, ratio, "double", "DOUBLE")

    def _add_outcome(self) -> None:
        if outcome := self.dataset.outcome:
            found = compile_outcome(outcome, self.joins["outcome"], "outcomes")
            self._by_key(found.query, "outcomes")
            columns = [replace(each, name=self.rows.spelled(each.name)) for each in found.columns]
            self._add(columns, "outcome", "Rename the column in its table.")
            self.panel_faults = found.faults
            self.dataset = structs.replace(self.dataset, outcome=structs.replace(outcome, types=found.types))


def _looked_up(name: str, lookup: Lookup, table: Relation) -> list[Column]:
    if lookup.columns is not None:
        return table.chosen(lookup.columns)
    if not table.columns:
        raise SqlscoreError(
            f"The columns of {table.description} are not known here. List them in lookup.{name}.columns."
        )
    keys = {each.name for each in table.chosen(list(lookup.pairs.values()))}
    return table.chosen([each.name for each in table.columns if each.name not in keys])
