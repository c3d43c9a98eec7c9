"""The models of the quality benchmark, and how cutwise's are fitted."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from quality_tables import AMOUNT, MORE, TWO, Fitted, Method, linear_model

import cutwise

TARGET_TYPES = {TWO: "classes", MORE: "classes", AMOUNT: "continuous"}


def bins_per_column(fitted: cutwise.TableDiscretizer | cutwise.JointDiscretizer) -> float:
    return float(np.mean(fitted.n_bins_))


def joint(X: pd.DataFrame, y: np.ndarray, task: str, **parameters: object) -> Fitted:
    fitted = cutwise.JointDiscretizer(
        encode="effect", target_type=TARGET_TYPES[task], n_jobs=1, **parameters
    ).fit(X, y)
    classes = np.unique(y)

    def predict(rows: pd.DataFrame) -> np.ndarray:
        effects = np.asarray(fitted.transform(rows), float).reshape(*rows.shape, -1)
        sums = fitted.intercept_ + effects.sum(axis=1)
        return classes[sums.argmax(axis=1)] if task == MORE else sums[:, 0]

    return predict, bins_per_column(fitted)


def column_by_column(
    X: pd.DataFrame, y: np.ndarray, task: str, method: str, encode: str | None = None
) -> Fitted:
    fitted = cutwise.TableDiscretizer(
        method,
        kinds="all",
        encode=encode or ("mean" if task == AMOUNT else "woe"),
        target_type=TARGET_TYPES[task],
        n_jobs=1,
    ).fit(X, y)
    return linear_model(fitted.transform, X, y, task), bins_per_column(fitted)


@dataclass(frozen=True)
class Model:
    """``method`` fits one of cutwise's models, or names a function of quality_peers.py."""

    name: str
    method: Method | str
    tasks: tuple[str, ...] = (TWO, AMOUNT, MORE)
    package: str = "cutwise"


ORDERED = (TWO, AMOUNT)
MODELS = [
    Model("joint", joint),
    Model("joint, penalty 0.02", partial(joint, penalty=0.02)),
    Model("joint, penalty 0.5", partial(joint, penalty=0.5)),
    Model("joint, penalty 2", partial(joint, penalty=2)),
    Model("joint, 5%, unimodal", partial(joint, min_bin_size=0.05, trend="unimodal"), ORDERED),
    Model("joint, 5%, monotonic", partial(joint, min_bin_size=0.05, trend="auto"), ORDERED),
    Model("joint, at most 10", partial(joint, max_bins=10), (AMOUNT,)),
    Model("monotonic", partial(column_by_column, method="monotonic"), ORDERED),
    Model("MDLP", partial(column_by_column, method="mdlp", encode="onehot"), (MORE,)),
    Model("optbinning", "optbinning", ORDERED, "optbinning"),
    Model("EBM", "ebm", ORDERED, "interpret-core"),
]


def noise_share(n_rows: int, n_useful: int, penalty: float, n_tables: int) -> float:
    """The share of columns of noise that keep one bin, in tables of 20 normal columns."""
    shares = []
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, 20))
        y = 0.5 * X[:, :n_useful].sum(axis=1) + rng.logistic(size=n_rows) > 0
        fitted = cutwise.JointDiscretizer(penalty, n_jobs=1).fit(X, y)
        shares.append(np.mean(fitted.n_bins_[n_useful:] == 1))
    return float(np.mean(shares))
