"""A table with every kind of column, and a way to talk to a session as the front end does."""

import json

import numpy as np
import pandas as pd

MARKUP = "<img src=x onerror=\"document.title='run'\">"


def applications(n_rows=2000, seed=0):
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, n_rows).astype(float)
    income = random.lognormal(10, 0.6, n_rows)
    jobs = ["clerk", "driver", "nurse", "student", MARKUP]
    job = random.integers(0, len(jobs), n_rows)
    arrears, day = random.poisson(0.7, n_rows), random.integers(0, 1500, n_rows)
    risk = -0.05 * (age - 45) - np.log(income / 22_000) + 0.5 * (job - 2) + 0.5 * arrears - 1.8
    risk += (day > 900) + 0.8 * ((age > 50) == (income > 22_000)) - 0.8
    years = random.uniform(0.2, 2, n_rows)
    columns = {
        "age": np.where(random.random(n_rows) < 0.06, np.nan, age),
        "income": income,
        "job": np.array(jobs)[job],
        "arrears": arrears,
        "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
        "bad": (random.random(n_rows) < 1 / (1 + np.exp(-risk))).astype(int),
        "grade": np.digitize(risk + random.normal(size=n_rows), [-2, 0]),
        "loss": risk + random.normal(size=n_rows),
        "claims": random.poisson(years * np.exp(risk / 2)),
        "years": years,
        "days": random.exponential(np.exp(-risk / 2)),
    }
    return pd.DataFrame(columns)


FEATURES = ["age", "income", "job", "arrears", "opened"]


def ask(session, kind, column=None, focus=None, **gesture):
    """The reply, as it is after JSON."""
    columns = [column] if isinstance(column, str) else column
    request = {"type": kind, "focus": {"columns": columns, **(focus or {})}, "gesture": gesture}
    reply = session.handle(request | {"revision": session.revision})
    return json.loads(json.dumps(reply, allow_nan=False))


def run(code, fitted, **data):
    names = {"fitted": fitted, **data}
    exec(code, names)
    return names["edited"]
