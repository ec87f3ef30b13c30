"""Write a small synthetic lender's raw tables beside this file: python make_lender.py

Each customer has a hidden risk. It shows a little in the application, more in the current account and the enquiries
before it, and most in the returned payments that follow arrears, which a card must never see.
"""

from pathlib import Path

import numpy as np
import pandas as pd

START, LAST_MONTH = np.datetime64("2023-01-01"), np.datetime64("2025-12")
DAYS = 730


def chance(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def customers(risk: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    n = len(risk)
    housing = np.where(
        rng.random(n) < chance(-0.2 - 0.5 * risk), "own", rng.choice(["rent", "family"], n, p=[0.8, 0.2])
    )
    return pd.DataFrame({"customer_id": 5001 + np.arange(n), "housing": housing, "gender": rng.choice(["F", "M"], n)})


def applications(n: int, risk: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Each customer applies once, and some a second time."""
    customer = rng.permutation(np.arange(n) % len(risk))
    columns = {
        "application_id": 100_001 + np.arange(n),
        "customer_id": 5001 + customer,
        "applied_on": np.sort(START + rng.integers(0, DAYS, n)),
        "channel": np.where(rng.random(n) < chance(-0.8 + 0.3 * risk[customer]), "broker", "web"),
        "income": np.exp(10.5 - 0.12 * risk[customer] + 0.4 * rng.standard_normal(n)).round(-2).astype(int),
        "amount": np.exp(8.4 + 0.5 * rng.standard_normal(n)).round(-2).astype(int),
    }
    return pd.DataFrame(columns)


def performance(loans: pd.DataFrame, risk: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """One row for each loan and month end, until it is repaid or written off. Most arrears start early."""
    n, term = len(loans), 18
    opened = loans["applied_on"].to_numpy().astype("datetime64[M]")
    late, alive, months = np.zeros(n, int), np.ones(n, bool), []
    for age in range(term + 7):
        alive &= opened + age <= LAST_MONTH
        slips = rng.random(n) < (age > 0) * chance(-2.7 + 1.1 * risk - 0.45 * max(age - 5, 0))
        late = np.where(late == 0, slips, (late + 1) * (rng.random(n) < np.minimum(0.25 + 0.23 * late, 0.95)))
        repaid = (late == 0) & (age > 0) & ((age >= term) | (rng.random(n) < 0.02))
        columns = {
            "application_id": loans["application_id"],
            "month": (opened + age + 1).astype("datetime64[D]") - 1,
            "days_past_due": np.where(late, 30 * late - 15, 0),
            "balance": (loans["amount"] * ~repaid * np.maximum(1 - (age - late) / term, 0)).round().astype(int),
            "status": np.where(late >= 7, "written off", np.where(repaid, "repaid", "open")),
        }
        months.append(pd.DataFrame(columns)[alive])
        alive &= ~repaid & (late < 7)
    return pd.concat(months).sort_values(["application_id", "month"], ignore_index=True)


def transactions(loans: pd.DataFrame, months: pd.DataFrame, risk: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """A few of each customer's movements in the year before an application, and a fee for each month in arrears."""
    loan = rng.integers(0, len(loans), 10 * len(loans))
    n, own = len(loan), risk[loan]
    is_returned = rng.random(n) < chance(-2.8 + 0.8 * own)
    columns = {
        "customer_id": loans["customer_id"].to_numpy()[loan],
        "posted_on": loans["applied_on"].to_numpy()[loan] - rng.integers(0, 365, n).astype("timedelta64[D]"),
        "kind": np.where(is_returned, "returned payment", rng.choice(["card", "cash", "transfer"], n)),
        "amount": np.exp(4 + rng.standard_normal(n)).round().astype(int),
        "balance": (900 - 330 * own + 900 * rng.standard_normal(n)).round(-1).astype(int),
    }
    arrears = months[months["days_past_due"] > 0].merge(loans[["application_id", "customer_id"]])
    fees = pd.DataFrame({"customer_id": arrears["customer_id"], "posted_on": arrears["month"]})
    fees = fees.assign(kind="returned payment", amount=25, balance=-500)
    return pd.concat([pd.DataFrame(columns), fees]).sort_values(["customer_id", "posted_on"], ignore_index=True)


def enquiries(loans: pd.DataFrame, risk: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Other lenders' searches at the bureau. `decided_on` is filled in weeks after its row is written."""
    loan = np.repeat(np.arange(len(loans)), rng.poisson(np.exp(0.1 + 0.45 * risk)))
    n = len(loan)
    made = loans["applied_on"].to_numpy()[loan] - rng.integers(-30, 180, n).astype("timedelta64[D]")
    columns = {
        "customer_id": loans["customer_id"].to_numpy()[loan],
        "enquired_on": made,
        "product": rng.choice(["card", "loan", "phone"], n),
        "decided_on": made + rng.integers(5, 60, n).astype("timedelta64[D]"),
    }
    return pd.DataFrame(columns).sort_values(["customer_id", "enquired_on"], ignore_index=True)


def lender(n: int = 4000, seed: int = 0) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(seed)
    by_customer = rng.standard_normal(n * 9 // 10)
    loans = applications(n, by_customer, rng)
    risk = by_customer[loans["customer_id"] - 5001]
    months = performance(loans, risk, rng)
    return {
        "applications": loans,
        "customers": customers(by_customer, rng),
        "performance": months,
        "transactions": transactions(loans, months, risk, rng),
        "enquiries": enquiries(loans, risk, rng),
    }


if __name__ == "__main__":
    for name, table in lender().items():
        table.to_parquet(Path(__file__).with_name(f"{name}.parquet"), index=False, compression="zstd")
