"""A dataset's features against those of featuretools. Needs the peers' environment."""

import featuretools
import numpy as np
import pandas as pd
import pytest

import sqlscore

FEATURES = {  # ours: theirs
    'of = "count"': "COUNT(events)",
    'of = "distinct", column = "kind"': "NUM_UNIQUE(events.kind)",
    'of = "latest", column = "amount"': "LAST(events.amount)",
    **{
        f'of = "{of}", column = "amount"': f"{of.upper()}(events.amount)" for of in ("sum", "mean", "min", "max", "std")
    },
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("window", [None, "10 days"])
def test_features_equal_those_of_featuretools(window, tmp_path):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=40)
    rows = pd.DataFrame({"customer": range(60), "time": rng.choice(days[::6], 60)})
    # Half of the days have an event, so many lie on each edge of a window.
    events = pd.MultiIndex.from_product([range(60), days], names=["customer", "day"]).to_frame(index=False)
    events = events.sample(frac=0.5, random_state=0).assign(
        id=range(1200), amount=rng.normal(50, 40, 1200).round(2), kind=rng.choice(list("abcdefg"), 1200)
    )
    rows.to_parquet(tmp_path / "rows.parquet")
    events.to_parquet(tmp_path / "events.parquet")
    within = f', window = "{window}"' if window else ""
    (tmp_path / "dataset.toml").write_text(
        'rows = { source = "rows.parquet", key = "customer", date = "time" }\n'
        '[history.events]\nsource = "events.parquet"\non = "customer"\ndate = "day"\n[history.events.features]\n'
        + "".join(f"feature_{index} = {{ {each}{within} }}\n" for index, each in enumerate(FEATURES))
    )
    ours = sqlscore.dataset(tmp_path / "dataset.toml").sort_values("customer")

    entities = featuretools.EntitySet()
    entities.add_dataframe(rows[["customer"]].copy(), "customers", index="customer")
    entities.add_dataframe(events, "events", index="id", time_index="day")
    entities.add_relationship("customers", "customer", "events", "customer")
    entities.add_last_time_indexes()
    theirs, _ = featuretools.dfs(
        entityset=entities,
        target_dataframe_name="customers",
        cutoff_time=rows,
        include_cutoff_time=False,
        training_window=window,
        agg_primitives=["count", "num_unique", "last", "sum", "mean", "min", "max", "std"],
        trans_primitives=[],
        max_depth=1,
    )
    theirs = theirs.sort_index().astype({"NUM_UNIQUE(events.kind)": float}).fillna({"NUM_UNIQUE(events.kind)": 0})
    for index, name in enumerate(FEATURES.values()):
        np.testing.assert_allclose(
            ours[f"feature_{index}"].astype(float), theirs[name].astype(float), 1e-9, 0, True, name
        )
