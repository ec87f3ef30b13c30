"""The keywords that `fit`, `screen` and `backtest` share."""

from sqlscore.config.options import SettingOptions
from sqlscore.sources.options import SourceOptions


class FitOptions(SettingOptions, SourceOptions, total=False):
    """The settings, and how to read the source."""
