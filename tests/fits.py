"""What the tests of fitting share."""

import numpy as np
import pandas as pd
import reference
import statsmodels.api as sm
from helpers import with_fields

import sqlscore
from sqlscore.card.table import to_csv


def with_risk(values, log_odds, seed=0, **columns):
    bad = np.random.default_rng(seed).random(len(values)) < 1 / (1 + np.exp(-np.asarray(log_odds, dtype=float)))
    return pd.DataFrame({"x": values, **columns, "bad": bad})


def woe_matrix(card, frame):
    lines = reference.lines_of(to_csv(card), frame)
    return sm.add_constant(pd.DataFrame({name: [float(line["woe"]) for line in each] for name, each in lines.items()}))


def names(card):
    return [feature.name for feature in card.features]


def feature_of(card, name):
    return card.features[names(card).index(name)]


def fitted(frame, name, options=(), **own):
    """Return one feature, fitted alone with these settings of its own."""
    return sqlscore.fit(frame, "bad", features=[name], feature={name: own}, **dict(options)).features[0]


def cuts(feature):
    return [bin.upper for bin in feature.of_kind("range")][:-1]


def points(feature, kind="range"):
    return [bin.points for bin in feature.of_kind(kind)]


def reason_for(card, name):
    return {each.name: each.reason for each in card.dropped}[name]


def without_settings(card):
    return with_fields(card, settings=None)
