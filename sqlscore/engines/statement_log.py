"""Each statement and its time, on the logger "sqlscore" at the level DEBUG."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import sqlglot
from sqlglot.errors import TokenError

_LOGGER = logging.getLogger("sqlscore")


@contextmanager
def logged(statement: str, dialect: str) -> Iterator[str]:
    """Log a statement when the block that runs it ends, even by an error or an interrupt."""
    start = time.perf_counter()
    try:
        yield statement
    finally:
        if _LOGGER.isEnabledFor(logging.DEBUG):
            _LOGGER.debug("%.3f s  %s", time.perf_counter() - start, _without_values(statement, dialect))


def _without_values(statement: str, dialect: str) -> str:
    """Return one line, without quoted text or a prepared statement's arguments, which can hold values of the rows."""
    if statement.startswith("EXECUTE "):
        return statement.partition("(")[0] + "(…)"
    # After a command such as SHOW, sqlglot would take all the rest for one string.
    opened = f"({statement}"
    try:
        tokens = sqlglot.tokenize(opened, dialect)
    except TokenError:
        return statement.partition(" ")[0] + " …"
    pieces = []
    for previous, token in pairwise(tokens):
        text = "'…'" if token.token_type.name.endswith("STRING") else opened[token.start : token.end + 1]
        pieces.append(text if token.start == previous.end + 1 else f" {text}")
    return "".join(pieces).strip()
