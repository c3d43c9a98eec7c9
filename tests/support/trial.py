"""A made-up trial whose numbers R was given too. They come from arithmetic, and so never change."""

import numpy as np
import pandas as pd


def _uniform(n_rows, prime):
    return (np.arange(1, n_rows + 1) ** 2 * np.sqrt(prime)) % 1


def trial(n_rows=300):
    """The hazard doubles from a marker of 40, and again in the stage "c". No two times tie."""
    marker, noise, stage, end, drop, ill = (_uniform(n_rows, p) for p in (2, 3, 5, 7, 11, 13))
    marker, stage = np.floor(100 * marker), np.array(["a", "b", "c"])[(3 * stage).astype(int)]
    end = -1000 * np.log(end) / (1 + (marker >= 40)) / (1 + (stage == "c"))
    table = {"marker": marker, "noise": noise.round(4), "stage": stage}
    table |= {"days": np.minimum(end, 2000 * drop).round(6), "died": (end < 2000 * drop) * 1}
    return pd.DataFrame(table | {"ill": (ill < marker / 120) * 1})
