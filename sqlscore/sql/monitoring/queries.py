"""Stand-alone monitoring queries. Each scans the table once, and has the card's baseline written into it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from sqlglot import exp

from sqlscore.card.development import PSI_FLOOR
from sqlscore.card.model import Card
from sqlscore.errors import SqlscoreError
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import CteChain
from sqlscore.sql.core.nodes import Node, Operand, case, cast, op
from sqlscore.sql.core.relation import Relation
from sqlscore.sql.monitoring.counts import Observed, period_of, score_counts
from sqlscore.sql.monitoring.roles import SourceRoles
from sqlscore.sql.scoring.bins import bind
from sqlscore.sql.scoring.scores import band_of, decision, probability

_WORD_VALUES = 256
"""The bin codes of neighbouring features share a word, which halves the grouping at the cost of a few more groups."""
IMPLAUSIBLE = -1
"""The code under which rows beyond a feature's plausible range are counted, besides that of their bin."""
_PSI = (
    "(GREATEST(share, :floor) - GREATEST(baseline, :floor)) * LN(GREATEST(share, :floor) / GREATEST(baseline, :floor))"
)


def bands_query(card: Card, relation: Relation, roles: SourceRoles) -> exp.Select:
    ctes = _band_counts(card, relation, roles)
    ctes.write(
        "cumulated",
        """SELECT *,
            SUM(bads) OVER (PARTITION BY period) / NULLIF(SUM(goods + bads) OVER (PARTITION BY period), 0) AS overall,
            SUM(goods) OVER (PARTITION BY period ORDER BY band) / NULLIF(SUM(goods) OVER (PARTITION BY period), 0)
                AS cumulative_goods,
            SUM(bads) OVER (PARTITION BY period ORDER BY band) / NULLIF(SUM(bads) OVER (PARTITION BY period), 0)
                AS cumulative_bads
        FROM previous""",
    )
    return ctes.result(
        """SELECT period, band, score_from, score_to, "rows", share, baseline AS baseline_share, goods, bads,
            bads / NULLIF(goods + bads, 0) AS bad_rate,
            COALESCE(expected_known / NULLIF(goods + bads, 0), expected / NULLIF("rows", 0)) AS expected_bad_rate,
            bads / NULLIF(goods + bads, 0) / NULLIF(overall, 0) AS lift,
            cumulative_goods, cumulative_bads, ABS(cumulative_bads - cumulative_goods) AS ks
        FROM previous ORDER BY period, band"""
    )


def psi_query(card: Card, relation: Relation, roles: SourceRoles) -> exp.Select:
    ctes = _band_counts(card, relation, replace(roles, outcome=None))
    return ctes.result(
        f"""SELECT period, SUM("rows") AS "rows", CASE WHEN SUM("rows") > 0 THEN SUM({_PSI}) END AS psi
        FROM previous GROUP BY period ORDER BY period""",
        floor=_double(relation, PSI_FLOOR),
    )


def drift_query(card: Card, relation: Relation, roles: SourceRoles) -> exp.Select:
    _need_baseline(card)
    ctes = bin_counts(card, Observed(relation, replace(roles, outcome=None), period_of(relation, roles)))

    def lines() -> Iterator[list[Operand]]:
        for place, feature in enumerate(card.features):
            counts = card.reference.bins[feature.name]
            for code, (bin, rows) in enumerate(zip(feature.bins, counts, strict=True)):
                numbers = (_double(relation, each) for each in (bin.points, rows / (sum(counts) or 1)))
                yield [place, code, feature.name, bin.monitored_as, *numbers]
            if feature.plausible:
                yield [place, IMPLAUSIBLE, feature.name, "unseen", _double(relation, 0), _double(relation, 0)]

    bins = ctes.listed("bins", lines(), ["of_place", "of_code", "feature", "kind", "points", "baseline"])
    ctes.write(
        "shares",
        """SELECT segment AS period, place, code, feature, kind, points, baseline,
            "rows" / NULLIF(SUM(CASE WHEN code >= 0 THEN "rows" END) OVER (PARTITION BY segment, place), 0) AS share
        FROM previous JOIN bins ON place = of_place AND code = of_code""",
        bins=bins,
    )
    return ctes.result(
        f"""SELECT period, feature,
            CASE WHEN COUNT(share) > 0 THEN SUM(CASE WHEN code >= 0 THEN {_PSI} END) END AS psi,
            SUM((share - baseline) * points) AS points_shift,
            SUM(CASE WHEN kind = 'missing' THEN share ELSE 0 * share END) AS missing_share,
            SUM(CASE WHEN kind = 'unseen' THEN share ELSE 0 * share END) AS unseen_share
        FROM previous GROUP BY period, place, feature ORDER BY period, place""",
        floor=_double(relation, PSI_FLOOR),
    )


def performance_query(card: Card, relation: Relation, roles: SourceRoles) -> exp.Select:
    observed = Observed(relation, roles, period_of(relation, roles))
    ctes = score_counts(card, observed, unseen=None if card.cutoff is None else "any")
    score, unseen, rows, goods, bads = (
        nodes.column(relation.spelled(name)) for name in ("score", "unseen", "rows", "goods", "bads")
    )
    known = op(goods, "+", bads)
    sums = {"expected_bads": op(probability(card, score, relation.dialect), "*", known)}
    # Without a cutoff these are NULL, so that a view keeps its columns when the card gains one.
    sums |= dict.fromkeys(("approved", "approved_bads", "approved_known", "referred"), _double(relation, None))
    if card.cutoff is not None:
        made = decision(card.cutoff, score, [nodes.not_null(unseen)], relation.dialect)
        for name, value in (("approved", rows), ("approved_bads", bads), ("approved_known", known)):
            sums[name] = case([(op(made, "=", "approve"), value)], 0)
        sums["referred"] = case([(op(made, "=", "refer"), rows)], 0)
    add_ranking(ctes, sums)
    ctes.write(
        "beside_overall",
        """SELECT *, MAX(CASE WHEN is_overall = 1 THEN auc END) OVER () AS overall_auc,
            MAX(CASE WHEN is_overall = 1 THEN ks END) OVER () AS overall_ks
        FROM previous""",
    )
    expected = card.development.expected
    return ctes.result(
        """SELECT segment AS period, "rows", goods, bads, bads / NULLIF(goods + bads, 0) AS bad_rate,
            auc, 2 * auc - 1 AS gini, ks, overall_auc, 2 * overall_auc - 1 AS overall_gini, overall_ks,
            :auc AS baseline_auc, 2 * :auc - 1 AS baseline_gini, :ks AS baseline_ks,
            approved / NULLIF("rows", 0) AS approval_rate,
            approved_bads / NULLIF(approved_known, 0) AS approved_bad_rate,
            referred / NULLIF("rows", 0) AS refer_rate, expected_bads
        FROM previous WHERE is_overall = 0 ORDER BY segment""",
        auc=_double(relation, expected.auc if expected else None),
        ks=_double(relation, expected.ks if expected else None),
    )


QUERIES: dict[str, Callable[[Card, Relation, SourceRoles], exp.Select]] = {
    "bands": bands_query,
    "psi": psi_query,
    "drift": drift_query,
    "performance": performance_query,
}


def add_ranking(ctes: CteChain, sums: Mapping[str, Node]) -> None:
    """After `score_counts`, find the exact AUC and KS of each segment and, where `is_overall` is 1, of all rows.

    Each of `sums` is totalled beside them.
    """
    scopes = ctes.listed("scopes", [[0], [1]], ["is_overall"])
    ctes.write(
        "scoped",
        f"""SELECT is_overall, CASE WHEN is_overall = 0 THEN segment END AS segment, score,
            SUM("rows") AS "rows", SUM(goods) AS goods, SUM(bads) AS bads
            {"".join(f", SUM(:{name}) AS {name}" for name in sums)}
        FROM previous CROSS JOIN scopes WHERE score IS NOT NULL GROUP BY 1, 2, 3""",
        scopes=scopes,
        **sums,
    )
    ctes.write(
        "ranked",
        """SELECT *,
            SUM(goods) OVER (PARTITION BY is_overall, segment ORDER BY score) AS goods_so_far,
            SUM(bads) OVER (PARTITION BY is_overall, segment ORDER BY score) AS bads_so_far,
            NULLIF(SUM(goods) OVER (PARTITION BY is_overall, segment), 0) AS all_goods,
            NULLIF(SUM(bads) OVER (PARTITION BY is_overall, segment), 0) AS all_bads
        FROM previous""",
    )
    ctes.write(
        "figures",
        f"""SELECT is_overall, segment, SUM("rows") AS "rows", SUM(goods) AS goods, SUM(bads) AS bads,
            SUM(goods / all_goods * (bads_so_far - bads / 2) / all_bads) AS auc,
            MAX(ABS(bads_so_far / all_bads - goods_so_far / all_goods)) AS ks
            {"".join(f", SUM({name}) AS {name}" for name in sums)}
        FROM previous GROUP BY is_overall, segment""",
    )


def bin_counts(card: Card, observed: Observed, squares: bool = False, by_outcome: bool = False) -> CteChain:
    """End with a step of `segment`, `place` (of a feature), `code` (of a bin) and `rows`, empty bins included."""
    ctes = observed.ctes
    rules = bind(card.features, ctes)
    observed.close()
    terms: list[list[Node]] = []
    layout, unit = [], _WORD_VALUES
    for place, each in enumerate(rules):
        bins = len(each.feature.bins)
        beyond = each.implausible()
        size = bins * (2 if beyond else 1)
        if unit * size > _WORD_VALUES:
            terms, unit = [*terms, []], 1
        terms[-1].append(each.code(unit))
        layout += [[len(terms) - 1, place, code, code * unit, unit, unit * bins] for code in range(bins)]
        if beyond:
            # A row in a bin without evidence counts as unseen already.
            flag = each.lookup(lambda bin: int(bin.seen))
            terms[-1].append(case([(beyond, op(flag, "*", unit * bins))], 0))
            layout.append([len(terms) - 1, place, IMPLAUSIBLE, unit * bins, unit * bins, unit * size])
        unit *= size
    words = [ctes.add(f"codes_{word}", nodes.total(parts), once=True) for word, parts in enumerate(terms)]
    segment = ctes.add("outcome", observed.bad) if by_outcome and observed.bad else observed.group
    ctes.close("codes")

    word_name = ctes.reserve("word")
    word = nodes.column(word_name)
    codes = ctes.add("codes", nodes.switch(word, enumerate(words)))
    ctes.close(
        "unpivoted", join=(nodes.values([[place] for place in range(len(words))], "words", [word_name]), None, None)
    )
    sums = {name: value for name, value in observed.sums(squares).items() if name.startswith("rows")}
    observed.count("counts", {"segment": segment, "word": word, "codes": codes}, sums)
    summed = (
        f'SUM(CASE WHEN codes % span - codes % unit = mark THEN "{name}" ELSE 0 END) AS "{name}"' for name in sums
    )
    ctes.write(
        "bin_counts",
        f"""SELECT segment, place, code, {", ".join(summed)}
        FROM previous JOIN layout ON word = of_word GROUP BY segment, place, code""",
        layout=ctes.listed("layout", layout, ["of_word", "place", "code", "mark", "unit", "span"]),
    )
    return ctes


def _band_counts(card: Card, relation: Relation, roles: SourceRoles) -> CteChain:
    _need_baseline(card)
    ctes = score_counts(card, Observed(relation, roles, period_of(relation, roles)))
    lowers, counts = [band.lower for band in card.bands], card.reference.bands
    lines: list[list[Operand]] = [
        [number, *(_double(relation, each) for each in (lower, upper, rows / (sum(counts) or 1)))]
        for number, (lower, upper, rows) in enumerate(zip(lowers, [*lowers[1:], None], counts, strict=True), 1)
    ]
    score = nodes.column(relation.spelled("score"))
    ctes.write(
        "placed",
        "SELECT *, :band AS of_band, :probability AS probability FROM previous",
        band=band_of(score, card.bands, relation.dialect),
        probability=probability(card, score, relation.dialect),
    )
    ctes.write(
        "banded",
        """SELECT segment AS period, band, score_from, score_to, baseline,
            SUM(CASE WHEN of_band = band THEN "rows" ELSE 0 END) AS "rows",
            SUM(CASE WHEN of_band = band THEN "rows" ELSE 0 END) / NULLIF(SUM("rows"), 0) AS share,
            SUM(CASE WHEN of_band = band THEN goods ELSE 0 END) AS goods,
            SUM(CASE WHEN of_band = band THEN bads ELSE 0 END) AS bads,
            SUM(CASE WHEN of_band = band THEN probability * "rows" END) AS expected,
            SUM(CASE WHEN of_band = band THEN probability * (goods + bads) END) AS expected_known
        FROM previous CROSS JOIN bands GROUP BY segment, band, score_from, score_to, baseline""",
        bands=ctes.listed("bands", lines, ["band", "score_from", "score_to", "baseline"]),
    )
    return ctes


def _double(relation: Relation, number: float | None) -> Node:
    literal = None if number is None else relation.dialect.double(number)
    return literal if isinstance(literal, exp.Cast) else cast(literal, "DOUBLE")


def _need_baseline(card: Card) -> None:
    if not card.bands:
        raise SqlscoreError("The card has no score bands or baseline yet. Give it some with `sqlscore calibrate`.")
