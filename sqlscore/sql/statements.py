"""The SQL that users read and keep: one statement, headed by the card that it came from."""

from collections.abc import Sequence

from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.sql.dialects import dialect_named
from sqlscore.sql.relation import NamedTable
from sqlscore.sql.scores import Added, compile_scores, default_keep


def to_sql(
    card: CardLike,
    table: str,
    dialect: str = "duckdb",
    *,
    view: str | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
    reasons: int = 0,
    prefix: str = "",
    woe: bool = False,
    exact_names: bool = False,
) -> str:
    """Return the statement that scores `table`, or with `view` the one that creates a view of it.

    Plain names match a table that was created with unquoted names. `exact_names` keeps their case instead.
    """
    card = as_card(card)
    relation = NamedTable(dialect_named(dialect), table, exact_names)
    kept = relation.chosen(default_keep(card, relation) if keep is None else keep)
    query = compile_scores(card, relation, kept, Added(points, reasons, prefix, woe)).query()
    sql = relation.dialect.render(query, pretty=True)
    return f"{header(card)}\n{sql};\n"


def header(card: Card) -> str:
    """Holds numbers only, so that no text of a user's can end the comment."""
    low, high = card.score_range
    return (
        f"-- sqlscore card {card.fingerprint}. Generated: change the card, not this statement.\n"
        f"-- Scores run from {low:g} to {high:g}, and higher is safer. {card.scale.meaning if card.scale else ''}"
    ).rstrip()
