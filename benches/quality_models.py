"""The models of the quality benchmark, and how cutwise's are fitted."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from quality_protocol import SCORES, Fitted, Method
from quality_tables import AMOUNT, COUNT, MORE, SURVIVAL, TWO, Table

import cutwise


def fit_joint(train: Table, **parameters: object) -> Any:
    if train.task == SURVIVAL:
        # The layout of scikit-survival's targets, which leaves every name free for the columns.
        target = np.rec.fromarrays([train.y == 1, train.span], names=["event", "time"])
        return cutwise.JointSurvival(n_jobs=1, **parameters).fit(train.X, np.asarray(target))
    if train.task in (TWO, MORE):
        return cutwise.JointClassifier(n_jobs=1, **parameters).fit(train.X, train.y)
    regressor = cutwise.JointRegressor(n_jobs=1, **parameters)
    return regressor.fit(train.X, train.y, exposure=train.span)


def joint(train: Table, **parameters: object) -> Fitted:
    model = fit_joint(train, **parameters)
    predict = model.decision_function if train.task == TWO else model.predict
    return Fitted(predict, lambda: model.n_cells_)


@cache
def warm_up(method: Method, task: str) -> None:
    """A process's first fit imports modules, which is no part of a fit's time."""
    x = np.random.default_rng(0).normal(size=200)
    y = x if task == AMOUNT else (x > 0).astype(int)
    span = np.exp(-x) if task in (COUNT, SURVIVAL) else None
    method(Table(Path(), task, pd.DataFrame({"x": x}), y, span))


@dataclass(frozen=True)
class Model:
    """``method`` fits one of cutwise's models, or names a function of quality_peers.py."""

    name: str
    method: Method | str
    tasks: tuple[str, ...] = tuple(SCORES)
    package: str = "cutwise"


MODELS = [
    Model("cutwise", joint),
    Model("cutwise, no pairs", partial(joint, pairs=None)),
    Model("cutwise, fuzzy", partial(joint, fuzzy=True)),
    Model("EBM", "ebm", (TWO, AMOUNT, MORE), "interpret-core"),
    Model("LightGBM", "lightgbm", (TWO, AMOUNT, COUNT, MORE), "lightgbm"),
    Model("linear Cox", "cox", (SURVIVAL,), "lifelines"),
]
