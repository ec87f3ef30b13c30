"""The models: the compiler's queries, once for each adapter."""

from sqlglot import exp

from sqlscore.errors import SqlscoreError
from sqlscore.formats.dbt.jinja import by_adapter, hole, string, strings, template
from sqlscore.formats.dbt.plan import Plan
from sqlscore.sql import nodes
from sqlscore.sql.dialects import Dialect
from sqlscore.sql.nodes import Node, call, cast, op
from sqlscore.sql.scores import Scores, compile_scores, record_columns, refuse_clashes
from sqlscore.sql.statements import build_query, header
from sqlscore.sql.steps import shortened

LOG_CONFIG = "materialized='incremental', incremental_strategy='append', full_refresh=false"
_CONFIGS = {
    "view": "materialized='view'",
    "table": "materialized='table'",
    "incremental": "materialized='incremental', incremental_strategy='delete+insert'",
    "log": LOG_CONFIG,
}


def model_file(plan: Plan, query: str) -> str:
    is_scores, reads_outcome = query == "scores", query in ("bands", "performance")
    config = _CONFIGS[plan.materialize if is_scores or plan.materialize == "view" else "table"]
    config += ", on_schema_change='append_new_columns'" * (is_scores and plan.accumulates)
    lines = [header(plan.card), f"{{{{ config({config}) }}}}", f"{{%- set upstream = {plan.upstream} %}}"]
    if plan.outcomes and reads_outcome:
        lines.append(f"{{%- set outcomes = {plan.outcomes} %}}")
    if not is_scores:
        # They wait for the scores and their tests, but score the inputs again, so that no earlier card's rows count.
        lines.append(f"-- depends_on: {{{{ {plan.ref('scores')} }}}}")

    def body(dialect: Dialect) -> str:
        if is_scores and plan.accumulates:
            return _accumulating(plan, dialect)
        sql = template(model_query(plan, query, dialect), dialect)
        return sql if is_scores else _stand_ins(plan, dialect, reads_outcome) + sql

    return "\n".join([*lines, "", by_adapter(plan.dialects, body, plan.name), ""])


def model_query(plan: Plan, query: str, dialect: Dialect) -> exp.Select:
    if query == "scores" and plan.accumulates:
        return _recorded(plan, dialect)
    keep = [column.name for column in plan.kept(dialect)]
    return build_query(query, plan.card, plan.relation(dialect), plan.watch(dialect), keep, plan.added)


def added_name(plan: Plan, name: str, dialect: Dialect) -> str:
    """Return the spelling of a column that the scores model adds."""
    return plan.relation(dialect).spelled(shortened(plan.added.prefix + name, dialect.name_bytes))


def _stand_ins(plan: Plan, dialect: Dialect, reads_outcome: bool) -> str:
    """As in `deploy`, a target or a weight that only the card names may be absent. dbt finds out as it runs."""
    card, optional = plan.card, []
    if card.target and reads_outcome and plan.outcomes is None:
        type = "INT" if card.target.type == "number" else card.target.type.upper()
        optional.append((card.target.column, dialect.render(cast(None, type)), "no row has an outcome"))
    if card.weight and plan.options.get("weight") is None:
        optional.append((card.weight, "1", "each row counts once"))
    entries = ", ".join(strings([name, plan.quoted(name, dialect), *rest]) for name, *rest in optional)
    return f"{{%- set upstream = {plan.name}_completed(upstream, [{entries}]) %}}\n" if optional else ""


def _recorded(plan: Plan, dialect: Dialect) -> exp.Select:
    """Every row says which card scored it and when, and has a digest by which a later run knows it."""
    scores = compile_scores(
        plan.card, plan.relation(dialect), plan.kept(dialect), plan.added, record_columns(plan.card)
    )
    steps, digest = scores.steps, added_name(plan, "row_digest", dialect)
    refuse_clashes(list(scores.kept), [digest])
    # A column of integers would silently round the fractional points of a later card.
    columns = scores.kept | {
        steps.relation.spelled(name): column.double if column.storage == "integer" else column.sql
        for name, column in scores.added.items()
    }
    for name in columns:
        if '"' in name:
            raise SqlscoreError(
                f"dbt cannot add rows to a table whose column {name!r} has a double quote in its name. "
                "Leave it out with --keep and without --points, or use --materialize table."
            )
    steps.define("recorded", nodes.select(columns | {digest: _digest(scores)}, steps.last))
    return steps.select([exp.Star()])


def _digest(scores: Scores) -> Node:
    """Each value is hashed on its own, which keeps it apart from its neighbours and NULL apart from any text."""
    decided = [
        column.sql
        for column in scores.added.values()
        if column.name not in ("probability", "scored_at") and not column.name.startswith("woe_")
    ]
    texts = [cast(value, "TEXT") for value in (*scores.kept.values(), *decided)]
    parts = [call("COALESCE", call("MD5", text), "-") for text in texts]
    while len(parts) > 50:  # Postgres limits the number of arguments
        parts = [call("CONCAT", *parts[start : start + 50]) for start in range(0, len(parts), 50)]
    return call("MD5", call("CONCAT", *parts))


def _accumulating(plan: Plan, dialect: Dialect) -> str:
    """Write a row only if it differs from its key's latest: it is new, or its values or the card have changed."""
    query = _recorded(plan, dialect)
    key = plan.relation(dialect).column(plan.key or "").sql
    digest, time = (added_name(plan, name, dialect) for name in ("row_digest", "scored_at"))
    is_latest = op(nodes.column(time), "=", nodes.over(call("MAX", nodes.column(time)), [key]))
    earlier = nodes.select({"known": nodes.column(digest), "is_latest": is_latest}, hole("this"))
    same = op(nodes.column("known", "rows"), "=", nodes.column(digest, query.ctes[-1].alias))
    unchanged = nodes.select([1], earlier, nodes.all_of([nodes.column("is_latest", "rows"), same]))

    lines = [template(query, dialect), "{%- if is_incremental() %}"]
    if plan.materialize == "incremental":
        lines.insert(0, f"{{{{ config(unique_key={strings([dialect.render(key)])}) }}}}")
    elif dialect.name == "snowflake":
        lines.insert(0, "{{ config(transient=false) }}")  # dbt's default has no Fail-safe
    lines.append(f"{{%- do {plan.name}_check_record(this, {string(digest)}) %}}")
    lines.append(f"WHERE {template(exp.Not(this=exp.Exists(this=unchanged)), dialect)}")
    return "\n".join([*lines, "{%- endif %}"])
