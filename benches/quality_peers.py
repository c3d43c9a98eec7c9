"""Each peer's model. Run in its own environment: ``quality_peers.py MODEL CSV TARGET TASK``."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from quality_tables import AMOUNT, TWO, Fitted, held_out, linear_model, read_table, text_columns


def optbinning(X: pd.DataFrame, y: np.ndarray, task: str) -> Fitted:
    from optbinning import BinningProcess

    text = text_columns(X)
    process = BinningProcess(list(X), categorical_variables=text)
    # It takes a target of whole numbers for classes, whatever their type.
    process.fit(X, y + 0.5 * (y % 1 == 0).all() if task == AMOUNT else y)
    # The splits of a category are its groups, and those of a number its cuts.
    bins = [len(process.get_binned_variable(name).splits) + (name not in text) for name in X]

    def encode(rows: pd.DataFrame) -> pd.DataFrame:
        metric = "woe" if task == TWO else "mean"
        return process.transform(
            rows, metric=metric, metric_missing="empirical", metric_special="empirical"
        )

    return linear_model(encode, X, y, task), np.mean(bins)


def ebm(X: pd.DataFrame, y: np.ndarray, task: str) -> Fitted:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    estimator = ExplainableBoostingRegressor if task == AMOUNT else ExplainableBoostingClassifier
    model = estimator(interactions=0, outer_bags=2, n_jobs=1, random_state=0).fit(X, y)
    # A term's first and last scores are for missing and unseen values. Its grid is much finer
    # than its steps, so neighbours with the same score count as one bin.
    bins = [1 + np.sum(np.abs(np.diff(scores[1:-1])) > 1e-9) for scores in model.term_scores_]
    return model.decision_function if task == TWO else model.predict, np.mean(bins)


if __name__ == "__main__":
    model, path, target, task = sys.argv[1:]
    table = read_table(Path(path), target, continuous=task == AMOUNT)
    print(f"\n{json.dumps(held_out(table, globals()[model]))}")
