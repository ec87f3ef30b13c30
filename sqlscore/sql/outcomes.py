"""Whether a row is bad, good or neither, in SQL."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlscore.card.features import Bin, Feature
from sqlscore.card.model import Conditions, Target
from sqlscore.card.values import NULL_SPELLINGS, FeatureType, Value, match_key, printed
from sqlscore.errors import SqlscoreError
from sqlscore.sql import nodes
from sqlscore.sql.dialects import FAULT_PREFIX, Dialect
from sqlscore.sql.formulas import compile_formula
from sqlscore.sql.keys import paired, plain_name
from sqlscore.sql.maturity import is_mature, latest_date
from sqlscore.sql.nodes import Node, call, case, cast, op
from sqlscore.sql.relation import Need, Relation
from sqlscore.sql.roles import Watch
from sqlscore.sql.rules import Rules
from sqlscore.sql.steps import Steps

__all__ = ["close_with_outcome", "is_mature", "outcome", "plain_name"]

_GOOD, _BAD, _NEITHER, _UNKNOWN = range(4)
_LONGEST_SHOWN = 60


def outcome(target: Target | Conditions, relation: Relation) -> Node:
    """Return 1 for a bad row, 0 for a good one and NULL for any other."""
    if isinstance(target, Target):
        return _sorted(relation, target.column, target.type, [target.good, target.bad], {_GOOD: 0, _BAD: 1}.get)
    tests = [compile_formula(formula, relation) for formula in (target.bad, target.good)]
    for formula, test in zip((target.bad, target.good), tests, strict=True):
        if test.storage != "boolean":
            raise SqlscoreError(f"{formula.sql!r} is not a condition, such as days_past_due >= 90.")
    return case([(tests[0].sql, 1), (tests[1].sql, 0)])


def close_with_outcome(steps: Steps, watch: Watch) -> Node | None:
    """Close the step of inputs, and return each row's outcome if there is one.

    A value of unknown meaning stops the query, but only in a row whose outcome would count.
    """
    if watch.outcome is None:
        steps.close("inputs")
        return None
    relation, dated = steps.relation, None
    if watch.window and watch.date:
        date = relation.date(watch.date).sql
        dated = steps.add("dated", date)
    code, value = _coded(watch.outcome, watch.outcomes or relation, watch.indeterminate)
    if watch.outcomes and watch.key:
        code, value = _joined(steps, watch.outcomes, watch.key, code, value)
    else:
        code, value = steps.add("outcome", code), steps.add("outcome_value", value)
        steps.close("inputs")
    stop = _stop(watch.outcome, value, steps.dialect)
    bad = nodes.switch(code, [(_GOOD, 0), (_BAD, 1), (_UNKNOWN, stop)])
    if not (watch.window and dated):
        return bad
    if watch.as_of:
        return case([(is_mature(dated, watch.window, watch.as_of), bad)])
    as_of = steps.reserve("as_of")
    steps.close("aged", join=(steps.aside("latest", latest_date(relation, date, as_of)), None, None))
    return case([(is_mature(dated, watch.window, nodes.column(as_of)), bad)])


def _sorted(
    relation: Relation,
    name: str,
    type: FeatureType,
    groups: Sequence[Sequence[Value]],
    result: Callable[[int], int | None],
) -> Node:
    """Return `result` of a value's code. `groups` holds the values of each code in turn."""
    line = partial(Bin, points=0, rows=0, goods=0, bads=0, woe=0)
    bins = [(line(kind="value", values=tuple(values)), code) for code, values in enumerate(groups) if values]
    bins += [(line(kind="missing"), _NEITHER), (line(kind="unseen"), _UNKNOWN)]
    feature = Feature(name=name, type=type, bins=tuple(bin for bin, _ in bins))
    (column,) = relation.read([Need(name, type, feature.values)])
    codes = {id(bin): code for bin, code in bins}
    return Rules(feature, column, relation.dialect).lookup(lambda bin: result(codes[id(bin)]))


def _coded(target: Target | Conditions, relation: Relation, indeterminate: Sequence[Value]) -> tuple[Node, Node]:
    """Return each row's code, and the value to name if that is unknown."""
    if isinstance(target, Target):
        named = {*map(match_key, target.good + target.bad)}
        neither = [*target.indeterminate, *(NULL_SPELLINGS if target.type == "text" else ())]
        groups = [target.good, target.bad, [each for each in neither if match_key(each) not in named]]
        return _sorted(relation, target.column, target.type, groups, int), relation.column(target.column).sql
    excused, unknown = [], []
    for name, type in (target.bad.inputs | target.good.inputs).items():
        known = target.known.get(name, ())
        if type == "text" and (known or indeterminate):
            left_out = [printed(each) for each in indeterminate]
            others = [each for each in (*known, *NULL_SPELLINGS) if match_key(each) not in map(match_key, left_out)]
            place = _sorted(relation, name, "text", [left_out, others], int)
            excused += [(op(place, "=", 0), _NEITHER)] if left_out else []
            unknown += [(op(place, "=", _UNKNOWN), cast(relation.column(name).sql, "TEXT"))] if known else []
    code = case([*excused, *((test, _UNKNOWN) for test, _ in unknown)], outcome(target, relation))
    return code, case(unknown) if unknown else cast(None, "TEXT")


def _stop(target: Target | Conditions, value: Node, dialect: Dialect) -> Node:
    if isinstance(target, Target):
        columns, advice = [target.column], "name it with --bad, --good or --indeterminate"
    else:
        columns, advice = list(target.known), "correct it, leave it out with --indeterminate, or fit again"
    shown = call("REPLACE", call("LEFT", cast(value, "TEXT"), _LONGEST_SHOWN), "\n", " ")
    rest = f"] in {' or '.join(map(plain_name, columns))} is not known to be bad, good or indeterminate: {advice}."
    message = op(op(f"{FAULT_PREFIX}The outcome [", "||", shown), "||", rest)
    return dialect.zero_unless(nodes.not_null(value), message)  # type: ignore[arg-type]


def _joined(steps: Steps, outcomes: Relation, key: str, code: Node, value: Node) -> tuple[Node, Node]:
    key_name, code_name, value_name = map(steps.reserve, ("outcome_key", "outcome", "outcome_value"))
    values = {code_name: code, value_name: cast(value, "TEXT")}
    ours, table, check = paired(steps, outcomes, key, values, key_name)
    ours = steps.add("key", ours)
    steps.close("inputs")
    found = nodes.select([nodes.column(name) for name in (key_name, *values)], table)
    steps.close("joined", join=(nodes.subquery(found, "found"), op(ours, "=", nodes.column(key_name)), "LEFT"))
    checked = steps.reserve("keys_checked")
    steps.close(
        "checked", join=(steps.aside("check", nodes.select({checked: nodes.column("checked")}, check)), None, None)
    )
    return op(nodes.column(code_name), "+", nodes.column(checked)), nodes.column(value_name)
