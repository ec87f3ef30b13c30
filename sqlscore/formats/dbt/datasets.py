"""The model that computes a card's features from a dataset file's sources."""

from sqlscore.deployment.datasets import dataset_with_types, named_query
from sqlscore.formats.dbt.jinja import by_adapter, template
from sqlscore.formats.dbt.plan import Plan, ref_call, source_call
from sqlscore.sources.datasets import Needs, table_name
from sqlscore.sql.dialects.base import Dialect
from sqlscore.sql.statements import header


def dataset_model(plan: Plan, path: str) -> str:
    """A source with a dot is a dbt source's table, and any other a model."""
    roles = plan.roles(plan.dialects[0])
    needs = Needs.of_views(plan.card, plan.keep, [roles.key, roles.date, roles.weight], plan.outcomes is None)
    dataset = dataset_with_types(path, needs.of(path), {})
    variables = {source: f"table_{number}" for number, source in enumerate(dataset.sources, 1)}
    calls = ((variable, table_name(source)) for source, variable in variables.items())
    lines = [
        f"{{%- set {variable} = {(source_call if '.' in name else ref_call)(name)} %}}" for variable, name in calls
    ]

    def body(dialect: Dialect) -> str:
        return template(named_query(dataset, lambda source: plan.relation(dialect, variables[source])), dialect)

    config = f"{{{{ config(materialized='view', tags=['{plan.name}']) }}}}"
    return "\n".join([header(plan.card), config, *lines, "", by_adapter(plan.dialects, body, plan.name), ""])
