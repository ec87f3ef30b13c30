"""A small lender's tables with events on every edge, its dataset file, and the same figures worked out row by row."""

from pathlib import Path

import numpy as np
import pandas as pd

DAY, MONTH = pd.Timedelta(days=1), pd.DateOffset(months=1)
TOML = """
[rows]
source = "applications.parquet"
key = "application_id"
date = "applied_on"

[outcome]
source = "performance.parquet"
on = { application_id = "loan_id" }
date = "month"
window = "6 months"
bad_when = "days_past_due >= 90 OR status = 'written off'"
indeterminate_when = "days_past_due >= 30"
closed_when = "status = 'repaid'"

[lookup.customers]
source = "customers.parquet"
on = "customer_id"

[history.payments]
source = "transactions.parquet"
on = "customer_id"
date = "posted_at"

[history.payments.features]
events = { of = "count" }
events_1m = { of = "count", window = "1 month" }
returned_90d = { of = "count", where = "kind = 'returned'", window = "90 days" }
amounts_90d = { of = "count", column = "amount", window = "90 days" }
kinds_90d = { of = "distinct", column = "kind", window = "90 days" }
cash_share = { of = "share", where = "kind = 'cash'", window = "1 year" }
spent_3m = { of = "sum", column = "amount", window = "3 months" }
spent_12m = { of = "sum", column = "amount", window = "12 months" }
trend = { of = "ratio", numerator = "spent_3m", denominator = "spent_12m" }
mean_amount = { of = "mean", column = "amount" }
least = { of = "min", column = "amount", window = "90 days" }
greatest = { of = "max", column = "amount", where = "kind <> 'cash'" }
spread = { of = "std", column = "amount", window = "3 months" }
last_amount = { of = "latest", column = "amount" }
last_kind = { of = "latest", column = "kind", window = "90 days" }
since_returned = { of = "days_since_latest", where = "kind = 'returned'" }
since_first = { of = "days_since_first", window = "12 months" }

[history.instalments]
source = "instalments.parquet"
on = "customer_id"
date = "due_on"
delay = "2 days"
columns = { days_late = "paid_on - due_on", is_late = "days_late > 3" }
known_on = { days_late = "paid_on", fee = "paid_on" }

[history.instalments.features]
due_30d = { of = "count", window = "30 days" }
worst_late = { of = "max", column = "days_late", window = "6 months" }
late_share = { of = "mean", column = "is_late", window = "6 months" }
unpaid = { of = "count", where = "paid_on IS NULL", window = "6 months" }
fees = { of = "sum", column = "fee", window = "6 months" }
since_due = { of = "days_since_latest", window = "6 months" }
"""


def make_tables(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    customers = rows * 3 // 4
    ends = pd.to_datetime(["2024-02-29", "2024-03-31", "2024-05-31", "2024-12-31", "2025-01-01", "2025-02-28"])
    days = np.where(rng.random(rows) < 0.4, rng.choice(ends, rows), ends[0] + rng.integers(0, 400, rows) * DAY)
    applications = pd.DataFrame(
        {"application_id": rng.permutation(rows), "customer_id": rng.integers(0, customers, rows)}
    )
    applications["applied_on"] = pd.to_datetime(days) + pd.to_timedelta(rng.choice([0, 14], rows), "h")
    risk = rng.random(customers)
    events, instalments, months = [], [], []
    for key, customer, moment in applications.itertuples(index=False):
        day = moment.normalize()
        edges = [day, day - 30 * DAY, day - 90 * DAY, *(day - pd.DateOffset(months=n) for n in (1, 3, 6, 12))]
        for edge in edges if customer % 9 else ():
            for step in (-DAY, -pd.Timedelta(seconds=1), 0 * DAY, 0 * DAY, DAY / 3):
                if rng.random() < 0.4:
                    kind = (
                        "returned"
                        if rng.random() < risk[customer] ** 2
                        else ["cash", "card", "Web", None][rng.integers(4)]
                    )
                    events.append(
                        (customer, edge + step, kind, round(rng.normal(50, 80), 2) if rng.random() < 0.9 else None)
                    )
            due = edge - rng.integers(0, 5) * DAY
            paid = [due + 2 * DAY, due + 9 * DAY, day - 3 * DAY, day - 2 * DAY, day, pd.NaT][rng.integers(6)]
            instalments.append((customer, due, paid, float(rng.integers(1, 9))))
        for age in range(rng.integers(-1, 2), rng.choice([0, 4, 6, 7, 8, 10, 10, 10, 10])):
            month = day.to_period("M") + age
            status = rng.choice(["open", "repaid", "written off"], p=[0.95, 0.04, 0.01])
            late = rng.choice([0, 30, 90], p=[0.97 - risk[customer] ** 2 / 3, 0.03, risk[customer] ** 2 / 3])
            if month <= pd.Period("2025-07") and rng.random() < 0.93:
                months.append((key, month.end_time.normalize() if key % 2 else month.start_time, late, str(status)))
    return {
        "applications": applications,
        "customers": pd.DataFrame(
            {"customer_id": range(2, customers), "region": rng.choice(["n", "s"], customers - 2)}
        ),
        "transactions": pd.DataFrame(events, columns=["customer_id", "posted_at", "kind", "amount"]),
        "instalments": pd.DataFrame(instalments, columns=["customer_id", "due_on", "paid_on", "fee"]),
        "performance": pd.DataFrame(months, columns=["loan_id", "month", "days_past_due", "status"]),
    }


def write_files(tables, folder, toml=TOML, suffix="parquet"):
    for name, table in tables.items():
        getattr(table, f"to_{suffix}")(Path(folder) / f"{name}.{suffix}", index=False)
    path = Path(folder) / "dataset.toml"
    path.write_text(toml.replace(".parquet", f".{suffix}"))
    return path


def load_tables(tables, engine, folder, toml=TOML):
    for name, table in tables.items():
        engine.load(name, table, **dict.fromkeys(table.select_dtypes("datetime"), "TIMESTAMP"))
    return write_files({}, folder, toml.replace(".parquet", ""))


def expected(tables):
    rows = tables["applications"].merge(tables["customers"], how="left")
    figures = [
        _payments(tables["transactions"], row.customer_id, row.applied_on.normalize())
        | _instalments(tables["instalments"], row.customer_id, row.applied_on.normalize())
        | {"outcome": _outcome(tables["performance"], row.application_id, row.applied_on.to_period("M"))}
        for row in rows.itertuples()
    ]
    rows = pd.concat([rows, pd.DataFrame(figures)], axis=1)
    return rows.assign(bad=rows["outcome"].map({"bad": 1, "good": 0}))


def _payments(table, customer, day):
    ever = table[(table.customer_id == customer) & (table.posted_at < day)]
    d90, m1, m3, m12 = (
        ever[ever.posted_at >= day - back] for back in (90 * DAY, *(pd.DateOffset(months=n) for n in (1, 3, 12)))
    )

    def latest(events, name):
        values = events.dropna(subset=name).sort_values(["posted_at", name])[name]
        return values.iloc[-1] if len(values) else None

    return {
        "events": len(ever),
        "events_1m": len(m1),
        "returned_90d": (d90.kind == "returned").sum(),
        "amounts_90d": d90.amount.count(),
        "kinds_90d": d90.kind.nunique(),
        "cash_share": (m12.kind == "cash").mean(),
        "spent_3m": m3.amount.sum(),
        "spent_12m": m12.amount.sum(),
        "trend": m3.amount.sum() / m12.amount.sum() if m12.amount.sum() else None,
        "mean_amount": ever.amount.mean(),
        "least": d90.amount.min(),
        "greatest": ever.amount[ever.kind.notna() & (ever.kind != "cash")].max(),
        "spread": m3.amount.std(),
        "last_amount": latest(ever, "amount"),
        "last_kind": latest(d90, "kind"),
        "since_returned": (day - ever.posted_at[ever.kind == "returned"].dt.normalize()).dt.days.min(),
        "since_first": (day - m12.posted_at.dt.normalize()).dt.days.max(),
    }


def _instalments(table, customer, day):
    arrived = table.due_on + 2 * DAY
    m6 = table[(table.customer_id == customer) & (arrived < day) & (arrived >= day - pd.DateOffset(months=6))]
    paid = m6[m6.paid_on + 2 * DAY < day]
    late = (paid.paid_on - paid.due_on).dt.days
    return {
        "due_30d": (m6.due_on + 2 * DAY >= day - 30 * DAY).sum(),
        "worst_late": late.max(),
        "late_share": (late > 3).mean(),
        "unpaid": len(m6) - len(paid),
        "fees": paid.fee.sum(),
        "since_due": (day - m6.due_on).dt.days.min(),
    }


def _outcome(table, loan, opened):
    months, end = table.month.dt.to_period("M"), opened + 6
    inside = table[(table.loan_id == loan) & (months >= opened) & (months <= end)]
    if end > months.max():
        return "immature"
    if ((inside.days_past_due >= 90) | (inside.status == "written off")).any():
        return "bad"
    if not (inside.status == "repaid").any() and not (months[table.loan_id == loan] >= end).any():
        return "unobserved"
    return "indeterminate" if (inside.days_past_due >= 30).any() else "good"


def assert_same(got, wanted):
    """Compare by key, whatever types an engine's driver gives."""
    got, wanted = (each.rename(columns=str.lower).set_index("application_id").sort_index() for each in (got, wanted))
    assert list(got.columns) == list(wanted.columns)
    assert list(got.index) == list(wanted.index)
    for name in wanted:
        if name in ("region", "last_kind", "outcome", "applied_on"):
            assert list(got[name].fillna("")) == list(wanted[name].fillna("")), name
        else:
            np.testing.assert_allclose(got[name].astype(float), wanted[name].astype(float), 1e-9, 1e-10, err_msg=name)
