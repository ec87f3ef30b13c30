from helpers import run

import sqlscore


def test_diff_says_how_auc_and_iv_moved(folder, loans):
    old = sqlscore.fit(loans, "bad", holdout=0.3, features=["income", "age"], output="old.json")
    new = sqlscore.fit(loans, "bad", holdout=0.3, features=["income"], max_bins=2, output="new.json")
    said = run("diff", "old.json", "new.json").stdout
    assert f"validation sample, AUC falls from {old.held_out[0].auc:.4f} to {new.held_out[0].auc:.4f}" in said
    assert f"The IV of income falls from {old['income'].iv:.3f} to {new['income'].iv:.3f}." in said
    assert f"age leaves the card, with an IV of {old['age'].iv:.3f}." in said
    assert "like for like" not in said
    figures = sqlscore.diff(old, new).figures.set_index(["figure", "of"])
    assert tuple(figures.loc["ks", "training"]) == (old.training.ks, new.training.ks)
    assert sqlscore.diff(old, old).summary == []


def test_diff_tells_when_the_figures_come_from_other_rows(card, loans):
    said = " ".join(sqlscore.diff(card, sqlscore.fit(loans, "bad", holdout=0.3)).summary)
    assert "not like for like" in said
    assert "Only the new card has validation figures" in said
