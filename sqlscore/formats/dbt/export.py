"""Putting a card into a dbt project."""

from collections.abc import Sequence
from typing import Unpack

from sqlscore.analysis.alerts import Thresholds
from sqlscore.card.storage import CardLike, as_card
from sqlscore.errors import SqlscoreError, check_names
from sqlscore.formats.dbt.data_tests import data_tests
from sqlscore.formats.dbt.macros import helper_macros, score_macro
from sqlscore.formats.dbt.models import model_file
from sqlscore.formats.dbt.plan import ADAPTERS, Materialization, Plan, adapter_dialects, ref_call, source_call
from sqlscore.formats.dbt.probing import probe_batches
from sqlscore.formats.dbt.project import Changes, Files, Project
from sqlscore.formats.dbt.properties import as_yaml, properties
from sqlscore.formats.dbt.unit_tests import unit_tests
from sqlscore.output import StrPath
from sqlscore.sql.roles import WatchOptions
from sqlscore.sql.scores import Added


def to_dbt(
    card: CardLike,
    project: StrPath = ".",
    *,
    name: str,
    ref: str | None = None,
    source: str | None = None,
    outcomes: str | None = None,
    materialize: Materialization = "view",
    adapters: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
    reasons: int = 0,
    prefix: str = "",
    woe: bool = False,
    exact_names: bool = False,
    max_psi: float = Thresholds.psi_alert,
    max_unseen: float = Thresholds.unseen_jump,
    check: bool = False,
    force: bool = False,
    **options: Unpack[WatchOptions],
) -> Changes:
    """Write the models NAME_scores, NAME_bands, NAME_psi, NAME_drift and NAME_performance, their tests and a macro.

    The rows come from the model `ref` or from `source`, as SOURCE.TABLE; `outcomes` may be either, or "" for none.
    `check` writes nothing, and tells what would change.
    """
    check_names(options, WatchOptions.__annotations__)
    if (ref is None) == (source is None):
        raise SqlscoreError("Name the rows to score with either --ref MODEL or --source SOURCE.TABLE.")
    plan = Plan(
        card=as_card(card),
        name=name,
        upstream=ref_call(ref) if ref is not None else source_call(source or ""),
        outcomes=(source_call if "." in outcomes else ref_call)(outcomes) if outcomes else outcomes,
        materialize=materialize,
        dialects=adapter_dialects(ADAPTERS if adapters is None else adapters),
        keep=[keep] if isinstance(keep, str) else keep,
        added=Added(points, reasons, prefix, woe),
        exact_names=exact_names,
        options=options,
        max_psi=max_psi,
        max_unseen=max_unseen,
    )
    return Project(project, name).update(_files(plan), check, force)


def _files(plan: Plan) -> Files:
    name = plan.name
    models = {query: model_file(plan, query) for query in plan.queries}
    batches = probe_batches(plan.card, plan.added)
    tests = data_tests(plan, models, batches)
    return {
        "model": {
            **{f"{plan.model(query)}.sql": text for query, text in models.items()},
            f"{name}.yml": as_yaml(properties(plan, {test: about for test, (about, _) in tests.items()})),
            f"{name}_unit_tests.yml": as_yaml({"unit_tests": unit_tests(plan, batches)}),
        },
        "macro": {f"{name}_score.sql": score_macro(plan), f"{name}_helpers.sql": helper_macros(plan)},
        "test": {f"{test}.sql": text for test, (_, text) in tests.items()},
    }
