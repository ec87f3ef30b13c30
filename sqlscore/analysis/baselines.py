"""Setting what PSI compares with."""

from typing import Any, Unpack

from msgspec.structs import replace

from sqlscore.analysis.distribution import count
from sqlscore.analysis.scored import AnalysisOptions, open_scored
from sqlscore.card.model import Baseline, Card
from sqlscore.card.storage import CardLike
from sqlscore.output import StrPath, check_output


def baseline(card: CardLike, source: Any, output: StrPath | None = None, **options: Unpack[AnalysisOptions]) -> Card:
    """Return the card with the distribution of another source, such as all applicants, as its baseline.

    No score changes, and neither do the training counts or the AUC and KS that monitoring expects.
    """
    with open_scored(card, source, options) as scored:
        assert scored.card
        if output is not None:
            check_output(output, scored.source.files)
        scores, bins = scored.distributions().overall, scored.bins()[None]
    bands = scored.card.bands or scores.bands()
    counts = {feature.name: tuple(map(count, rows)) for feature, rows in zip(scored.card.features, bins, strict=True)}
    reference = Baseline(tuple(map(count, scores.by_band(bands, scores.rows))), counts, count(scores.effective_rows))
    result = replace(scored.card, bands=bands, baseline=reference)
    if output is not None:
        result.save(output)
    return result
