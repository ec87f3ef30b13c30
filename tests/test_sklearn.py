import pickle

import numpy as np
import polars as pl
import pytest
from helpers import rules
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import sqlscore
from sqlscore.sklearn import ScorecardClassifier


def test_it_is_the_ordinary_card(loans, card):
    X, y = loans.drop(columns="bad"), loans.bad
    model = pickle.loads(pickle.dumps(ScorecardClassifier().fit(X, y)))
    scored = sqlscore.score(card, loans)
    assert (rules(model.card_), model.card_.roles.target) == (rules(card), card.roles.target)
    assert model.predict_score(pl.from_pandas(X)).tolist() == scored.score.tolist()
    assert model.predict_proba(X) == pytest.approx(np.c_[1 - scored.probability, scored.probability])
    assert 1 / (1 + np.exp(-model.decision_function(X))) == pytest.approx(scored.probability.to_numpy())
    assert model.predict(X).tolist() == (scored.probability > 0.5).tolist()


def test_cross_validation_and_grid_search(loans):
    X, y, folds = loans.drop(columns="bad"), loans.bad, KFold(2)
    expected = [
        roc_auc_score(y[test], -sqlscore.score(sqlscore.fit(loans.loc[train], "bad"), loans.loc[test]).score)
        for train, test in folds.split(X)
    ]
    assert cross_val_score(ScorecardClassifier(), X, y, cv=folds, scoring="roc_auc") == pytest.approx(expected)
    grid = {"max_features": [1, 6], "method": ["woe", "joint"]}
    assert (
        GridSearchCV(ScorecardClassifier(), grid, cv=folds, scoring="roc_auc").fit(X, y).best_params_["max_features"]
        == 6
    )


def test_a_pipeline_with_arrays_labels_and_weights(loans):
    X, y = loans[["age", "income", "utilisation"]].astype(float), np.where(loans.bad, "default", "paid")
    pipeline = make_pipeline(SimpleImputer(), ScorecardClassifier(bad="default", settings={"frequency_weights": True}))
    pipeline.fit(X, y, scorecardclassifier__sample_weight=np.where(loans.bad, 3, 1))
    assert pipeline[-1].card_.training.bads == 3 * loans.bad.sum()
    assert roc_auc_score(loans.bad, pipeline.predict_proba(X)[:, 0]) > 0.68
    assert roc_auc_score(y, pipeline.decision_function(X)) > 0.68
    assert set(pipeline.predict(X)) == {"default", "paid"}


def test_a_class_named_bad_is_bad(loans, card):
    model = ScorecardClassifier().fit(loans.drop(columns="bad"), np.where(loans.bad, "Bad", "Good"))
    assert rules(model.card_) == rules(card)


def test_a_leaking_column_is_left_out_aloud(loans):
    with pytest.warns(sqlscore.SqlscoreWarning, match="written_off is left out"):
        ScorecardClassifier().fit(loans.rename(columns={"bad": "written_off"}), loans.bad)


def test_wrong_input_is_refused(loans):
    X = loans.drop(columns="bad")
    for y, fault in ((loans.late_payments, "Only binary"), (np.where(loans.bad, "no", "yes"), "with bad=")):
        with pytest.raises(ValueError, match=fault):
            ScorecardClassifier().fit(X, y)
    with pytest.raises(ValueError, match="max_bins"):
        ScorecardClassifier(max_bins=1).fit(X, loans.bad)
