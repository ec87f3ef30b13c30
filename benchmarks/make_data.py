"""Write a synthetic credit bureau extract: python make_data.py OUT.parquet ROWS [--seed N] [--features N]"""

import argparse

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

BATCH = 250_000
EMPLOYERS = np.array([f"Sector {code:03d}" for code in range(120)])
GRADES = np.array(["E", "D", "C", "B", "A", "A+"])


def column(kind: int, z: np.ndarray, rng: np.random.Generator) -> tuple[str, pa.Array, np.ndarray]:
    """Return a name, the values for a latent trait z, and what they add to the log-odds of bad."""
    absent = rng.random(len(z)) < 0.1
    match kind:
        case 0:
            return "balance", pa.array(np.round(4000 * np.exp(-z), 2), mask=absent), np.where(absent, 0.2, -0.3 * z)
        case 1:
            return "bureau_score", pa.array(np.where(absent, 9999, 620 + 70 * z).astype("int32")), -0.35 * z * ~absent
        case 2:
            searches = rng.poisson(np.exp(0.3 - 0.5 * z))
            return "searches", pa.array(searches), 0.15 * np.minimum(searches, 6) - 0.2
        case 3:
            return "payment_ratio", pa.array(np.tanh(z / 2)), -0.5 * np.tanh(z / 2)
        case 4:
            return "years_employed", pa.array(np.round(np.exp(1.5 + 0.7 * z), 1)), -0.25 * np.minimum(z, 0.5)
        case 5:
            grade = np.digitize(z, [-1.5, -0.7, 0, 0.7, 1.5])
            return "grade", pa.array(GRADES[grade]), 0.3 - 0.12 * grade
        case 6:
            sector = (120 * rng.random(len(z)) ** 3).astype(int)
            return "employer", pa.array(EMPLOYERS[sector]), 0.3 * np.cos(sector * 2.3)
        case 7:
            return "limit", pa.array(500 * np.ceil(np.exp(2 + 0.6 * z))), 0.1 * z**2 - 0.15 * z - 0.1
        case 8:
            return "turnover", pa.array((3000 + 900 * z).astype("float32")), -0.2 * z
    return "unrelated", pa.array(rng.random(len(z))), 0 * z


def batch(first: int, rows: int, features: int, rng: np.random.Generator) -> pa.Table:
    standing, log_odds, columns = rng.standard_normal(rows), np.full(rows, -2.8), {}
    for index in range(features):
        name, values, effect = column(index % 10, 0.4 * standing + 0.92 * rng.standard_normal(rows), rng)
        columns[f"{name}_{index // 10}"] = values
        log_odds += effect * 0.6 ** (index // 10)
    month = (np.datetime64("2024-07") + rng.integers(0, 18, rows)).astype("datetime64[D]")
    bad = (rng.logistic(size=rows) < log_odds).astype("int8")
    return pa.table({"id": first + np.arange(rows), "month": month, "bad": bad, **columns})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("rows", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--features", type=int, default=30)
    options = parser.parse_args()
    generator = np.random.default_rng(options.seed)
    with pq.ParquetWriter(options.out, batch(0, 1, options.features, generator).schema) as writer:
        for start in range(0, options.rows, BATCH):
            writer.write_table(batch(start, min(BATCH, options.rows - start), options.features, generator))
