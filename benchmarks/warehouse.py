"""A real PostgreSQL server on loopback."""

import sys
from functools import partial

from harness import HERE, Bench, Cost, faster, overhead

sys.path.insert(0, str(HERE.parent / "tests"))


def by_hand(card) -> str:
    """Return the score as a team would type it: one flat sum of CASEs, with no care for NaN or spelling."""
    cases = []
    for feature in card.features:
        whens = [f"WHEN {feature.name} IS NULL THEN {feature.of_kind('missing')[0].points}"]
        whens += [
            f"WHEN {feature.name} IN ({', '.join(map(repr, b.values))}) THEN {b.points}"
            for b in feature.of_kind("value")
        ]
        whens += [f"WHEN {feature.name} < {b.upper} THEN {b.points}" for b in feature.of_kind("range")[:-1]]
        cases.append(
            f"CASE {' '.join(whens)} ELSE {(feature.of_kind('range') or feature.of_kind('unseen'))[-1].points} END"
        )
    return " + ".join([str(card.base_points), *cases])


def postgres(bench: Bench) -> None:
    import psycopg
    import pyarrow.parquet
    from postgres_server import running_server
    from warehouses import PostgresWarehouse

    import sqlscore

    card, out = bench.card(), bench.folder
    with running_server("shared_buffers=1GB") as server:
        url = f"{server}/postgres"
        warehouse = PostgresWarehouse(url)
        warehouse.load("loans", pyarrow.parquet.read_table(bench.data(10**6)))
        warehouse.run("VACUUM loans")
        sqlscore.deploy(card, "loans", db=url, name="app")
        with psycopg.connect(url) as connection:
            flat, view = (
                bench.call(partial(connection.execute, query, prepare=False))
                for query in (
                    f"SELECT sum({by_hand(sqlscore.load(card))}) FROM loans",
                    "SELECT sum(score), sum(probability) FROM app_scores",
                )
            )
            overhead("Postgres view with probability, 1M × 30", view, "one flat CASE sum", flat)
            for name in ("bands", "psi", "drift", "performance"):
                cost = bench.call(partial(connection.execute, f"SELECT * FROM app_{name}", prepare=False))
                overhead(f"Postgres view of {name}", cost, "one flat CASE sum", flat)

        def seconds(*arguments: object) -> Cost:
            return Cost(bench.ours(*arguments, "--db", url).seconds)  # its memory would be this process's

        theirs = bench.peer("fit", "optbinning", url.replace("postgresql", "postgresql+psycopg"), out / "model.pickle")
        faster(
            "fit in Postgres, 1M × 30",
            seconds("fit", "loans", "--target", "bad", "-o", out / "card.json"),
            "read_sql, optbinning",
            theirs,
        )
        for arguments in (
            ["score", "--keep", "id", "-o", out / "scores.parquet"],
            ["evaluate"],
            ["monitor", "--format", "json"],
        ):
            overhead(f"{arguments[0]} in Postgres", seconds(*arguments, card, "loans"), "one flat CASE sum", flat)


CASES = [postgres]
