"""Fitting and scoring files."""

import sys

from harness import Bench, faster, overhead

MILLION = 10**6


def fit(bench: Bench) -> None:
    """The headline: fit and score 1M rows of Parquet, and ten times as many."""
    train, holdout, card, model = bench.data(MILLION), bench.data(MILLION, seed=1), *_models(bench)
    tenfold = bench.ours("fit", bench.data(10 * MILLION), "--target", "bad", "-o", card)
    ours = bench.ours("fit", train, "--target", "bad", "-o", card)
    for library in ("fastbinning", "optbinning"):
        faster("fit, 1M × 30 Parquet", ours, library, bench.peer("fit", library, train, model))
    joint = bench.ours("fit", train, "--target", "bad", "--method", "joint", "-o", bench.folder / "joint.json")
    overhead("fit --method joint, 1M × 30", joint, "the default fit", ours)
    overhead("fit, 10M × 30 Parquet", tenfold, "fit on 1M rows", ours)

    scores, peer_scores = bench.folder / "scores.parquet", bench.folder / "peer_scores.parquet"
    tenfold = bench.ours("score", card, bench.data(10 * MILLION), "--keep", "id", "-o", scores)
    ours = bench.ours("score", card, holdout, "--keep", "id", "-o", scores)
    faster("score --keep id, 1M × 30 Parquet", ours, "optbinning", bench.peer("score", model, holdout, peer_scores))
    overhead("score --keep id, 10M × 30 Parquet", tenfold, "score on 1M rows", ours)
    aucs = [_auc(holdout, each) for each in (scores, peer_scores)]
    print(f"| holdout AUC, 1M × 30 | {aucs[0]:.4f} | optbinning | {aucs[1]:.4f} | {aucs[0] - aucs[1]:+.4f} |")


def shapes(bench: Bench) -> None:
    """Small, narrow, wide and CSV inputs."""
    card, model = _models(bench)
    for label, rows, libraries in (
        ("1k × 30 Parquet", bench.data(1000), ("optbinning", "fastbinning", "toad", "scorecardpy")),
        ("1M × 10 Parquet", bench.data(MILLION, 10), ("optbinning",)),
        ("100k × 500 Parquet", bench.data(100_000, 500), ("optbinning",)),
        ("1M × 30 CSV", bench.data(MILLION, suffix="csv"), ("optbinning",)),
    ):
        ours = bench.ours("fit", rows, "--target", "bad", "-o", card)
        for library in libraries:
            faster(f"fit, {label}", ours, library, bench.peer("fit", library, rows, model))


def unlike(bench: Bench) -> None:
    """Data unlike the generator's."""
    (card, model), usual = _models(bench), f"'{bench.data(MILLION)}'"
    texts = r"""'level ' || left(COLUMNS('.*_[12]$')::TEXT, 3) AS "text \0" """
    sets = {
        "1M × 20 text columns": (bench.derived("texts", f"SELECT id, month, bad, {texts} FROM {usual}"), []),
        "1M × 30, 1% bad": (
            bench.derived("rare", f"SELECT * REPLACE (bad * (hash(id) % 10 = 0)::INT AS bad) FROM {usual}"),
            [],
        ),
        "1M × 30, weighted": (
            bench.derived("weighted", f"SELECT *, 1 + id % 7 / 2 AS weight FROM {usual}"),
            ["--weight", "weight"],
        ),
    }
    if bench.public:
        target = bench.public.read_text().partition("\n")[0].split(",")[-1].strip()
        rows = f"read_csv('{bench.public}', nullstr = '?'), range(50)"
        query = f'SELECT "{target}" AS bad, COLUMNS(* EXCLUDE ("{target}", range)) * (1 + random() / 100) FROM {rows}'
        sets[f"{bench.public.stem} × 50 with jitter"] = bench.derived(bench.public.stem, query), []
    for label, (path, options) in sets.items():
        ours = bench.ours("fit", path, "--target", "bad", "-o", card, *options)
        faster(f"fit, {label}", ours, "optbinning", bench.peer("fit", "optbinning", path, model))


def huge(bench: Bench) -> None:
    """100M rows × 10 features, which needs 4 GB of disk."""
    rows, card = bench.data(100 * MILLION, 10), bench.folder / "huge.json"
    scan = bench.python(f"import duckdb; duckdb.sql(\"SELECT max(hash(COLUMNS(*))) FROM '{rows}'\").fetchall()")
    overhead(
        "fit, 100M × 10 Parquet", bench.ours("fit", rows, "--target", "bad", "-o", card), "DuckDB reading it", scan
    )
    scored = bench.ours("score", card, rows, "--keep", "id", "-o", bench.folder / "scores.parquet")
    overhead("score --keep id, 100M × 10 Parquet", scored, "DuckDB reading it", scan)


def copying(bench: Bench) -> None:
    """Scoring with every column passed on, beside DuckDB copying the file."""
    card = bench.card()
    for label, rows in (
        ("10M × 30 Parquet", bench.data(10 * MILLION)),
        ("1M × 30 CSV", bench.data(MILLION, suffix="csv")),
    ):
        out = bench.folder / f"copy{rows.suffix}"
        copy = bench.python(f"import duckdb; duckdb.sql(\"COPY (FROM '{rows}') TO '{out}'\")")
        overhead(f"score, {label}", bench.ours("score", card, rows, "-o", out), "DuckDB copying the file", copy)


def startup(bench: Bench) -> None:
    """Commands that read no rows."""
    card, floor = bench.card(), bench.process(sys.executable, "-c", "import sqlglot")
    for arguments in (["--help"], ["show", card], ["sql", card]):
        overhead(str(arguments[0]), bench.ours(*arguments), "import sqlglot", floor)


def _models(bench: Bench) -> tuple[object, object]:
    return bench.folder / "card.json", bench.folder / "model.pickle"


def _auc(rows: object, scores: object) -> float:
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    return roc_auc_score(pd.read_parquet(rows, columns=["bad"]).bad, -pd.read_parquet(scores).score)


CASES = [fit, shapes, unlike, copying, startup, huge]
