"""Two cards on the same rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from sqlscore.analysis.cutoffs import at_approval_rate, check_rate
from sqlscore.analysis.oversampling import bad_weight
from sqlscore.analysis.results import Result, Row, frame
from sqlscore.analysis.scored import AnalysisOptions, Scored, open_scored
from sqlscore.card.model import Card
from sqlscore.card.policy import Policy
from sqlscore.card.storage import CardLike, as_card
from sqlscore.sql.core.nodes import case, op, switch
from sqlscore.sql.core.zones import zone_for
from sqlscore.sql.scoring.decision import DECLINE, REFER, decision
from sqlscore.stats.distribution import Floats, count, ratio

if TYPE_CHECKING:
    import pandas as pd

USUAL_APPROVAL_RATE = 0.8
_SETS = {  # by each card's decision: 0 declines, 1 approves and 2 refers
    "both approve": [(1, 1)],
    "swap in": [(0, 1), (2, 1)],
    "swap out": [(1, 0), (1, 2)],
    "both decline": [(0, 0)],
    "referred": [(0, 2), (2, 0), (2, 2)],
}


@dataclass(frozen=True)
class Comparison(Result):
    _cards: list[Row] = field(repr=False)
    _swap_sets: list[Row] = field(repr=False)

    @cached_property
    def cards(self) -> pd.DataFrame:
        return frame(self._cards)

    @cached_property
    def swap_sets(self) -> pd.DataFrame:
        """`swap in` are the rows that only the second card approves, and `swap out` those that only the first does.

        `referred`, if there are any, are those that neither approves and at least one refers.
        """
        return frame(self._swap_sets)

    def __repr__(self) -> str:
        return f"{self.cards}\n\n{self.swap_sets}"


def compare(
    first: CardLike,
    second: CardLike,
    source: Any,
    *,
    approval_rate: float | None = None,
    **options: Unpack[AnalysisOptions],
) -> Comparison:
    """Compare at an equal approval rate: the given one, that of the first card's cutoff, or 0.8.

    Both cards are judged by the first one's target and weight. Rows that are tied on a cutoff are split pro rata.
    """
    check_rate(approval_rate)
    cards = [as_card(first), as_card(second)]
    sampled = next((card for card in cards if bad_weight(card) != 1), None)
    judge = cards[0] if cards[0].roles.outcome else cards[1]
    zone = _shared_zone([judge, *cards], options.get("time_zone"))
    with open_scored(judge, source, {**options, "oversampled": False, "time_zone": zone}) as opened:
        judged = opened.weighted_back(sampled, options.get("oversampled"))
        both = [replace(judged, scorer=card) for card in cards]
        counted = [each.distributions() for each in both]
        scores = [each.overall for each in counted]
        saved = cards[0].cutoff if approval_rate is None else None
        rate = USUAL_APPROVAL_RATE if approval_rate is None else approval_rate
        if saved is not None:
            rate = scores[0].approved(saved)[0] / scores[0].rows.sum()
        lines = [at_approval_rate(each, found, rate) for each, found in zip(both, scores, strict=True)]
        lines[0] = lines[0] if saved is None else saved
        sides = _sides(both, lines)

    # Of the rows that are tied on a cutoff, just that share is approved which makes the rate exact.
    chances = []
    for place in (0, 1):
        below, tied, above, referred = sides[..., 0].sum(axis=1 - place)
        share = min(max((rate * (below + tied + above + referred) - above) / tied, 0), 1) if tied else 1
        chances.append(np.array([[1, 1 - share, 0, 0], [0, share, 1, 0], [0, 0, 0, 1]]))
    sets = np.einsum("ai,bj,ijk->abk", *chances, sides)
    everyone = sets[..., 0].sum()
    table: list[Row] = []
    for card, each, line, approved in zip(cards, counted, lines, (sets[1], sets[:, 1]), strict=True):
        found = each.overall
        rows, goods, bads = approved.sum(axis=0)
        ranking = {"auc": found.auc, "gini": None if found.auc is None else 2 * found.auc - 1, "ks": found.ks}
        decisions = {"approval_rate": ratio(rows, everyone), "bad_rate": ratio(bads, goods + bads)}
        decisions |= {"refer_rate": found.refer_rate}
        table.append({"card": card.fingerprint, **ranking, "cutoff": judged.shown(line), **decisions})
        table[-1]["unseen_by_feature"] = each.unseen
    swaps = []
    for name, keys in _SETS.items():
        rows, goods, bads = np.sum([sets[key] for key in keys], axis=0)
        if name == "referred" and not rows:
            continue
        figures = {"rows": count(rows), "share": ratio(rows, everyone), "bads": count(bads)}
        swaps.append({"set": name, **figures, "bad_rate": ratio(bads, goods + bads)})
    return Comparison(table, swaps)


def _shared_zone(cards: list[Card], wanted: str | None) -> str:
    """A card whose formulas read dates sets the zone, and each card must accept it."""
    dated = [card for card in cards if any("date" in each.inputs.values() for each in card.features)]
    for card in [*dated, *cards]:
        wanted = zone_for(card, wanted)
    return str(wanted)


def _sides(both: list[Scored], lines: list[float]) -> Floats:
    """Return the rows, goods and bads by whether each card puts them below, on or above its cutoff, or refers them."""
    source = both[0].source
    observed = both[0].observed()
    adders = [observed.scorer(each.scorer) for each in both]
    observed.close()
    scores, ctes, verdicts = [add() for add in adders], observed.ctes, []
    for score, cutoff, matchers in zip(scores, lines, observed.matchers, strict=True):
        made = decision(Policy(cutoff=cutoff), score, [each.lacks_evidence() for each in matchers], source.dialect)
        assert made is not None
        approved = case([(op(score, "=", source.dialect.double(cutoff)), 1)], 2)
        verdicts.append(ctes.add("side", switch(made, [(REFER, 3), (DECLINE, 0)], approved)))
    ctes.close("sides")
    sides = np.zeros((4, 4, 3))
    for first, second, *sums in source.engine.rows(ctes.select([*verdicts, *observed.sums().values()], group=verdicts)):
        sides[first, second] = sums
    return sides
