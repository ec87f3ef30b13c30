"""The keywords that `fit`, `screen` and `backtest` share."""

from collections.abc import Sequence

from sqlscore.config.options import SettingOptions
from sqlscore.sources.options import SourceOptions


class FitOptions(SettingOptions, SourceOptions, total=False):
    """The settings, and how to read the source."""

    rebin: Sequence[str] | None
    """Features whose bins in `config` are to be found afresh, or `*` for all."""
