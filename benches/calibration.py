"""How well the networks' probabilities come true, held out, on your tables.

    python benches/calibration.py FOLDER...

It reads each CSV file of at most 2,000 rows whose last column holds classes, and whose other
columns hold numbers without gaps.
"""

import argparse
from pathlib import Path

import numpy as np
from quality_tables import N_FOLDS, read_table, text_columns
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import cutwise

MAX_ROWS = 2000
# scikit-learn's calibration needs rows of each class in each of its folds.
MIN_CLASS_SIZE = 2 * N_FOLDS
MODELS = {
    "ELM": cutwise.ELMClassifier(alpha="loo", random_state=0),
    "OP-ELM": cutwise.OPELMClassifier(random_state=0),
    "OP-ELM in CalibratedClassifierCV": CalibratedClassifierCV(
        cutwise.OPELMClassifier(random_state=0), ensemble=False
    ),
    "committee": cutwise.CommitteeClassifier(n_neurons=10, random_state=0),
}


def figures(model: object, X: np.ndarray, y: np.ndarray) -> list[float]:
    """The log loss, the mean probability of the predicted class, and how often it is right."""
    folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=0)
    found = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return [log_loss(y, found), found.max(axis=1).mean(), np.mean(found.argmax(axis=1) == y)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path, help="folders of CSV files")
    paths = sorted(path for folder in parser.parse_args().folders for path in folder.glob("*.csv"))
    tables = [
        table
        for table in (read_table(path, continuous=False) for path in paths)
        if len(table.y) <= MAX_ROWS and np.bincount(table.y).min() >= MIN_CLASS_SIZE
        if not text_columns(table.X) and table.X.notna().all(axis=None)
    ]
    if not tables:
        parser.error("no table in these folders is suitable")
    print(f"Means over {', '.join(table.name for table in tables)}")
    print("| model | log loss | confidence | accuracy |\n|---|--:|--:|--:|")
    for name, model in MODELS.items():
        means = np.mean(
            [figures(model, table.X.to_numpy(float), table.y) for table in tables], axis=0
        )
        print("| {} | {:.3f} | {:.1%} | {:.1%} |".format(name, *means), flush=True)


if __name__ == "__main__":
    main()
