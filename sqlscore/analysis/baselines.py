"""Setting what PSI compares with."""

from typing import Any, Unpack

from sqlscore.analysis.oversampling import bad_weight
from sqlscore.analysis.scored import AnalysisOptions, Scored, open_scored, unseen_notice
from sqlscore.card.development import Baseline
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.errors import warn
from sqlscore.output import StrPath, check_output
from sqlscore.stats.distribution import Distribution, count


def baseline(card: CardLike, source: Any, output: StrPath | None = None, **options: Unpack[AnalysisOptions]) -> Card:
    """Return the card with the distribution of another source, such as all applicants, as its baseline.

    No score changes, and neither do the training counts or the AUC and KS that monitoring expects.
    """
    loaded = as_card(card)
    # Outcomes are read only to count new bands, or to weight an oversampled file back.
    if loaded.bands and (bad_weight(loaded) == 1 or options.get("oversampled") is False):
        options |= {"target": "", "outcomes": None}
    with open_scored(loaded, source, {**options, "outcome_window": ""}) as scored:
        if output is not None:
            check_output(output, scored.source.files)
        counted = scored.distributions()
        result = with_reference(loaded, counted.overall, scored)
    if notice := unseen_notice(counted.unseen):
        warn(f"{notice} They are now part of the baseline.")
    if output is not None:
        result.save(output)
    return result


def with_reference(card: Card, scores: Distribution, scored: Scored) -> Card:
    """Bands are cut too, if the card has none."""
    bins = scored.bins()[None]
    bands = card.bands or scores.bands()
    counts = {feature.name: tuple(map(count, each.rows)) for feature, each in zip(card.features, bins, strict=True)}
    reference = Baseline(tuple(map(count, scores.by_band(bands, scores.rows))), counts, count(scores.effective_rows))
    return card.with_development(bands=bands, baseline=reference)
