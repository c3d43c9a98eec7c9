"""A small mixed table with gaps and a sentinel."""

import numpy as np
import pandas as pd

SENTINEL = -9


def loans(n_rows=400):
    rng = np.random.default_rng(1)
    bad = rng.random(n_rows) < 0.3
    age = np.clip(rng.normal(45 - 14 * bad, 9), 18, 80).round()
    age[:20], age[20:35] = np.nan, SENTINEL
    columns = {
        "region": rng.choice(["north", "south"], n_rows),
        "noise": rng.normal(size=n_rows).astype(np.float32),
        "age": age,
        "bad": np.where(bad, "yes", "no"),
        "owner": rng.random(n_rows) < 0.5,
        "amount": rng.lognormal(8 + 0.6 * bad, 0.5).astype(np.int64),
    }
    return pd.DataFrame(columns)


def numbers_and_labels():
    table = loans()
    return table[["noise", "age", "amount"]], table["bad"]
