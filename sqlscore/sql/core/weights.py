"""Row weights in SQL."""

from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, any_of, case, cast, count, is_null, op
from sqlscore.sql.core.relation import CardInput, Relation


def weight_of(name: str | None, relation: Relation) -> Node | None:
    return relation.read([CardInput(name, "number")])[0].double if name else None


def weighted(weight: Node | None, factor: Node | None = None) -> Node:
    """Return the sum of the weights, each times `factor`, as a double. Without weights each row counts once."""
    if weight is None:
        return cast(count() if factor is None else nodes.sum_(factor), "DOUBLE")
    return nodes.sum_(weight if factor is None else op(weight, "*", factor))


def is_faulty(weight: Node) -> Node:
    """Return whether a weight is missing, negative, infinite or NaN."""
    is_sound = nodes.all_of([op(weight, ">=", 0), op(weight, "<=", cast("1e100", "DOUBLE"))])
    return any_of([is_null(weight), nodes.negated(is_sound)])


def faulty_weights(weight: Node) -> Node:
    return nodes.count(case([(is_faulty(weight), 1)]))
