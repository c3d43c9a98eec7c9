"""What the models and their comparison share: a base, checks, classes and folds."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from cutwise import _pickling
from cutwise._data.amounts import are_amounts
from cutwise._data.columns import as_array
from cutwise._data.labels import refuse_identifiers
from cutwise._data.schema import Schema, role_values
from cutwise._data.table import Input, as_frame, as_matrix, check_shape
from cutwise._data.target import Reading, Target, read_target
from cutwise._encodings.base import Dropped
from cutwise._encodings.registry import ENCODINGS
from cutwise._messages import warn
from cutwise._sklearn import BaseEstimator
from cutwise._sources.base import Source

ClassCodes = NDArray[np.integer[Any]]
Rows = NDArray[np.intp]

MAX_GIB = 8


class Model(BaseEstimator):
    """An estimator whose pickles may be those of an earlier release."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _pickling.upgrade(self)


def check_real_table(given: Input) -> None:
    """For the models that take columns of any kind."""
    check_shape(given.n_rows, len(given.labels), min_rows=1)
    if given.library is None and np.iscomplexobj(given.native):
        raise ValueError("Complex data not supported: X must hold real numbers")


def check_training_rows(y: Any, n_rows: int) -> None:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if n_rows < 2:
        raise ValueError(f"fit needs at least 2 rows, but X has n_samples={n_rows}")


def check_training_source(source: Source) -> None:
    # scikit-learn's checks look for the words of these messages.
    head = source.head
    if head.library is None and head.native.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers")
    if source.y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if len(getattr(source.y, "shape", ())) == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warn(message, DataConversionWarning)


def read_classes(y: Any, n_rows: int, sample_weight: Any = None) -> tuple[NDArray[Any], Target]:
    """The sorted classes that have some weight, and the rows."""
    check_training_rows(y, n_rows)
    target = read_target(y, sample_weight, n_rows, Reading("classes", required=True))
    if not target.n_weighted:
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
    assert target.classes is not None
    assert target.codes is not None
    if len(getattr(y, "shape", ())) == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warn(message, DataConversionWarning)
    if len(target.classes) < 2:
        subject = "has" if target.n_weighted == n_rows else "its rows with some weight have"
        raise ValueError(
            f"y must have two classes or more, but {subject} one class: {target.classes[0]!r}"
        )
    # Bytes are read as text, but predictions must equal the labels that were given.
    rows = np.arange(n_rows) if target.weights is None else np.flatnonzero(target.weights)
    firsts = rows[np.unique(target.codes[rows], return_index=True)[1]]
    given = as_array(y, "y").ravel()[firsts].tolist()
    return np.array(given if isinstance(given[0], bytes) else target.classes), target


def read_classes_to_bin_by(
    given: Input, schema: Schema, y: Any, sample_weight: Any = None, discretizer: Any = None
) -> tuple[NDArray[Any], Target]:
    """The same, but amounts and identifiers are refused, as discretizers refuse them."""
    y, sample_weight = role_values(given, y, sample_weight)
    classes, target = read_classes(y, given.n_rows, sample_weight)
    is_declared = str(getattr(discretizer, "target_type", None)) == "classes" or schema.has_labels
    if not is_declared:
        # The weights may count rows.
        refuse_identifiers(target.classes, max(target.n_weighted, target.total_weight))
    if are_amounts(target.classes) and not is_declared:
        raise ValueError(
            f"y holds {len(classes):,} distinct whole numbers, which are amounts, but a classifier "
            "needs classes. If they are labels, pass them as text, as with y.astype(str)."
        )
    return classes, target


def with_blanks(X: Any, positions: list[int]) -> Any:
    """Zeros stand in for these columns, which may hold text, so the others keep their place."""
    if not positions:
        return X
    if (frame := as_frame(X)) is None:
        array = as_matrix(X).copy()
        array[:, positions] = 0
        return array
    return frame.with_columns(nw.lit(0.0).alias(frame.columns[at]) for at in positions).to_native()


def stratified_folds(
    codes: ClassCodes, n_folds: int, random: np.random.RandomState
) -> Iterator[tuple[Rows, Rows]]:
    """The training and test rows of each fold.

    The rows are dealt out class by class. Unlike scikit-learn's splitter, this takes classes
    with fewer rows than folds, and makes fewer folds if the whole table has.
    """
    shuffled = random.permutation(len(codes))
    folds = np.empty(len(codes), dtype=np.intp)
    folds[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % n_folds
    for fold in range(min(n_folds, len(codes))):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def is_weighable(encode: str | None) -> bool:
    """Whether an encoding gives a dense array of amounts, which a network can weigh."""
    is_text = encode in ENCODINGS and ENCODINGS[encode].is_categorical
    return not is_text and encode not in ("ordinal", "onehot", Dropped.name)
