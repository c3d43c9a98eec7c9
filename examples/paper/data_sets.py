"""The paper's six data sets, from a folder of CSV files or from scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, load_wine

DataSet = tuple[np.ndarray, np.ndarray]

FILES = {
    "Iris": "iris.csv",
    "Wine": "wine.csv",
    "Vertebral": "vertebral.csv",
    "Banknote": "banknote.csv",
    "Thyroid": "thyroid.csv",
    "Occupancy": "occupancy_train.csv",
}
# The paper's Table 2 counts the columns, and does not say which four of Occupancy's it takes.
N_COLUMNS = {"Iris": 4, "Wine": 13, "Vertebral": 6, "Banknote": 4, "Thyroid": 5, "Occupancy": 4}
OCCUPANCY_COLUMNS = ["temperature", "humidity", "light", "co2"]


def load(folder: Path | None) -> tuple[dict[str, DataSet], list[str]]:
    """The sets that are at hand, and a line on each that is not from the folder."""
    shipped = {"Iris": _uci_iris(), "Wine": load_wine(return_X_y=True)}
    found, notes = {}, []
    for name, file in FILES.items():
        if folder is not None and (folder / file).is_file():
            found[name] = _read(name, folder / file)
        elif name in shipped:
            found[name] = shipped[name]
            notes.append(f"{name} is scikit-learn's copy.")
        else:
            notes.append(f"{name} is absent: it needs {file} in the folder given as --data.")
    return found, notes


def _uci_iris() -> DataSet:
    """The paper uses UCI's copy, in which two rows differ from Fisher's table."""
    X, y = load_iris(return_X_y=True)
    X[[34, 37]] = 4.9, 3.1, 1.5, 0.1
    return X, y


def _read(name: str, path: Path) -> DataSet:
    try:
        table = pd.read_csv(path).rename(columns=str.lower)
        if not any(map(str.isalpha, table.columns[0])):
            raise ValueError("its first line must name the columns")
        label = "class" if "class" in table else table.columns[-1]
        columns = table[OCCUPANCY_COLUMNS] if name == "Occupancy" else table.drop(columns=label)
        X = columns.to_numpy(dtype=float)
    except (KeyError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if X.shape[1] != N_COLUMNS[name]:
        raise ValueError(
            f"{path} must have {N_COLUMNS[name]} columns beside the class, but has {X.shape[1]}"
        )
    return X, table[label].to_numpy()
