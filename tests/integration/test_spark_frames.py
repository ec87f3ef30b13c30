"""What is particular to Spark. `make test-spark` also runs the engine-independent suite on it."""

import pandas as pd
import pytest
from helpers import card_of, category_feature, number_feature, rules

import sqlscore
from sqlscore import SqlscoreWarning


def test_a_spark_frame_is_fitted_scored_and_monitored_in_place(spark, card, loans):
    spark.load("loans", loans)
    frame = spark.session.table("loans")
    assert rules(sqlscore.fit(frame, "bad")) == rules(card)
    with pytest.warns(SqlscoreWarning, match="housing"):
        scored = sqlscore.score(card, frame.replace("own", "boat"), keep=["loan_id"])
    expected = sqlscore.score(card, loans.replace("own", "boat"))
    assert [row.score for row in scored.orderBy("loan_id").collect()] == expected.score.tolist()
    monitored = sqlscore.monitor(card, frame.drop("bad"), outcomes=frame.select("loan_id", "bad"))
    assert monitored.periods.auc.tolist() == pytest.approx(sqlscore.monitor(card, loans).periods.auc.tolist())


def test_views_and_tables(spark, card, loans):
    spark.load("loans", loans)
    for _ in range(2):
        sqlscore.deploy(card, "loans", db=spark.session, name="app")
    assert sqlscore.verify(card, spark.session, "app").differences == []
    for mode in ({}, {"replace": True}, {"append": True}):
        sqlscore.score(card, "loans", db=spark.session, into="log", **mode)
    assert spark.run("SELECT count(*) FROM log").iloc[0, 0] == 12_000


def test_variables_are_not_expanded_and_long_sums_keep_their_places(spark):
    texts = category_feature("t", {"${spark.master}": 1})
    card = card_of(texts, *(number_feature(f"x{n}", [0], [0, 10.123456789]) for n in range(60)), base=0)
    spark.load("rows", pd.DataFrame([{"t": "${spark.master}"} | {f"x{n}": 1 for n in range(60)}]))
    assert sqlscore.score(card, "rows", db=spark.db).first().score == 608.40740734
