"""Fitting a card on a source, and saving it."""

import warnings
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from sqlscore.card.model import Card
from sqlscore.card.storage import as_card, load
from sqlscore.config.settings import Method, Settings
from sqlscore.errors import SqlscoreError, SqlscoreWarning
from sqlscore.fitting.data.columns import sort_columns
from sqlscore.fitting.data.opening import Config, opened
from sqlscore.fitting.data.population import find_population
from sqlscore.fitting.data.reading import read_training_data
from sqlscore.fitting.develop import develop
from sqlscore.output import StrPath, check_output
from sqlscore.values import Value


def fit(
    source: Any,
    target: str | None = None,
    *,
    bad: Value | Sequence[Value] | None = None,
    good: Value | Sequence[Value] | None = None,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    weight: str | None = None,
    date: str | None = None,
    key: str | None = None,
    method: Method | None = None,
    rejects: Any = None,
    config: Config = None,
    output: StrPath | None = None,
    **options: Any,
) -> Card:
    """Fit a scorecard on a file, a frame or a table, and save it to `output` if that is given.

    `options` holds any other field of `Settings`, such as `holdout=0.3` or `feature={"age": {"cuts": [25, 40]}}`, and
    of `SourceOptions`, such as `db`. They win over `config`. `rejects` is a second source, of rejected applications.
    """
    options |= {"target": target, "bad": bad, "good": good, "weight": weight, "date": date, "key": key}
    options |= {"features": features, "exclude": exclude, "method": method, "rejects": rejects}
    with opened(source, config, options) as (rows, rejected, settings):
        if output is not None:
            read = [] if config is None or isinstance(config, Settings) else [config]
            check_output(output, [*rows.files, *(rejected.files if rejected else ()), *read], kind="card")
        columns = sort_columns(rows, settings)
        card = as_card(develop(read_training_data(find_population(columns, settings), columns, rejected, settings)))
    if output is not None:
        card = _with_saved_cutoff(card, output)
        card.save(output)
    return card


def _with_saved_cutoff(card: Card, path: StrPath) -> Card:
    """A refit keeps the cutoff of the card that it replaces, which stands for the same odds on the same scale."""
    try:
        old = load(path)
    except SqlscoreError:
        return card
    if old.cutoff is None or card.cutoff is not None:
        return card
    assert card.scale and card.settings
    if not (old.scale and old.scale.means_the_same_as(card.scale)):
        raise SqlscoreError(
            f"{path} has a cutoff of {old.cutoff} on another scale. Restate it with --cutoff, or save elsewhere."
        )
    warnings.warn(f"The card keeps the cutoff of {old.cutoff} that {path} had.", SqlscoreWarning, stacklevel=3)
    return card.with_policy(cutoff=old.cutoff).with_development(settings=replace(card.settings, cutoff=old.cutoff))
