import runpy
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from sqlscore.card.features import Bin, BinnedFeature
from sqlscore.card.model import Card
from sqlscore.card.scorecard import Scorecard
from sqlscore.cli.app import app
from sqlscore.config.scale import PRESETS

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PUBLIC = ROOT.parent / "shared" / "data"
PUBLIC_SETS = {  # file: target, bad value, a column that is no feature
    "germancredit.csv": ("creditability", "bad", "personal_status_and_sex"),
    "taiwan_cards.csv": ("default.payment.next.month", None, "ID"),
    "polish_companies.csv": ("class", None, None),
    "credit_data.csv": ("Status", "bad", "column_1"),
}
AWKWARD_TEXTS = [
    "driver's mate",
    "a\\b",
    "50%",
    ":x",
    "{{ x }}",
    "=1+1",
    "<b>",
    "own, joint",
    "a%,%b",
    "missing",
    "a\nb",
]
AWKWARD_NAMES = ["order", "job type", 'a"b', "年龄", "a.b", "x */ y", "bad_", "score_2", "a\nTHEN b"]
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public data sets are not beside the project")
make_loans = runpy.run_path(str(EXAMPLES / "make_loans.py"))["loans"]


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*arguments):
    return run(*arguments, status=2).stderr


def public_frame(file):
    """Read a public set with pandas, taking NA and ? for missing in the numeric columns only."""
    frame = pd.read_csv(PUBLIC / file, dtype=str, keep_default_na=False)
    for name in frame:
        cells = frame[name].where(~frame[name].isin(["NA", "?"]))
        if pd.to_numeric(cells, errors="coerce").count() == cells.count():
            frame[name] = cells.map(float)
    return frame


def outcomes(name, *groups, times=1):
    """Build rows from (value, goods, bads)."""
    rows = [(value, bad) for value, goods, bads in groups for bad in [0] * goods + [1] * bads] * times
    return pd.DataFrame(rows, columns=[name, "bad"])


def line(kind, points, **rule):
    return Bin(**{"kind": kind, "points": points, "rows": 1, "goods": 1, "bads": 0, "woe": 0.0} | rule)


def number_feature(name, cuts, points, missing=0, special=(), **fields):
    bounds = pairwise([None, *cuts, None])
    bins = [line("range", each, lower=lower, upper=upper) for (lower, upper), each in zip(bounds, points, strict=True)]
    bins += [line("value", each, values=(value,)) for value, each in dict(special).items()]
    return BinnedFeature(name=name, type="number", bins=(*bins, line("missing", missing)), **fields)


def category_feature(name, points, missing=0, unseen=0, type="text", **fields):
    bins = [line("value", each, values=key if isinstance(key, tuple) else (key,)) for key, each in points.items()]
    bins += [line("missing", missing), line("unseen", unseen, seen=False, rows=0, goods=0)]
    return BinnedFeature(name=name, type=type, bins=tuple(bins), **fields)


def card_of(*features, base=500, **fields):
    return with_fields(Card(scorecard=Scorecard(scale=PRESETS["bank"], base_points=base, features=features)), **fields)


def with_fields(card, **fields):
    """Replace fields, in whichever part of the card they are."""
    fields = {"outcome" if name in ("target", "conditions") else name: value for name, value in fields.items()}
    for part in ("scorecard", "policy", "roles", "development"):
        own = {name: fields.pop(name) for name in getattr(card, part).__struct_fields__ if name in fields}
        card = getattr(card, f"with_{part}")(**own)
    assert not fields
    return card


def rules(card):
    """What two fits of the same rows must agree on."""
    features = [(f.name, f.type, [(b.kind, b.label, b.points, b.rows, b.bads) for b in f.bins]) for f in card.features]
    return card.base_points, features, card.bands


def only_bin(card, kind):
    (feature,) = card.features
    (bin,) = feature.of_kind(kind)
    return bin


def dropped(card):
    return {each.name: each.rule for each in card.dropped}
