"""build.toml: its errors, and that `config` writes one that fits the same card."""

import re
import tomllib
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np
import pytest
from fits import cuts, feature_of, without_settings
from helpers import PUBLIC, PUBLIC_SETS, ROOT, needs_public_data, outcomes, refusal, run, with_fields
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sqlscore
from sqlscore import SqlscoreError
from sqlscore.config.settings import FeatureSettings, Settings

EVERYTHING = """
bad_when = "bad = 1"
where = "age > 18"
key = "loan_id"
date = "applied_on"
holdout = 0.2
out_of_time_from = 2024-11-01
protected = ["sex"]
special = [-9]
unseen = "worst"
max_reversal = 1
stepwise = "both"
rejects = "loans.csv"
reject_where = "utilisation > 0.9"
layout = "spread"
clamp = [450, 650]
reason_basis = "average"
scale = { base_score = 500, odds = 20, pdo = 40 }

[feature.age]
floor = { from = 62 }
trend = "monotone"
label = "Age \\"now\\""
reason = { code = "A", text = "Too young" }

[feature.income]
binning = "equal_width"
missing = { bin = 10000 }

[feature.late_payments]
type = "categorical"

[feature."debt strain"]
formula = "utilisation * 1000 / income"
binning = "chi_merge"
force = "in"

[feature.channel]
force = "out"
"""


def refitted(card, source, tmp_path):
    sqlscore.to_config(card, tmp_path / "again.toml")
    return sqlscore.fit(source, config=tmp_path / "again.toml")


@pytest.mark.parametrize("method", ["woe", "joint"])
@pytest.mark.parametrize("text", ['target = "bad"', EVERYTHING], ids=["defaults", "everything"])
def test_unedited_settings_reproduce_the_card(folder, text, method):
    Path("build.toml").write_text(text)
    card = sqlscore.fit("loans.csv", config="build.toml", method=method)
    again = refitted(card, "loans.csv", folder)
    assert with_fields(again, settings=None, dropped=()) == with_fields(card, settings=None, dropped=())
    assert all(old.reason in new.reason for old, new in zip(card.dropped, again.dropped, strict=True))
    assert sqlscore.to_config(again) == sqlscore.to_config(card)


@needs_public_data
@pytest.mark.parametrize("file", PUBLIC_SETS)
def test_public_cards_are_reproduced(file, tmp_path):
    target, bad, _ = PUBLIC_SETS[file]
    card = sqlscore.fit(PUBLIC / file, target, bad=bad, method="joint", holdout=0.2)
    again = refitted(card, PUBLIC / file, tmp_path)
    assert (again.features, again.base_points, again.held_out) == (card.features, card.base_points, card.held_out)


@pytest.mark.parametrize(
    "values",
    [
        ['driver\'s "mate"', "a\\b\n[feature.x]", "\x7f\x01年龄😀"],
        [True, False, None],
        [-7, None],
        ["07", "7", None],
        [1e-30, 2e-30, 1e22],
    ],
)
def test_odd_names_and_values_stay_what_they_are(values, tmp_path):
    frame = outcomes('a"b.c\n#', *((value, 100, 20 + 40 * place) for place, value in enumerate(values)))
    card = sqlscore.fit(frame, "bad")
    assert without_settings(refitted(card, frame, tmp_path)) == without_settings(card)


def test_the_loop_of_editing_a_cut(folder):
    text = run("config", "card.json").stdout
    stated = tomllib.loads(text)["feature"]["age"]["cuts"]
    Path("build.toml").write_text(text.replace(f"cuts = {stated}", "cuts = [25, 40.5]"))
    run("fit", "loans.csv", "--config", "build.toml", "-o", "new.json")
    old, new = sqlscore.load("card.json"), sqlscore.load("new.json")
    assert cuts(feature_of(new, "age")) == [25, 40.5]
    assert cuts(feature_of(new, "income")) == cuts(feature_of(old, "income"))


def test_options_win_over_the_file_and_python_has_the_same_settings(folder, loans):
    Path("build.toml").write_text('bad_when = "age > 30"\nmax_bins = 3\n[feature.age]\nlabel = "Age"\nmax_bins = 4')
    card = sqlscore.fit(loans, "bad", config="build.toml", max_bins=2, feature={"age": {"max_bins": np.int64(5)}})
    stated = Settings(target="bad", max_bins=2, feature={"age": FeatureSettings(label="Age", max_bins=5)})
    assert card == sqlscore.fit(loans, config=stated)
    assert [len(cuts(feature_of(card, name))) for name in ("age", "income")] == [4, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_bin = 5", "no setting 'max_bin'. Did you mean 'max_bins'?"),
        ("max_bins = 1", "max_bins: Expected `int` >= 2"),
        ("holdout = 30", "holdout: Expected `float` <= 0.9"),
        ('method = "jiont"', "method is one of joint, woe, not 'jiont'. Did you mean 'joint'?"),
        ('scale = "fico"', "scale must be one of bank"),
        ("scale = { base_score = 600, odds = 50 }", "scale: Object missing required field `pdo`"),
        ("clamp = [850, 300]", "clamp must run from low to high"),
        ("out_of_time_from = 2024-10-01", "out_of_time_from needs date"),
        ('date = "applied_on"\nout_of_time_from = "soon"', "out_of_time_from: Expected a date such as"),
        ("[feature.age]\ncut = [25]", "no setting 'feature.age.cut'. Did you mean 'cuts'?"),
        ("[feature.age]\nholdout = 0.2", "goes above the first [feature.NAME] line"),
        ("[feature.age]\ncuts = [40, 25]", "feature.age: cuts must rise, but 25 follows 40"),
        ("[feature.age]\ncuts = [25, inf]", "feature.age.cuts[1]"),
        ('[feature.age]\ntrend = "up"', "feature.age.trend is one of auto"),
        ("[feature.age]\ncuts = [25]\nfloor = { from = 62 }", "bounds (62) must be among the cuts"),
        ("[feature.aeg]\ncuts = [25]", "no column 'aeg'. Did you mean 'age'?"),
        ("[features.age]\ncuts = [25]", "[feature.NAME]"),
        ("[feature.housing]\ncuts = [25]", "'housing' holds no numbers, so cuts"),
        ('[feature.housing]\ngroups = [["own"], ["OWN"]]', "list 'OWN' twice"),
        ('[feature.age]\nformula = "income / 2"', "needs a name that no column"),
        ('[feature.leak]\nformula = "bad + 1"', "cannot read 'bad', which is the target"),
        ('[feature.odd]\nformula = "random() + age"', "It may use only"),
        ('[feature.bad]\nforce = "in"', "'bad' is the target"),
        ("max_bins = ", "line 2"),
    ],
)
def test_a_wrong_setting_is_named(folder, text, message):
    Path("build.toml").write_text(f'target = "bad"\n{text}\n')
    assert message in refusal("fit", "loans.csv", "--config", "build.toml", "-o", "new.json")


_KEYS = [field.encode_name for record in (Settings, FeatureSettings) for field in msgspec.structs.fields(record)]
_WORDS = ["", "age", "housing", "in", "joint", "worst", "rising", "equal_width", "categorical", "2024-06-01", "age > 9"]
_SCALARS = st.sampled_from([*_WORDS, True, False, 0, 1, 2, -1, 40, 0.5, 1e-9, 1e308, float("nan"), 10**30])
_TABLES = st.dictionaries(st.sampled_from(["bin", "from", "below", "points", "code", "age"]), _SCALARS, max_size=2)
_VALUES = _SCALARS | _TABLES | st.lists(_SCALARS | st.lists(_SCALARS, max_size=2), max_size=3)


def test_any_value_gives_a_card_or_a_plain_error(_loans):
    rows, outcomes = _loans[["applied_on", "age", "housing", "bad"]][::6], Counter()

    @settings(max_examples=150, derandomize=True)
    @given(st.sampled_from([*_KEYS, "numeric", "pdo", "monotone"]), _VALUES, st.sampled_from([None, "age", "housing"]))
    @example("max_bins", 2, None)
    @example("cuts", [40], "age")
    @example("missing", "worst", "housing")
    def check(key, value, feature):
        options = {"date": "applied_on"} | ({"feature": {feature: {key: value}}} if feature else {key: value})
        try:
            card = sqlscore.fit(rows, **{"target": "bad"} | options)
        except SqlscoreError as error:
            outcomes["named" if key in str(error) else "unnamed"] += 1
        else:
            assert tomllib.loads(sqlscore.to_config(card))["target"] == card.settings.target
            outcomes["fitted"] += 1

    check()
    assert outcomes["fitted"] >= 3 and outcomes["named"] > 5 * outcomes["unnamed"]


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs" / "settings.md").read_text(), re.MULTILINE))
    assert documented == set(_KEYS)
