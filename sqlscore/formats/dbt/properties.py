"""The properties file: what dbt docs shows of each model, column, test and macro."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from sqlscore.card.features import Bin, Feature
from sqlscore.card.model import Card
from sqlscore.formats.dbt.jinja import escaped
from sqlscore.formats.dbt.models import added_name, model_query
from sqlscore.formats.dbt.plan import Plan
from sqlscore.sql.dialects import DUCKDB
from sqlscore.values import printed

_MODELS = {
    "bands": "One row for each period and score band, from the riskiest: volumes, bad rates, lift and KS.",
    "psi": "One row for each period: how far the scores have moved from the card's baseline.",
    "drift": "One row for each period and feature: how far its values have moved from the card's baseline.",
    "performance": "One row for each period: how well the score ranks the rows whose outcome is known.",
}
_SCORES = {
    "view": "One row for each upstream row, with its score.",
    "table": "One row for each upstream row, with its score.",
    "incremental": "The latest score of each key, with the card that gave it.",
    "log": "A log of decisions. A key gets a new row when its values or the card change, and no row is ever removed.",
}
_ADDED = {
    "score": "The base points plus the points of each feature. Higher is safer.",
    "probability": "The probability of bad that the score stands for. NULL if the card has no scale.",
    "decision": "approve at or above the cutoff, decline below it, and refer if the card has no evidence for a value.",
    "card_fingerprint": "The card that scored this row.",
    "scored_at": "When this row was scored.",
    "row_digest": "A hash of this row's values and card, by which a later run knows that nothing has changed.",
}
_FIGURES = {
    "period": "The first day of the period. NULL for rows that have no date.",
    "band": "The score band. 1 is the riskiest.",
    "score_from": "Where the band begins. NULL for the first.",
    "score_to": "Where the next band begins. NULL for the last.",
    "rows": "The number of rows, or the sum of their weights.",
    "share": "The band's share of the period's rows.",
    "baseline_share": "The band's share of the card's baseline.",
    "goods": "The rows that are known to be good.",
    "bads": "The rows that are known to be bad.",
    "bad_rate": "Bads as a share of the rows whose outcome is known.",
    "expected_bad_rate": "The mean probability of bad.",
    "lift": "The band's bad rate over the period's.",
    "cumulative_goods": "The share of the period's goods that are in this band or a riskier one.",
    "cumulative_bads": "The share of the period's bads that are in this band or a riskier one.",
    "ks": "The gap between the cumulative shares of bads and goods: at this band, or for a period the widest.",
    "psi": "The population stability index against the card's baseline.",
    "feature": "The feature's name in the card.",
    "points_shift": "The change in the feature's mean points since the baseline.",
    "missing_share": "The share of rows whose value is missing.",
    "unseen_share": "The share of rows whose value the card never saw.",
    "auc": "The chance that a good scores above a bad, with ties as halves.",
    "gini": "2 × AUC − 1.",
    "approval_rate": "The share of rows that the card approves. A referred row is not approved.",
    "refer_rate": "The share of rows that the card refers.",
    "expected_bads": "The sum of the probabilities of bad over the rows whose outcome is known.",
    "approved_bad_rate": "The bad rate of the approved rows.",
    **{f"overall_{name.lower()}": f"{name} over all periods." for name in ("AUC", "Gini", "KS")},
    **{f"baseline_{name.lower()}": f"{name} when the card was built." for name in ("AUC", "Gini", "KS")},
}


class _Dumper(yaml.SafeDumper):
    """Indents lists and writes long text as blocks, as dbt's own examples do."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # YAML takes three more characters for line breaks, and keeps them only within double quotes.
        style = '"' if re.search("[\x85\u2028\u2029]", value) else "|" if "\n" in value else style
        return super().represent_scalar(tag, value, style)


def as_yaml(sections: Mapping[str, Any]) -> str:
    return yaml.dump({"version": 2, **sections}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)


def properties(plan: Plan, tests: Mapping[str, str]) -> dict[str, Any]:
    macro = {
        "name": f"{plan.name}_score",
        "description": f"The score of the card {plan.card.fingerprint} as one SQL expression.",
        "arguments": [
            {"name": "alias", "type": "optional[string]", "description": "The table that holds the inputs."},
            {"name": "columns", "type": "dict[string, string]", "description": "SQL to read in place of an input."},
        ],
    }
    return {
        "models": [_model(plan, query) for query in plan.queries],
        "macros": [macro],
        "data_tests": [{"name": name, "description": description} for name, description in tests.items()],
    }


def _model(plan: Plan, query: str) -> dict[str, Any]:
    is_scores = query == "scores"
    meanings = _score_columns(plan) if is_scores else _FIGURES
    select = model_query(plan, query, DUCKDB)
    columns = []
    for name in (select.ctes[-1].this if select.is_star else select).named_selects:
        column: dict[str, Any] = {"name": escaped(name), "description": escaped(meanings.get(name, ""))}
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            column["quote"] = True
        elif is_scores and name == added_name(plan, "score", DUCKDB):
            column["data_tests"] = ["not_null"]
        columns.append(column)
    description = f"{_SCORES[plan.materialize]}\n\n{_points_table(plan.card)}" if is_scores else _MODELS[query]
    return {
        "name": plan.model(query),
        "description": escaped(description),
        "config": {"tags": [plan.name], "meta": {"card_fingerprint": plan.card.fingerprint}},
        "columns": columns,
    }


def _score_columns(plan: Plan) -> dict[str, str]:
    added = dict(_ADDED)
    for feature in plan.card.features:
        added[f"points_{feature.name}"] = f"The points for {_markdown(feature.name)}."
        added[f"woe_{feature.name}"] = f"The weight of evidence of {_markdown(feature.name)}."
    for rank in range(1, plan.added.reasons + 1):
        added[f"reason_{rank}"] = f"Reason {rank} for lost points, the greatest first. NULL if there is none."
        added[f"reason_{rank}_text"] = f"Reason {rank} in words."
    roles = plan.roles(DUCKDB)
    meanings = dict.fromkeys(plan.card.inputs, "An input of the card, as upstream has it.")
    meanings |= {roles.date or "": "The date that decides the row's period.", roles.key or "": "Identifies the row."}
    kept = {column.name: meanings.get(column.name, "As upstream has it.") for column in plan.kept(DUCKDB)}
    return {added_name(plan, name, DUCKDB): meaning for name, meaning in added.items()} | kept


def _points_table(card: Card) -> str:
    low, high = card.score_range
    facts = [f"Card `{card.fingerprint}`. Scores run from {low:g} to {high:g}, and higher is safer."]
    facts += [card.scale.meaning] if card.scale else []
    facts += [f"The sum is held from {clamp[0]:g} to {clamp[1]:g}."] if (clamp := card.scorecard.clamp) else []
    facts += [f"The cutoff is {printed(card.cutoff)}."] if card.cutoff is not None else []
    rows = [("Feature", "Bin", "Points"), ("---", "---", "---:"), ("Base points", "", printed(card.base_points))]
    rows += [row for feature in card.features for row in _feature_rows(feature)]
    return "\n".join([" ".join(facts), "", *(f"| {' | '.join(row)} |" for row in rows), ""])


def _feature_rows(feature: Feature) -> Iterator[tuple[str, str, str]]:
    def points(bin: Bin) -> str:
        return printed(bin.points) if feature.fixed_points(bin) is not None else str(feature.points_rule)

    title = _markdown(feature.name + (f" = {feature.formula.sql}" if feature.formula else ""))
    for index, bin in enumerate(feature.bins):
        yield "" if index else title, _markdown(bin.label) if bin.values else bin.label, points(bin)
    if feature.plausible_label:
        yield "", f"Plausible: {feature.plausible_label}. Any other number is referred.", ""


def _markdown(text: str) -> str:
    """Character references keep text from becoming a tag, a link or the end of a cell."""
    return re.sub(r"[\x00-\x1f\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", text)
