"""Text that holds numbers and a few words, read as numbers in any engine. Each word becomes its code."""

from collections.abc import Sequence

from sqlglot import exp

from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, Operand, case, cast
from sqlscore.sql.dialects.base import FAULT_PREFIX, Dialect
from sqlscore.values import MISSING_MARKERS, as_number, fold

_PLAIN_NUMBER = "^ *[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?|[iI]nf(inity)?) *$"
_THOUSANDS = "^ *[-+]?[1-9][0-9]?[0-9]?[.][0-9]{3} *$"


def matches(text: Node, pattern: str) -> Node:
    """The pattern is anchored at both ends, since some engines search and others match the whole text."""
    return exp.RegexpLike(this=text, expression=nodes.text(pattern))


def is_plain_number(text: Node) -> Node:
    """Return whether text is a number that every engine's cast reads alike."""
    return matches(text, _PLAIN_NUMBER)


def word_code(text: Node, words: Sequence[str], dialect: Dialect, otherwise: Operand = None) -> Node:
    codes = [(fold(word), dialect.double(as_number(word))) for word in words]
    return nodes.switch(dialect.fold(text, words), codes, otherwise)


def number_or_code(value: Node, name: str, words: Sequence[str], dialect: Dialect, doubts_points: bool) -> Node:
    """Return a double, and stop the query at other text. The value may also be of a numeric type.

    Its text is only tested and never converted, because not every engine prints all the digits of a double. With
    `doubts_points`, text such as `1.234` stops the query too, since it may stand for thousands.
    """
    text = dialect.as_text(value)
    is_missing = nodes.is_in(dialect.fold(nodes.coalesce(text, ""), MISSING_MARKERS), MISSING_MARKERS)
    complaint = nodes.concat(
        [
            f"{FAULT_PREFIX}The column [{name}] holds [",
            nodes.substring(text, 1, 80),
            "], which is neither a plain number nor a special value of the card.",
        ]
    )
    stop = nodes.nullif(dialect.zero_unless(nodes.negated(is_missing), complaint), 0)
    tests = [is_plain_number(text), *([nodes.negated(matches(text, _THOUSANDS))] if doubts_points else [])]
    return case([(nodes.all_of(tests), cast(value, "DOUBLE"))], word_code(text, words, dialect, stop))
