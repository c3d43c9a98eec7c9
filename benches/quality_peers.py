"""Each peer's model. Run in its own environment: ``quality_peers.py MODEL FILE OPTIONS``.

OPTIONS holds the arguments of ``read_table``, as JSON.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from quality_protocol import Fitted, held_out
from quality_tables import AMOUNT, COUNT, MORE, TWO, Table, read_table, text_columns
from sklearn.model_selection import train_test_split

MOST_TREES, PATIENCE = 3000, 50


def ebm(train: Table) -> Fitted:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    is_amount = train.task == AMOUNT
    estimator = ExplainableBoostingRegressor if is_amount else ExplainableBoostingClassifier
    model = estimator(outer_bags=2, n_jobs=1, random_state=0).fit(train.X, train.y)
    return Fitted(
        model.decision_function if train.task == TWO else model.predict,
        lambda: sum(len(np.unique(scores)) for scores in model.term_scores_),
    )


def lightgbm(train: Table) -> Fitted:
    import lightgbm

    levels = {
        name: pd.Index(sorted(train.X[name].dropna().unique())) for name in text_columns(train.X)
    }

    def encode(rows: pd.DataFrame) -> np.ndarray:
        """Codes and not names, as LightGBM refuses some names. A code of -1 is missing."""
        rows = rows.copy()
        for name, known in levels.items():
            rows[name] = known.get_indexer(rows[name])
        return rows.to_numpy(float)

    X, y, weights = encode(train.X), train.y, np.ones(len(train.y))
    settings = {"learning_rate": 0.03, "num_leaves": 31, "num_threads": 1, "verbose": -1}
    # This is usual in practice, and without it LightGBM would be too easy to beat on small tables.
    settings |= {"bagging_fraction": 0.8, "bagging_freq": 1, "feature_fraction": 0.8}
    if train.task == COUNT:
        y, weights = train.y / train.span, train.span
        settings |= {"objective": "poisson", "learning_rate": 0.05, "num_leaves": 15}
    elif train.task == MORE:
        settings |= {"objective": "multiclass", "num_class": int(y.max()) + 1}
    else:
        settings |= {"objective": "binary" if train.task == TWO else "regression"}

    def data(rows: np.ndarray) -> lightgbm.Dataset:
        categories = [train.X.columns.get_loc(name) for name in levels]
        return lightgbm.Dataset(
            X[rows], y[rows], weight=weights[rows], categorical_feature=categories
        )

    every_row = np.arange(len(y))
    strata = y if train.task == TWO else None
    most, rest = train_test_split(every_row, test_size=0.15, random_state=0, stratify=strata)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False)
    trial = lightgbm.train(settings, data(most), MOST_TREES, [data(rest)], callbacks=[stop])
    model = lightgbm.train(settings, data(every_row), trial.best_iteration)

    def predict(rows: pd.DataFrame) -> np.ndarray:
        predictions = model.predict(encode(rows), raw_score=train.task == TWO, num_threads=1)
        return predictions.argmax(axis=1) if train.task == MORE else predictions

    return Fitted(
        predict, lambda: sum(tree["num_leaves"] for tree in model.dump_model()["tree_info"])
    )


def cox(train: Table) -> Fitted:
    from lifelines import CoxPHFitter

    text = text_columns(train.X)
    levels = {name: sorted(train.X[name].dropna().unique())[1:] for name in text}
    medians = train.X.drop(columns=text).median().dropna()

    def encode(rows: pd.DataFrame) -> np.ndarray:
        """A missing number takes the median, and a column that says that it was missing."""
        filled, missing = rows[medians.index].fillna(medians), rows[medians.index].isna()
        one_hot = [rows[name] == level for name in text for level in levels[name]]
        return np.column_stack([filled, missing, *one_hot]).astype(float)

    X = encode(train.X)
    varies = np.ptp(X, axis=0) > 0
    rows = pd.DataFrame(X[:, varies]).add_prefix("x").assign(time=train.span, event=train.y)
    # With its default steps, Newton's method can diverge on a skewed column, with only a warning.
    model = CoxPHFitter(penalizer=0.02).fit(rows, "time", "event", fit_options={"step_size": 0.5})
    slopes = model.params_.to_numpy()
    return Fitted(lambda rows: encode(rows)[:, varies] @ slopes, lambda: len(slopes))


PEERS = {
    "ebm": (ebm, "interpret.glassbox"),
    "lightgbm": (lightgbm, "lightgbm"),
    "cox": (cox, "lifelines"),
}

if __name__ == "__main__":
    name, path, options = sys.argv[1:]
    method, module = PEERS[name]
    # The import is no part of a fit's time.
    importlib.import_module(module)
    result = held_out(read_table(Path(path), **json.loads(options)), method)
    print(f"\n{json.dumps(result)}")
