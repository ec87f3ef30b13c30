"""What the rest of the package asks of an engine and of a source of rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlscore import limits
from sqlscore.errors import SqlscoreError
from sqlscore.sql.dialects import Dialect
from sqlscore.sql.nodes import Node
from sqlscore.sql.relation import Column, Relation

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

    def typed(self, columns: Sequence[Column], texts: Collection[str] = (), numbers: Collection[str] = ()) -> Source:
        """Return a source with at least these columns in their natural types, fit for many scans.

        `texts` and `numbers` name the columns whose type the user has settled.
        """
        return self


def check_width(columns: int, description: str) -> None:
    if columns > limits.COLUMNS:
        raise SqlscoreError(f"{description} has {columns:,} columns, more than the limit of {limits.COLUMNS:,}.")
