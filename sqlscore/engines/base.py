"""What the rest of the package asks of an engine and of a source of rows."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlscore import limits
from sqlscore.engines.percents import fraction_counts, is_percent, lost_signs
from sqlscore.errors import SqlscoreError
from sqlscore.sql import nodes
from sqlscore.sql.dialects import FAULT_PREFIX, Dialect
from sqlscore.sql.nodes import Node
from sqlscore.sql.relation import Column, Need, Relation

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Engine(ABC):
    dialect: Dialect

    def sql(self, statement: Node | str) -> str:
        return statement if isinstance(statement, str) else self.dialect.render(statement)

    @abstractmethod
    def rows(self, statement: Node | str) -> list[tuple[Any, ...]]:
        """Run a statement and return its rows, which should be few."""

    @abstractmethod
    def arrays(self, query: Node) -> list[NDArray[np.generic]]:
        """Return each column of a result that holds only numbers and no NULL."""

    def batches(self, query: Node) -> Iterator[Sequence[Sequence[Any]]]:
        """Yield the rows of a large result, some at a time."""
        yield self.rows(query)

    @abstractmethod
    def commit(self) -> None: ...

    def use_zone(self, zone: str) -> None:  # noqa: B027
        """Set the session's time zone, unless that would outlast the work in a session of the caller's."""

    def percent(self) -> float:
        """Return how far the running query is, or a negative number."""
        return -1

    @abstractmethod
    def close(self) -> None: ...


class Source(Relation):
    """Rows that an engine can read."""

    files: Sequence[Path] = ()

    def __init__(self, engine: Engine, table: Node, columns: Sequence[Column], description: str) -> None:
        check_width(len(columns), description)
        super().__init__(engine.dialect, table, columns, description)
        self.engine = engine

    def read(self, needs: Sequence[Need]) -> list[Column]:
        columns = super().read(needs)
        for need, column in zip(needs, columns, strict=True):
            if is_percent(need) and not (column.style and column.style.percent):
                self._check_fractions(column, need)
        return columns

    def _check_fractions(self, column: Column, need: Need) -> None:
        head = nodes.select({"number": column.double}, self.table, self.where).limit(1000, copy=False)
        ((great, telling),) = self.engine.rows(nodes.select(fraction_counts(nodes.column("number"), need), head))
        if 2 * great > telling:
            raise lost_signs(column.name, self.description)

    def typed(self, columns: Sequence[Column], texts: Collection[str] = (), numbers: Collection[str] = ()) -> Source:
        """Return a source with at least these columns in their natural types, fit for many scans.

        `texts` and `numbers` name the columns whose type the user has settled.
        """
        return self


def is_spark(thing: object) -> bool:
    return any(each.__module__.startswith("pyspark.") for each in type(thing).__mro__)


def stated_fault(error: str) -> str | None:
    """Return the message of a guard that sqlscore wrote into the query, if that is what stopped it."""
    fault = re.search(rf"{FAULT_PREFIX}((?:\[.*\]|[^.])+\.)", error.splitlines()[0] if error else "")
    return fault[1] if fault else None


def check_width(columns: int, description: str) -> None:
    if columns > limits.COLUMNS:
        raise SqlscoreError(f"{description} has {columns:,} columns, more than the limit of {limits.COLUMNS:,}.")
