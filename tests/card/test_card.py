import json
import random
from collections import Counter
from pathlib import Path

import pytest
from helpers import card_of, number_feature, refusal, run, with_fields

import sqlscore
from sqlscore import SqlscoreError


def test_a_card_survives_a_round_trip_and_has_one_line_per_bin(card, folder):
    assert sqlscore.load("card.json") == card
    text = Path("card.json").read_text()
    assert sum(line.strip().startswith('{"kind"') for line in text.splitlines()) == sum(
        len(f.bins) for f in card.features
    )
    assert json.loads(text)["development"]["settings"]["min_marginal_iv"] == 0.002


def test_the_fingerprint_follows_the_scores_only(card):
    assert with_fields(card, dropped=(), bands=()).fingerprint == card.fingerprint
    variants = [[[0.3], [1, 2]], [[0.31], [1, 2]], [[0.3], [1, 3]]]
    assert len({card_of(number_feature("x", *variant)).fingerprint for variant in variants}) == 3


def test_the_points_table_as_a_frame_and_in_a_notebook(card):
    table = sqlscore.points_table(card)
    assert list(table)[:4] == ["feature", "kind", "bin", "points"]
    assert (table.groupby("feature").rows.sum() == 6000).all()
    assert card._repr_html_().count("<tr>") == 2 + sum(len(feature.bins) for feature in card.features)


def first_bin(fields):
    return next(feature for feature in fields["scorecard"]["features"] if feature["name"] == "utilisation")["bins"][0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda fields: fields.update(format_version=99), "format version 99"),
        (lambda fields: fields.pop("format_version"), "not a sqlscore card"),
        (lambda fields: fields["scorecard"].pop("base_points"), "base_points"),
        (lambda fields: fields["scorecard"].update(features=[]), "0 features"),
        (lambda fields: fields["scorecard"]["features"].append(fields["scorecard"]["features"][0]), "appears twice"),
        (lambda fields: fields["scorecard"]["features"][0]["bins"].pop(), "exactly one bin"),
        (lambda fields: fields["scorecard"]["scale"].update(pdo=0), "scale.pdo"),
        (lambda fields: first_bin(fields).update(upper=0.99), "'utilisation' has overlapping ranges"),
        (lambda fields: first_bin(fields).update(upper=-1), "'utilisation' has a gap"),
        (lambda fields: first_bin(fields).update(points=float("nan")), "not a finite number"),
        (lambda fields: first_bin(fields).update(points=float("inf")), "not a finite number"),
        (lambda fields: first_bin(fields).update(points="1; DROP TABLE x"), "points"),
        (lambda fields: first_bin(fields).update(pionts=1), "Did you mean 'points'?"),
    ],
)
def test_a_damaged_card_is_refused_by_name(folder, damage, message):
    fields = json.loads(Path("card.json").read_text())
    damage(fields)
    Path("card.json").write_text(json.dumps(fields))
    assert message in refusal("score", "card.json", "loans.csv", "-o", "out.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 1, "sca', "damaged"),
        ("[" * 10**5, "nested too deeply"),
        (" " * 2**26, "larger than"),
        ('{"format_version": 1, "base_points": 1, "base_points": 2}', "'base_points' twice"),
    ],
    ids=range(4),
)
def test_what_is_no_card_is_refused(folder, content, message):
    Path("card.json").write_text(content)
    assert message in refusal("show", "card.json")


def test_a_card_made_in_python_is_checked_too():
    with pytest.raises(SqlscoreError, match="empty range"):
        sqlscore.to_sql(card_of(number_feature("x", [2, 1], [1, 2, 3])), "rows")


JUNK = [None, True, -1, 0, 1.5, 1e308, 10**400, "", "x", "\ud800", "\0", [], [None], {}, {"a": 1}]


def mutated(fields, chance):
    """Replace or remove one value at any depth."""
    node = fields
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and chance.random() < 0.9):
            break
        node = node[key]
    if chance.random() < 0.5:
        node[key] = chance.choice(JUNK)
    else:
        del node[key]
    return fields


def test_a_mutated_card_gives_a_result_or_a_clear_error(folder, card, loans):
    original, chance, outcomes = Path("card.json").read_text(), random.Random(0), Counter()
    expected = sqlscore.score(card, loans[:20]).score
    for _ in range(300):
        Path("card.json").write_text(json.dumps(mutated(json.loads(original), chance)))
        try:
            changed = sqlscore.load("card.json")
        except SqlscoreError as error:
            assert "card.json" in str(error)
            outcomes["refused"] += 1
            continue
        run("show", "card.json")
        try:
            scores = sqlscore.score(changed, loans[:20], reasons=2).score
        except SqlscoreError:
            assert changed.fingerprint != card.fingerprint
            continue
        assert scores.between(*changed.score_range).all()
        assert changed.fingerprint != card.fingerprint or scores.equals(expected)
        outcomes["same" if changed.fingerprint == card.fingerprint else "changed"] += 1
    assert outcomes["refused"] > 100 and outcomes["same"] > 20 and outcomes["changed"] > 0
