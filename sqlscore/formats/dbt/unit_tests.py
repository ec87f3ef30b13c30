"""Unit tests of the scores model. Their input is SQL, so the types of the real upstream columns do not matter."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from sqlscore.formats.dbt.jinja import escaped, template
from sqlscore.formats.dbt.models import added_name
from sqlscore.formats.dbt.plan import Plan
from sqlscore.formats.dbt.probing import Batch
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node
from sqlscore.sql.dialects import POSTGRES
from sqlscore.sql.dialects.base import Dialect
from sqlscore.values import printed


def unit_tests(plan: Plan, batches: Sequence[Batch]) -> list[dict[str, Any]]:
    return [
        {
            "name": f"{plan.name}_probes" + f"_{number}" * (number > 1),
            "description": "Values on and beside every rule of the card get the points that the card prints.",
            "model": plan.model("scores"),
            "config": {"tags": [plan.name]},
            **({"overrides": {"macros": {"is_incremental": False}}} if plan.accumulates else {}),
            "given": [{"input": plan.upstream, "format": "sql", "rows": _given(plan, batch)}],
            "expect": {"format": "csv", "rows": escaped(_expected(plan, batch))},
        }
        for number, batch in enumerate(batches, 1)
    ]


def _columns(plan: Plan, batch: Batch, dialect: Dialect) -> dict[str, Node]:
    """A kept column that is no input holds the row's number."""
    number, *inputs = batch.relation.columns
    relation = plan.relation(dialect)
    kept = {column.name: number.sql for column in plan.kept(dialect)}
    return kept | {relation.column(column.name).name: column.sql for column in inputs}


def _given(plan: Plan, batch: Batch) -> str:
    """dbt renders this twice: with the YAML file, which chooses the spelling of the names, and then as a model."""

    def names(dialect: Dialect) -> str:
        return escaped(template(nodes.select(_columns(plan, batch, dialect)), dialect))

    rows = escaped(template(batch.table, POSTGRES))
    return (
        "".join(
            f"{{% if target.type == '{dialect.name}' %}}{names(dialect)}\n{{% endif %}}" for dialect in plan.dialects
        )
        + f"FROM {rows}\n"
    )


def _expected(plan: Plan, batch: Batch) -> str:
    """Leave out what EXP computes, and what dbt cannot quote. It matches these names without regard to case."""
    columns: dict[str, list[Any]] = {}
    numbered = [name for name, sql in _columns(plan, batch, POSTGRES).items() if sql is batch.relation.columns[0].sql]
    columns |= {name: list(range(len(batch.results))) for name in numbered[:1]}
    # The points of a line can be a negative zero, which dbt tells from zero. The score covers them.
    inexact = {"probability", *(f"points_{feature.name}" for feature in plan.card.features if feature.points_rule)}
    for name in batch.results[0]:
        spellings = {added_name(plan, name, dialect).lower() for dialect in plan.dialects}
        if name not in inexact and not name.startswith("woe_") and len(spellings) == 1:
            columns[spellings.pop()] = [row[name] for row in batch.results]
    cells = {name: ["" if each is None else printed(each) for each in values] for name, values in columns.items()}
    usable = {name: texts for name, texts in cells.items() if '"' not in name and "\\" not in "".join(texts)}
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([usable, *zip(*usable.values(), strict=True)])
    return text.getvalue()
