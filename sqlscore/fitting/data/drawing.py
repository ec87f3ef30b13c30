"""Drawing a weighted sample from more rows than a regression needs."""

from sqlglot import exp

from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.nodes import Node, case, cast, op, total

_PRIME = 2**31 - 1


def shares_to_draw(most_rows: int, goods: int, bads: int) -> tuple[float, float]:
    """Return the shares of the goods and of the bads to draw. The rarer class gets up to half of the rows."""
    of_bads = min(1, most_rows / 2 / bads)
    of_goods = min(1, (most_rows - of_bads * bads) / goods)
    return of_goods, min(1, (most_rows - of_goods * goods) / bads + 1e-12)


def drawn_query(ctes: CteChain, words: list[Node], weight: list[Node], of_goods: float, of_bads: float) -> exp.Select:
    """Draw patterns of fine classes by a hash that is plain arithmetic, and so the same in every engine.

    Equal rows have one hash, so they are drawn together, with a chance that grows with their number: a common
    pattern is always kept, with its exact weight.
    """
    double = ctes.dialect.double
    records, weights = nodes.column("records"), nodes.column("weights")
    sums = [
        nodes.aliased(nodes.count(), "records"),
        nodes.aliased(nodes.sum_(*weight) if weight else nodes.count(), "weights"),
    ]
    ctes.define("patterns", nodes.select([*words, *sums], ctes.last, group=words))
    mixed = total(
        op(op(cast(word, "BIGINT"), "*", pow(48271, index + 7, _PRIME)), "%", _PRIME)
        for index, word in enumerate(words)
    )
    draw = ctes.add("draw", op(mixed, "%", _PRIME))
    share = case([(op(op(words[0], "%", 2), "=", 1), double(of_bads))], double(of_goods))
    chance = ctes.add("chance", nodes.least(op(cast(records, "DOUBLE"), "*", share), 1))
    ctes.close("draws")
    for _ in range(2):
        draw = ctes.add("draw", op(op(op(draw, "*", draw), "+", op(draw, "*", 16807)), "%", _PRIME))
        ctes.close(draw.name)
    drawn = op(cast(draw, "DOUBLE"), "<", op(chance, "*", _PRIME))
    return ctes.select([*words, cast(weights, "DOUBLE"), chance], drawn)
