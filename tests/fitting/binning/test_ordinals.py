import random

import numpy as np
import pytest
from fits import with_risk

import sqlscore
from sqlscore.fitting.binning.ordinals import grade_order, natural_order


@pytest.mark.parametrize(
    ("ranked", "unranked"),
    [
        ("< 1 year|1 year|2 years|7 years|10+ years", ["n/a"]),
        ("0-5|6-10|over 10", ["unknown"]),
        ("... < 100 DM|100 <= ... < 500 DM|500 <= ... < 1000 DM|... >= 1000 DM", ["unknown/ no savings account"]),
        (
            "... < 0 DM|0 <= ... < 200 DM|... >= 200 DM / salary assignments for at least 1 year",
            ["no checking account"],
        ),
        ("<0|0<=X<200|>=200", ["no checking"]),
        ("<1|1<=X<4|4<=X<7|7<=X", []),
        ("10 days|3 weeks|6 months|1 year|18 months|2 years", []),
        ("3m|6m|1y|2y", []),
        ("under $10k|$10k-$20k|20-500k|$500k-$1M|$1M+", []),
        ("$0|$1-24,999|$25,000-49,999|$100,000+", ["Not displayed"]),
        ("bis 1.000 €|1.000 - 2.500 €|über 2.500 €", []),
        ("(-inf, -5]|(-5, 0.5]|(0.5, 100]|(100, inf)", []),
        ("(0,100]|(100,250]|(250,1000]", []),
        ("none|1|2|3 or more", []),
        ("1|2|3|>3", []),
        ("no more than 5|6 to 10|more than 10", []),
        ("c. 0-5|b. 6-10|a. 11+", []),
        ("1 child|2 children|10 children", []),
        ("до 1 года|1-3 года|более 3 лет", []),
    ],
)
def test_labels_are_ranked_in_whatever_order_they_come(ranked, unranked):
    labels = ranked.split("|") + unranked
    random.Random(0).shuffle(labels)
    assert natural_order(labels) == ranked.split("|")


@pytest.mark.parametrize(
    "labels",
    [
        "R001|R002|R010",
        "A11|A12|A14",
        "branch 7|branch 8|branch 12",
        "10001|94105|02139",
        "10001-1234|10002-4321|94105-0001",
        "100xx|941xx|021xx",
        "1A|2B|3C",
        "2020-01|2020-02|2020-03",
        "12 High Street|14 Mill Lane|3 Park Road",
        "rent|own|other",
        "current|paid|charged off|default|late 16-30 days|late 31-120 days",
    ],
)
def test_labels_that_merely_hold_digits_have_no_order(labels):
    assert natural_order(labels.split("|")) is None


@pytest.mark.parametrize(
    ("name", "ranked"),
    [
        ("sub_grade", "A1|A5|B1|C3|G2"),
        ("AgencyRating", "AAA|AA-|A+|A|BBB|BB+|B|CCC|D"),
        ("x", "Very Low|low|medium|high|VERY_HIGH"),
        ("x", "subprime|near-prime|prime|super-prime"),
    ],
)
def test_grades_are_ranked(name, ranked):
    assert grade_order(name, sorted([*ranked.split("|"), "unknown"], reverse=True)) == ranked.split("|")


def test_letters_are_no_grades_under_another_name():
    assert grade_order("operating_unit", list("ABCD")) is None


def test_only_neighbouring_grades_share_a_bin():
    rank = np.random.default_rng(0).integers(0, 5, 20_000)
    frame = with_risk(np.array(list("ABCDE"))[rank], np.array([-3, -2, -1, -2, -3])[rank])
    card = sqlscore.fit(frame.rename(columns={"x": "grade"}), "bad")
    assert [bin.values for bin in card.features[0].of_kind("value")] == [(each,) for each in "ABCDE"]
