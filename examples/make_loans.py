"""Write the synthetic loan files in this folder. No row is a real person's.

python examples/make_loans.py
"""

from pathlib import Path

import numpy as np
import pandas as pd


def loans(rows: int, seed: int = 0, first_month: str = "2024-01", months: int = 12) -> pd.DataFrame:
    """Return applications whose chance of default follows a known model."""
    rng = np.random.default_rng(seed)
    means = rng.standard_normal(rows)  # a hidden trait that the visible ones share

    def trait(loading: float) -> np.ndarray:
        return loading * means + np.sqrt(1 - loading**2) * rng.standard_normal(rows)

    age = np.clip(41 + 12 * trait(0.3), 18, 80).astype(int)
    income = np.where(rng.random(rows) < 0.07, np.nan, np.round(np.exp(10.6 + 0.5 * trait(0.5)), -2))
    utilisation = np.round(1 / (1 + np.exp(1.3 * trait(0.4))), 3)
    late_payments = rng.poisson(np.exp(-1.1 - 0.7 * trait(0.4)))
    months_on_file = np.where(rng.random(rows) < 0.08, -9, np.clip(70 + 35 * trait(0.3), 1, None).astype(int))
    housing = np.array(["with parents", "rent", "mortgage", "own"])[np.digitize(trait(0.35), [-1.2, 0.1, 1.0])]
    purposes = {"car": -0.2, "home improvement": -0.25, "debt consolidation": 0.2, "business": 0.6, "holiday": 0.1}
    purpose = rng.choice(list(purposes), rows, p=[0.3, 0.2, 0.3, 0.1, 0.1])
    log_odds = (
        -3.7
        + 0.0011 * (age - 52) ** 2
        + np.where(np.isnan(income), 0.45, -0.7 * (np.log(income) - 10.6))
        + 1.7 * utilisation
        + 0.4 * np.minimum(late_payments, 4)
        + np.where(months_on_file < 0, 0.7, -0.006 * (months_on_file - 70))
        + pd.Series(housing).map({"with parents": 0.35, "rent": 0.2, "mortgage": -0.15, "own": -0.35}).to_numpy()
        + pd.Series(purpose).map(purposes).to_numpy()
    )
    days = np.sort(rng.integers(0, round(30.4 * months), rows))
    return pd.DataFrame(
        {
            "loan_id": seed * 10**6 + np.arange(1, rows + 1),
            "applied_on": (pd.Timestamp(first_month) + pd.to_timedelta(days, "D")).date,
            "age": age,
            "sex": rng.choice(["F", "M"], rows),
            "income": pd.array(income, "Int64"),
            "utilisation": utilisation,
            "late_payments": late_payments,
            "months_on_file": months_on_file,
            "housing": housing,
            "purpose": purpose,
            "channel": rng.choice(["web", "branch", "broker"], rows),
            "bad": (rng.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int),
        }
    )


if __name__ == "__main__":
    loans(6000).to_csv(Path(__file__).with_name("loans.csv"), index=False)
    loans(4000, seed=1, first_month="2025-01", months=4).to_csv(Path(__file__).with_name("new_loans.csv"), index=False)
