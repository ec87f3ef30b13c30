"""The models: the compiler's queries, once for each adapter."""

import re

from sqlglot import exp

from sqlscore.deployment.setups import Setup
from sqlscore.errors import SqlscoreError
from sqlscore.formats.dbt.jinja import by_adapter, hole, string, strings, template
from sqlscore.formats.dbt.plan import Plan
from sqlscore.sql.core import nodes
from sqlscore.sql.core.ctes import shortened
from sqlscore.sql.core.nodes import Node, cast, op
from sqlscore.sql.dialects.base import Dialect
from sqlscore.sql.scoring.logs import all_equal, is_compared, is_latest, row_digest
from sqlscore.sql.scoring.scores import compile_scores, record_columns, refuse_clashes
from sqlscore.sql.statements import build_query, header

_LATEST = "sqlscore_is_latest"
SETUP_LINE = "-- Written with "
LOG_CONFIG = "materialized='incremental', incremental_strategy='append', full_refresh=false"
CONFIGS = {
    "view": "materialized='view'",
    "table": "materialized='table'",
    "incremental": "materialized='incremental', incremental_strategy='delete+insert'",
    "log": LOG_CONFIG,
}


def model_file(plan: Plan, query: str, setup: Setup) -> str:
    is_scores, reads_outcome = query == "scores", query in ("bands", "performance")
    config = CONFIGS[plan.materialize if is_scores or plan.materialize == "view" else "table"]
    config += ", on_schema_change='append_new_columns'" * (is_scores and plan.accumulates)
    # Braces in JSON strings are escaped, so that a user's text cannot become Jinja.
    options = re.sub(r'"(?:[^"\\]|\\.)*"', lambda text: text[0].replace("{", r"\u007b"), str(setup))
    lines = [header(plan.card), SETUP_LINE + options, f"{{{{ config({config}) }}}}"]
    lines.append(f"{{%- set upstream = {plan.upstream} %}}")
    if plan.outcomes and reads_outcome:
        lines.append(f"{{%- set outcomes = {plan.outcomes} %}}")
    if not is_scores:
        # Monitoring models run after the scores, but score the inputs again so that an earlier card's rows never count.
        lines.append(f"-- depends_on: {{{{ {plan.ref('scores')} }}}}")

    def body(dialect: Dialect) -> str:
        if is_scores and plan.accumulates:
            return _accumulating(plan, dialect)
        sql = template(model_query(plan, query, dialect), dialect)
        return sql if is_scores else _stand_ins(plan, dialect, reads_outcome) + sql

    return "\n".join([*lines, "", by_adapter(plan.dialects, body, plan.name), ""])


def model_query(plan: Plan, query: str, dialect: Dialect) -> exp.Select:
    if query == "scores" and plan.accumulates:
        return _recorded(plan, dialect)[0]
    keep = [column.name for column in plan.kept(dialect)]
    return build_query(query, plan.card, plan.relation(dialect), plan.roles(dialect), keep, plan.added)


def added_name(plan: Plan, name: str, dialect: Dialect) -> str:
    """Return the spelling of a column that the scores model adds."""
    return plan.relation(dialect).spelled(shortened(plan.added.prefix + name, dialect.name_bytes))


def _stand_ins(plan: Plan, dialect: Dialect, reads_outcome: bool) -> str:
    """As in `deploy`, a target or a weight that only the card names may be absent. dbt finds out as it runs."""
    card, optional = plan.card, []
    if card.roles.target and reads_outcome and plan.outcomes is None:
        type = "INT" if card.roles.target.type == "number" else card.roles.target.type.upper()
        optional.append((card.roles.target.column, dialect.render(cast(None, type)), "no row has an outcome"))
    if card.roles.weight and plan.options.get("weight") is None:
        optional.append((card.roles.weight, "1", "each row counts once"))
    entries = ", ".join(strings([name, plan.quoted(name, dialect), *rest]) for name, *rest in optional)
    return f"{{%- set upstream = {plan.name}_completed(upstream, [{entries}]) %}}\n" if optional else ""


def _recorded(plan: Plan, dialect: Dialect) -> tuple[exp.Select, list[str]]:
    """Every row says which card scored it and when. Also return the columns by which a later run knows it."""
    scores = compile_scores(
        plan.card, plan.relation(dialect), plan.kept(dialect), plan.added, record_columns(plan.card)
    )
    ctes, digest = scores.ctes, added_name(plan, "row_digest", dialect)
    refuse_clashes(list(scores.kept), [digest])
    # A column of integers would silently round the fractional points of a later card.
    columns = scores.kept | {
        ctes.relation.spelled(name): column.double if column.storage == "integer" else column.sql
        for name, column in scores.added.items()
    }
    for name in columns:
        if '"' in name:
            raise SqlscoreError(
                f"dbt cannot add rows to a table whose column {name!r} has a double quote in its name. "
                "Leave it out with --keep and without --points, or use --materialize table."
            )
    compared = [*scores.kept, *(ctes.relation.spelled(name) for name, c in scores.added.items() if is_compared(c))]
    hashed = row_digest([columns[name] for name in compared], dialect)
    recorded = ctes.define("recorded", nodes.select(columns | {digest: hashed}, ctes.last))
    return ctes.select([exp.Column(this=exp.Star(), table=nodes.name(recorded.name))]), compared


def _accumulating(plan: Plan, dialect: Dialect) -> str:
    """Write a row only if it differs from its key's latest: it is new, or its values or the card have changed.

    The values themselves are compared too, since a digest from another release or column type is another one.
    """
    query, compared = _recorded(plan, dialect)
    key = plan.relation(dialect).column(plan.key or "").sql
    digest, time = (added_name(plan, name, dialect) for name in ("row_digest", "scored_at"))
    recorded = query.ctes[-1].alias

    def same(names: list[str]) -> Node:
        ours, theirs = (dialect.comparable([nodes.column(n, table) for n in names]) for table in (recorded, "stored"))
        return all_equal(ours, theirs, dialect)

    flagged = nodes.select([exp.Star(), nodes.aliased(is_latest(nodes.column(time), key), _LATEST)], hole("this"))
    latest = nodes.subquery(nodes.select([exp.Star()], flagged, nodes.column(_LATEST)), "stored")
    same_digest = op(nodes.column(digest, recorded), "=", nodes.column(digest, "stored"))
    unchanged = nodes.all_of([same([key.name]), nodes.any_of([same_digest, same(compared)])])
    kept = strings([column.name for column in plan.kept(dialect)])

    lines = [template(query, dialect)]
    if dialect.name == "postgres":
        lines.insert(0, "{{ config(pre_hook='SET LOCAL extra_float_digits = 3') }}")  # or doubles compare rounded
    if plan.materialize == "incremental":
        lines.insert(0, f"{{{{ config(unique_key={strings([dialect.render(key)])}) }}}}")
    elif dialect.name == "snowflake":
        lines.insert(0, "{{ config(transient=false) }}")  # dbt's default has no Fail-safe
    check = f"{plan.name}_check_record(this, upstream, {string(digest)}, {kept}, {strings(compared)})"
    lines.append(f"{{%- if is_incremental() and {check} %}}")
    lines.append(f"LEFT JOIN {template(latest, dialect)}\nON {template(unchanged, dialect)}")
    lines.append(f"WHERE {template(nodes.is_null(nodes.column(_LATEST, 'stored')), dialect)}")
    return "\n".join([*lines, "{%- endif %}"])
