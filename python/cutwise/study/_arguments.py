"""What a comparison runs, from the several forms that its arguments may take."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple, get_args

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, get_scorer, get_scorer_names, make_scorer
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cutwise import _parameters as check
from cutwise._data.columns import dtype_of
from cutwise._data.schema import Schema
from cutwise._data.table import Input, as_frame, as_matrix
from cutwise._discretizers.base import is_method, traits_of
from cutwise._discretizers.registry import make_discretizer
from cutwise._messages import setting
from cutwise._models import base
from cutwise._models.base import ClassCodes, Rows
from cutwise._models.discretizing import discretizer_for, positions_in, usable_plan
from cutwise._models.networks.estimators import OPELMClassifier
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Encode

SEEDS = 2**31 - 1
# The training rows, and the held-out ones if there are any.
Split = tuple[Rows, ...]

# The data and the methods.


class DataSet(NamedTuple):
    name: str
    X: Any
    y: NDArray[Any]
    codes: ClassCodes
    # The columns of numbers that no model may use, by position: each one's name and the reason.
    left_out: dict[int, tuple[str, str]]


class Candidate(NamedTuple):
    name: str
    n_bins: int | None
    discretizer: Any  # None passes the columns on as they are
    is_by_name: bool

    def for_data(self, data: DataSet) -> Any:
        """A method's name bins every kind of column."""
        frame = as_frame(data.X)
        if self.is_by_name and frame is not None and any(map(_is_other_kind, frame.iter_columns())):
            return discretizer_for(self.discretizer, self.discretizer)
        return self.discretizer


def _is_other_kind(column: Any) -> bool:
    dtype = dtype_of(column)
    return bool(dtype.is_temporal() or dtype in (nw.String, nw.Categorical, nw.Enum))


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2


def read_data_sets(data: Any) -> list[DataSet]:
    named = data if isinstance(data, Mapping) else {"data": data}
    if not named or not all(map(_is_pair, named.values())):
        raise TypeError(check.refusal("data", "a pair (X, y), or a dict of such pairs", data))
    data_sets = []
    for name, (X, y) in named.items():
        try:
            X = as_matrix(X) if as_frame(X) is None else X
            given = Input(X)
            y = given.series(y).to_native() if isinstance(y, str) else y
            schema = Schema.of_mixed(given, y, None)
            classes, target = base.read_classes_to_bin_by(given, schema, y)
            codes: Any = target.codes
            left_out = _unusable_numbers(given, schema, y)
        except (TypeError, ValueError) as error:
            error.add_note(f"In the data set {name!r}.")
            raise
        data_sets.append(DataSet(str(name), X, classes[codes], codes, left_out))
    return data_sets


def _unusable_numbers(given: Input, schema: Schema, y: Any) -> dict[int, tuple[str, str]]:
    """Identifiers and the target. A fold may have too few of the row numbers to show them."""
    contents = zip(schema.names, schema.kinds, strict=True)
    numbers = {name for name, held in contents if held == "number"}
    if numbers:
        plan = usable_plan(RowsInMemory(given.native).with_roles(y, None))
        schema = plan.schema.after_fit(plan.kinds.keys(), plan.left_out)
    positions = positions_in(given, schema)
    unusable = numbers.union(schema.withheld)
    return {positions[name]: (name, why) for name, why in schema.left_out if name in unusable}


def read_candidates(methods: Any, n_bins: Any) -> list[Candidate]:
    asked = [] if n_bins is None else check.one_or_many(n_bins)
    counts = dict.fromkeys(check.integer("n_bins", count, 1, 2**31) for count in asked)
    if n_bins is not None and not counts:
        raise ValueError(check.refusal("n_bins", "None, or at least one number of bins", n_bins))
    candidates = []
    for name, method in _named_entries("methods", methods, _method_name, "mufcm").items():
        discretizer = _estimator(method)
        candidate = Candidate(name, None, discretizer, isinstance(method, str))
        if discretizer is None or "n_bins" not in discretizer.get_params(deep=False):
            candidates.append(candidate)
        elif not counts:
            count = discretizer.n_bins if np.ndim(discretizer.n_bins) == 0 else None
            candidates.append(candidate._replace(n_bins=count))
        else:
            candidates += [
                candidate._replace(n_bins=n, discretizer=clone(discretizer).set_params(n_bins=n))
                for n in counts
            ]
    return candidates


def _named_entries(
    parameter: str, given: Any, name_of: Callable[[Any], str], example: str
) -> dict[str, Any]:
    """From one entry, a list or a dict."""
    if not isinstance(given, Mapping):
        # numpy would iterate over a pipeline, which is one entry.
        listed = check.one_or_many(given) if isinstance(given, Iterable) else [given]
        given = {name_of(entry): entry for entry in listed}
        if len(given) < len(listed):
            raise ValueError(
                f"{parameter} has two entries of one name among {[*map(name_of, listed)]}. "
                "Pass a dict that names each."
            )
    if not given:
        raise ValueError(f"{parameter} is empty, but must name at least one, such as {example!r}")
    return {str(name): entry for name, entry in given.items()}


def _method_name(method: Any) -> str:
    if is_method(method):
        return str(traits_of(method).name)
    if method is None:
        return "raw"
    return method if isinstance(method, str) else type(method).__name__


def _estimator(method: Any) -> Any:
    if isinstance(method, str):
        discretizer = make_discretizer(method, target_type="classes")
        if not base.is_weighable(discretizer.encode):
            discretizer.encode = "membership" if traits_of(discretizer).sets else "onehot-dense"
        return discretizer.set_output(transform="default")
    is_transformer = hasattr(method, "transform") and hasattr(method, "get_params")
    if method is not None and (isinstance(method, type) or not is_transformer):
        wanted = "a method's name, a transformer such as MDLPDiscretizer(), or None"
        raise TypeError(check.refusal("each of methods", wanted, method))
    return method


# The classifiers, the encoding that each gets, and how they are scored.


class Learner(NamedTuple):
    name: str
    classifier: BaseEstimator
    # Its stand-in for columns that were not discretized.
    for_raw: BaseEstimator
    # None leaves each method with its own.
    encode: str | None


class Scoring(NamedTuple):
    name: str
    # None is the accuracy, which is measured anyway.
    scorer: Callable[..., float] | None

    def check_classes(self, n_classes: int) -> None:
        """scikit-learn's own refusal names a parameter that `compare` does not have."""
        forms = {f"{self.name}_ovr", f"{self.name}_macro"}.intersection(get_scorer_names())
        if forms and n_classes > 2:
            raise ValueError(
                f"{setting('scoring', self.name)} needs two classes, but the target has "
                f"{n_classes}. Use {setting('scoring', min(forms))}."
            )


def _presets() -> dict[str, tuple[BaseEstimator, BaseEstimator, str | None]]:
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    logistic = LogisticRegression(max_iter=2000)
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return {
        "opelm": (OPELMClassifier(), OPELMClassifier(), None),
        "naive-bayes": (CategoricalNB(), make_pipeline(imputer, GaussianNB()), "ordinal"),
        "tree": (tree, tree, "ordinal"),
        "logistic": (logistic, make_pipeline(imputer, StandardScaler(), logistic), "onehot"),
    }


def read_learners(classifier: Any, encode: Any) -> list[Learner]:
    # An ensemble or a pipeline can be iterated, and is still one classifier.
    given = classifier if isinstance(classifier, Mapping | list | tuple) else [classifier]
    named = _named_entries("classifier", given, _classifier_name, "tree")
    encodes = encode if isinstance(encode, Mapping) else dict.fromkeys(named, encode)
    for name, encoding in encodes.items():
        check.choice("each key of encode", name, named)
        if encoding is not None:
            check.choice("encode", encoding, get_args(Encode))
    return [_learner(name, entry, encodes.get(name)) for name, entry in named.items()]


def _classifier_name(classifier: Any) -> str:
    if classifier is None:
        return "opelm"
    return classifier if isinstance(classifier, str) else type(classifier).__name__


def _learner(name: str, classifier: Any, encode: str | None) -> Learner:
    if classifier is None or isinstance(classifier, str):
        presets = _presets()
        choice = check.choice("classifier", _classifier_name(classifier), presets)
        preset, for_raw, default = presets[choice]
        return Learner(name, preset, for_raw, encode or default)
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        wanted = "a scikit-learn classifier, a name such as 'tree', or a list or dict of these"
        raise TypeError(check.refusal("classifier", wanted, classifier))
    return Learner(name, classifier, classifier, encode)


def read_scoring(scoring: Any) -> Scoring:
    if callable(scoring):
        return Scoring("score", scoring)
    if not isinstance(scoring, str) or scoring not in ("kappa", *get_scorer_names()):
        wanted = (
            "'kappa', one of scikit-learn's names, such as 'balanced_accuracy', 'f1_macro' or "
            "'roc_auc', or a scorer"
        )
        refusal = ValueError if isinstance(scoring, str) else TypeError
        raise refusal(check.refusal("scoring", wanted, scoring))
    if scoring == "kappa":
        return Scoring(scoring, make_scorer(cohen_kappa_score))
    return Scoring(scoring, None if scoring == "accuracy" else get_scorer(scoring))


# The training and test rows.


def read_folds(cv: Any, data_sets: list[DataSet]) -> list[Any]:
    """For each data set a number of folds, a splitter, or a list of checked pairs."""
    if isinstance(cv, Mapping):
        by_name = {str(name): folds for name, folds in cv.items()}
        names = [data.name for data in data_sets]
        if set(by_name) != set(names):
            raise ValueError(f"cv must have a key for each data set, {names}, but has {[*by_name]}")
        return [_checked_folds(by_name[data.name], data) for data in data_sets]
    cv = list(cv) if isinstance(cv, Iterator) else cv
    return [_checked_folds(cv, data) for data in data_sets]


def _checked_folds(cv: Any, data: DataSet) -> Any:
    if hasattr(cv, "get_n_splits"):
        return cv
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        return check.integer("cv, unless it is a splitter,", cv, 2, 2**31)
    pairs = list(cv)
    if not pairs or not all(map(_is_pair, pairs)):
        wanted = "pairs of training and test rows; for a fold per row, use PredefinedSplit"
        raise TypeError(check.refusal("the folds in cv", wanted, pairs))
    folds = []
    for number, pair in enumerate(pairs):
        where = f"fold {number} of cv for the data set {data.name!r}"
        train, test = (_positions(rows, len(data.y), where) for rows in pair)
        if len(shared := np.intersect1d(train, test)):
            raise ValueError(f"{where} has row {shared[0]} among both its training and test rows")
        folds.append((train, test))
    return folds


def _positions(given: Any, n_rows: int, where: str) -> Rows:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    is_list = rows.ndim == 1 and len(rows) and rows.dtype.kind in "iu"
    if not (is_list and rows.min() >= 0 and rows.max() < n_rows):
        wanted = f"one or more positions from 0 to {n_rows - 1:,}, or a mask of all rows"
        raise ValueError(check.refusal(f"the rows in {where}", wanted, given))
    return rows.astype(np.intp)


def count_folds(data: DataSet, cv: Any) -> int:
    if isinstance(cv, list):
        return len(cv)
    return min(cv, len(data.y)) if isinstance(cv, int) else cv.get_n_splits(data.X, data.y)


def folds_of(data: DataSet, cv: Any, random: np.random.RandomState) -> Iterator[Split]:
    if isinstance(cv, list):
        yield from cv
    elif isinstance(cv, int):
        yield from base.stratified_folds(data.codes, cv, random)
    else:
        if getattr(cv, "random_state", False) is None:
            cv = copy(cv)
            cv.random_state = random.randint(SEEDS)
        yield from cv.split(data.X, data.y)
