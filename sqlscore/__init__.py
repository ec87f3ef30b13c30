"""Credit scorecards, fitted on database counts and run as plain SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlscore.analysis.alerts import Thresholds as Thresholds
    from sqlscore.analysis.baselines import baseline as baseline
    from sqlscore.analysis.changes import diff as diff
    from sqlscore.analysis.comparison import compare as compare
    from sqlscore.analysis.cutoffs import cutoff as cutoff
    from sqlscore.analysis.evaluation import evaluate as evaluate
    from sqlscore.analysis.monitoring import monitor as monitor
    from sqlscore.calibration.calibrate import calibrate as calibrate
    from sqlscore.card.model import Card as Card
    from sqlscore.card.storage import load as load
    from sqlscore.card.table import points_table as points_table
    from sqlscore.config.scale import Scale as Scale
    from sqlscore.config.settings import Settings as Settings
    from sqlscore.deployment.views import deploy as deploy
    from sqlscore.errors import SqlscoreError as SqlscoreError
    from sqlscore.errors import SqlscoreWarning as SqlscoreWarning
    from sqlscore.fitting.backtest import backtest as backtest
    from sqlscore.fitting.fit import fit as fit
    from sqlscore.fitting.screen import screen as screen
    from sqlscore.formats.dbt.export import to_dbt as to_dbt
    from sqlscore.formats.exchange import export_card as export_card
    from sqlscore.formats.exchange import import_card as import_card
    from sqlscore.formats.settings_file import to_config as to_config
    from sqlscore.reporting.documents import charts as charts
    from sqlscore.reporting.documents import report as report
    from sqlscore.scoring.score import score as score
    from sqlscore.scoring.scorer import Scorer as Scorer
    from sqlscore.scoring.verify import verify as verify
    from sqlscore.sql.statements import to_sql as to_sql

# Each name is imported at its first use, so that a command loads only what it needs.
_HOMES = {
    "Card": "card.model",
    "Scale": "config.scale",
    "Scorer": "scoring.scorer",
    "Settings": "config.settings",
    "SqlscoreError": "errors",
    "SqlscoreWarning": "errors",
    "Thresholds": "analysis.alerts",
    "backtest": "fitting.backtest",
    "baseline": "analysis.baselines",
    "calibrate": "calibration.calibrate",
    "diff": "analysis.changes",
    "export_card": "formats.exchange",
    "import_card": "formats.exchange",
    "charts": "reporting.documents",
    "compare": "analysis.comparison",
    "cutoff": "analysis.cutoffs",
    "deploy": "deployment.views",
    "evaluate": "analysis.evaluation",
    "fit": "fitting.fit",
    "load": "card.storage",
    "monitor": "analysis.monitoring",
    "points_table": "card.table",
    "report": "reporting.documents",
    "score": "scoring.score",
    "to_dbt": "formats.dbt.export",
    "screen": "fitting.screen",
    "to_config": "formats.settings_file",
    "to_sql": "sql.statements",
    "verify": "scoring.verify",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'sqlscore' has no attribute {name!r}")
        return getattr(import_module(f"sqlscore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
