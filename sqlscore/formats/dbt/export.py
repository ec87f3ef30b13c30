"""Putting a card into a dbt project."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from sqlscore.analysis.alerts import Thresholds
from sqlscore.card.model import Card
from sqlscore.card.storage import CardLike, as_card
from sqlscore.config.dataset import is_dataset
from sqlscore.deployment.setups import Options, Setup, added_columns, given, role_options
from sqlscore.errors import SqlscoreError, check_names
from sqlscore.formats.dbt.data_tests import data_tests
from sqlscore.formats.dbt.datasets import dataset_model
from sqlscore.formats.dbt.macros import helper_macros, score_macro
from sqlscore.formats.dbt.models import model_file
from sqlscore.formats.dbt.plan import (
    ADAPTERS,
    HISTORIES,
    Materialization,
    Plan,
    adapter_dialects,
    ref_call,
    source_call,
)
from sqlscore.formats.dbt.probing import probe_batches
from sqlscore.formats.dbt.project import Changes, Files, Project
from sqlscore.formats.dbt.properties import as_yaml, properties
from sqlscore.formats.dbt.recalling import earlier_setup
from sqlscore.formats.dbt.unit_tests import unit_tests
from sqlscore.output import StrPath
from sqlscore.sql.monitoring.roles import RoleOptions

_DEFAULTS: Options = {
    "materialize": "view",
    "adapters": list(ADAPTERS),
    "exact_names": False,
    "max_psi": Thresholds.psi_alert,
    "max_unseen": Thresholds.unseen_jump,
}


def to_dbt(
    card: CardLike,
    project: StrPath = ".",
    *,
    name: str,
    ref: str | None = None,
    source: StrPath | None = None,
    outcomes: str | None = None,
    materialize: Materialization | None = None,
    adapters: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    points: bool | None = None,
    reasons: int | None = None,
    prefix: str | None = None,
    woe: bool | None = None,
    exact_names: bool | None = None,
    max_psi: float | None = None,
    max_unseen: float | None = None,
    check: bool = False,
    force: bool = False,
    reset: bool = False,
    allow_drop: bool = False,
    **options: Unpack[RoleOptions],
) -> Changes:
    """Write the models NAME_scores, NAME_bands, NAME_psi, NAME_drift and NAME_performance, their tests and a macro.

    Args:
        card: A card, or its path.
        project: The folder that holds dbt_project.yml.
        name: The start of each model's name.
        ref: The model of the rows to score.
        source: In place of `ref`, a dbt source as SOURCE.TABLE, or a dataset file whose sources are models.
        outcomes: A model or source that holds the target, or "" for none.
        materialize: How the scores are stored: "view", "table", "incremental" or "log".
        adapters: The warehouses to write SQL for. By default, all.
        keep: The columns to pass on. By default, the card's key, date and inputs.
        points: Add each feature's points.
        reasons: Add this many reasons for lost points.
        prefix: Put this before the name of each added column.
        woe: Add each feature's weight of evidence.
        exact_names: Keep the case of column names.
        max_psi: The limit of the PSI test.
        max_unseen: The limit of the test of unseen values, as a share of rows.
        check: Write nothing, and return what would change.
        force: Overwrite generated files that were edited.
        reset: Forget the earlier options. Otherwise one that is left out keeps its earlier value.
        allow_drop: Let a card with no cutoff, bands or target take away what the earlier card gave.
        **options: The column roles, where they differ from the card's.

    Example:
        sqlscore.to_dbt("card.json", "analytics", name="application", ref="stg_applications")
    """
    check_names(options, RoleOptions.__annotations__)
    card, folder = as_card(card), Project(project, name)
    stated = given(ref=ref, source=source, outcomes=outcomes, materialize=materialize, exact_names=exact_names)
    stated |= given(points=points, reasons=reasons, prefix=prefix, woe=woe, max_psi=max_psi, max_unseen=max_unseen)
    stated |= given(keep=[keep] if isinstance(keep, str) else keep, **options)
    if adapters is not None:
        stated["adapters"] = [dialect.name for dialect in adapter_dialects(adapters)]
    earlier = earlier_setup(folder.own_files(), name, card, None if reset else stated)
    remembered = earlier.updated(({"ref": None, "source": None} if ref or source else {}) | stated, _DEFAULTS)
    chosen = remembered | earlier.stand_ins(card, remembered)
    if all(each.get("materialize") in HISTORIES for each in (earlier.options, chosen)) and "key" not in chosen:
        # An existing table keeps its key, even if a later card names another.
        key = earlier.roles.get("key", "")
        chosen |= {"key": key} if key and key.lower() != (card.roles.key or "").lower() else {}
    plan = _plan(card, name, _DEFAULTS | chosen)
    setup = Setup.of(remembered, card, plan.roles(plan.dialects[0]))
    if not (allow_drop or check):
        earlier.refuse_losses(setup, without_outcomes=outcomes == "")
    changes = folder.update(_files(plan, setup), check, force)
    return replace(changes, kept={option: value for option, value in chosen.items() if option not in stated})


def _plan(card: Card, name: str, options: Options) -> Plan:
    if ("ref" in options) == ("source" in options):
        raise SqlscoreError("Name the rows to score with either --ref MODEL or --source SOURCE.TABLE.")
    outcomes, dataset = options.get("outcomes"), options["source"] if is_dataset(options.get("source")) else None
    options = options | ({"ref": f"{name}_dataset"} if dataset else {})
    return Plan(
        card=card,
        name=name,
        dataset=dataset,
        upstream=ref_call(options["ref"]) if "ref" in options else source_call(options["source"]),
        outcomes=(source_call if "." in outcomes else ref_call)(outcomes) if outcomes else outcomes,
        materialize=options["materialize"],
        dialects=adapter_dialects(options["adapters"]),
        keep=options.get("keep"),
        added=added_columns(options),
        exact_names=options["exact_names"],
        options=role_options(options),
        max_psi=options["max_psi"],
        max_unseen=options["max_unseen"],
    )


def _files(plan: Plan, setup: Setup) -> Files:
    name = plan.name
    models = {query: model_file(plan, query, setup) for query in plan.queries}
    if plan.dataset:
        models["dataset"] = dataset_model(plan, plan.dataset)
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
