"""The joint model of classes, of amounts and of survival times."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from cutwise import _parameters as check
from cutwise._additive.family import FAMILIES, Binomial, Cox, Normal, Poisson, Tweedie
from cutwise._bins.base import Bins
from cutwise._data.labels import ContinuousError
from cutwise._data.survival import Survival, check_types, time_and_event
from cutwise._discretizers.table import TableDiscretizer
from cutwise._fitting.cells import first_of
from cutwise._fitting.counting import Data
from cutwise._fitting.joint import Design
from cutwise._messages import called, setting
from cutwise._models.edits import Change, require_rows
from cutwise._models.joint.base import JointModel
from cutwise._pickling import pickled_as
from cutwise._reports.concordance import concordance
from cutwise._reports.counting import Census
from cutwise._sklearn import ClassifierMixin, RegressorMixin
from cutwise._sources.choice import source_of
from cutwise._types import Every, Floats, PosLabel

FamilyName = Literal["auto", "normal", "poisson", "gamma", "tweedie", "fraction"]


@pickled_as("JointClassifier")
@dataclass(repr=False, eq=False)
class JointClassifier(ClassifierMixin, JointModel):
    """Predicts two or more classes from terms over bins, in log-odds.

    It has the parameters of `JointModel`, and this.

    Parameters
    ----------
    pos_label
        Of two classes, the event, whose log-odds the terms are. By default the later one.
        A list of labels makes them one class, true, and all other labels the class false.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.

    Examples
    --------
    Neither column says anything alone.

    >>> import numpy as np
    >>> X = np.random.default_rng(0).integers(0, 10, (2000, 2))
    >>> model = JointClassifier().fit(X, (X[:, 0] < 5) == (X[:, 1] < 5))
    >>> model.terms_[0].columns, model.predict([[1, 1], [1, 8]]).tolist()
    (('x0', 'x1'), [True, False])
    """

    _: KW_ONLY
    pos_label: PosLabel = None

    _target_type = "auto"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins, the pairs and their terms. Bins that were edited are kept.

        Parameters
        ----------
        X
            A pandas, Polars or Arrow table, or a 2-D array. A Polars LazyFrame, a Dask collection
            or a Spark DataFrame is read in parts.
        y
            A label per row, or the name of their column.
        sample_weight
            A weight per row, or the name of their column.
        """
        try:
            return self._fit(X, y, sample_weight)
        except ContinuousError:
            raise ValueError(
                f"Unknown label type: continuous. {called.y} holds amounts, for which there is "
                "JointRegressor. If they are labels, pass them as text."
            ) from None

    def _table(self) -> TableDiscretizer:
        return super()._table().set_params(pos_label=self.pos_label)

    def _check_target(self, bins: Bins) -> None:
        assert bins.classes is not None
        if len(bins.classes) < 2:
            raise ValueError(
                f"{called.y} must have two classes or more, but has one class: {bins.classes[0]!r}"
            )
        if len(bins.classes) > 2 and self.pos_label is not None:
            raise ValueError(
                f"pos_label names the event of two classes, but y has {len(bins.classes):,}. For "
                f"that label against the rest, pass pos_label={[self.pos_label]!r}."
            )

    def _edited(
        self, change: Change, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        return self._refitted(change, Data(X, y, sample_weight))

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.predictor_.byte_labels or first_of(self.binning_.partitions).classes)

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of ``classes_[1]`` or, with more classes, a logit for each."""
        return self._decisions(self._sums(X))

    def _decisions(self, sums: Floats) -> Floats:
        family = self.predictor_.model.family
        return -sums if isinstance(family, Binomial) and not family.event else sums

    def _likeliest(self, sums: Floats) -> NDArray[np.intp]:
        scores = self._decisions(sums)
        return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)

    def predict_proba(self, X: Any) -> Floats:
        """A column of probabilities for each of `classes_`."""
        scores = self.decision_function(X)
        both = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return self.predictor_.model.family.mean(both)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        codes = self._likeliest(self._sums(X))
        return self.classes_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted. The arguments are as in `fit`."""
        parts, right = self._scored(Data(X, y, sample_weight)), 0.0
        classes = first_of(self.binning_.partitions).classes or ()
        code_of = {label: code for code, label in enumerate(classes)}
        for sums, target, weights, _ in parts:
            codes = np.array([code_of.get(label, -1) for label in target.classes or ()])
            right += weights @ (codes[target.codes] == self._likeliest(sums))
        return float(right / sum(part.weights.sum() for part in parts))


@pickled_as("JointRegressor")
@dataclass(repr=False, eq=False)
class JointRegressor(RegressorMixin, JointModel):
    """Predicts an amount, a rate or a fraction from terms over bins.

    It has the parameters of `JointModel`, and these. A target that was never negative never gets a
    negative prediction.

    Parameters
    ----------
    family
        ``"normal"`` adds terms in the target's unit. ``"poisson"`` for counts, ``"gamma"`` for
        amounts above 0 and ``"tweedie"`` for amounts with zeros multiply factors. ``"fraction"``
        adds log-odds, for amounts from 0 to 1. ``"auto"`` is Poisson if there is an exposure, or if
        the target is never negative and that fits better, and otherwise normal.
    power
        For ``"tweedie"``, the power of the mean with which the variance grows, from 1 to 2. By
        default 1.5.

    Attributes
    ----------
    family_ : str
        The name of the family that was fitted.

    Examples
    --------
    >>> import numpy as np
    >>> random = np.random.default_rng(0)
    >>> age, years = random.integers(18, 80, 20_000), random.uniform(0, 2, 20_000)
    >>> claims = random.poisson(years * np.where(age < 30, 0.3, 0.1))
    >>> tariff = JointRegressor().fit(age[:, None], claims, exposure=years)
    >>> tariff.family_, tariff.predict([[20], [60]]).round(1).tolist()
    ('poisson', [0.3, 0.1])
    """

    _: KW_ONLY
    family: FamilyName = "auto"
    power: float | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Find the bins, the pairs and their terms. Bins that were edited are kept.

        Parameters
        ----------
        X, sample_weight
            As in `JointClassifier.fit`.
        y
            An amount per row, or the name of their column.
        exposure
            For each row, how much there was to bring the amount about, such as years insured; or
            the name of their column. The model is then of the amount per unit of exposure.
        """
        return self._fit(X, y, sample_weight, exposure)

    def _design(self, has_spans: bool) -> Design:
        name = check.choice("family", self.family, get_args(FamilyName))
        if self.power is not None:
            if name != "tweedie":
                raise ValueError(
                    f"{called.power} needs {setting('family', 'tweedie')}, got {name!r}"
                )
            return Design(Tweedie(check.real("power", self.power, 1, 2)))
        if name == "auto":
            return Design(Poisson()) if has_spans else Design(may_take_logs=True)
        family: Any = FAMILIES[name]
        return Design(family())

    def _edited(
        self,
        change: Change,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Self:
        return self._refitted(change, Data(X, y, sample_weight), exposure)

    @property
    def family_(self) -> str:
        return self.predictor_.model.family.name

    def predict(self, X: Any) -> Floats:
        """Each row's mean or, after a fit with exposures, its mean per unit of exposure."""
        return self.predictor_.model.family.mean(self._sums(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R² of the amounts, which are predicted as each row's mean times any exposure.

        The arguments are as in `fit`. An exposure that was named there need not be given again.
        """
        family, columns = self.predictor_.model.family, []
        for sums, target, weights, spans in self._scored(Data(X, y, sample_weight), exposure):
            Normal().checked(target, spans)
            predicted = family.mean(sums) * (1.0 if spans is None else spans)
            columns.append((target.amounts, predicted, weights))
        amounts, predicted, weights = map(np.concatenate, zip(*columns, strict=True))
        return float(r2_score(amounts, predicted, sample_weight=weights))


@pickled_as("JointSurvival")
@dataclass(repr=False, eq=False)
class JointSurvival(JointModel):
    """Predicts the time to an event by Cox's proportional hazards, with terms over bins.

    It has the parameters of `JointModel`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> random = np.random.default_rng(0)
    >>> stage = random.integers(1, 4, 3000)
    >>> days = random.exponential(400 / stage)
    >>> patients = pd.DataFrame({"stage": stage, "days": days.clip(0, 365), "died": days < 365})
    >>> model = JointSurvival().fit(patients, ("days", "died"))
    >>> model.predict_survival(pd.DataFrame({"stage": [1, 3]}), [100]).round(1).tolist()
    [[0.8], [0.5]]
    """

    _span_role = "time"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the bins, the pairs and their terms. Bins that were edited are kept.

        Parameters
        ----------
        X, sample_weight
            As in `JointClassifier.fit`.
        y
            ``(time, event)``, as names of columns or with a value per row, or scikit-survival's
            structured array, or a table of both in either order. The event is 1 or true, and 0 or
            false where the time is censored.
        """
        time, event = time_and_event(y)
        return self._fit(X, event, sample_weight, time)

    def _design(self, has_spans: bool) -> Design:
        return Design(Cox())

    def _edited(
        self, change: Change, X: Any = None, y: Any = None, sample_weight: Any = None
    ) -> Self:
        require_rows(X)
        are_named = self.predictor_.span is not None and self.binning_.schema.target is not None
        time, event = (None, None) if y is None and are_named else time_and_event(y)
        return self._refitted(change, Data(X, event, sample_weight), time)

    def _judging(
        self, data: Data, by: Any, every: Every | None, exposure: Any
    ) -> tuple[Census, Data]:
        census = self._census(data.X, by, every, exposure)
        if data.X is None:
            return census, data
        time, event = self.predictor_.span, self.binning_.schema.target
        if data.y is not None:
            time, event = time_and_event(data.y)
        elif not {time, event} <= set(source_of(data.X).head.labels):
            return census, data
        check_types(Survival(time, event), source_of(data.X).head)
        return census._replace(time=time), data._replace(y=event)

    def _require_spans(self, census: Census) -> None:
        if census.lacks_spans:
            raise ValueError(
                'these rows need their times and events. Pass y, such as ("days", "died").'
            )

    def predict(self, X: Any) -> Floats:
        """Each row's log relative hazard. It is 0 on average, and greater means sooner."""
        return self._sums(X)

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """For each row and each of these times, the chance that the event comes only after it."""
        baseline = self.predictor_.baseline
        assert baseline is not None
        listed = np.array(check.numbers("times", check.one_or_many(times), 10**6))
        return baseline.survival(self._sums(X), listed)

    def transform_one(
        self, row: Mapping[Any, Any], *, explain: bool = False, times: Any = None
    ) -> dict[str, Any]:
        """The ``log_relative_hazard`` of one dict, and for each of ``times`` a ``survival_<time>``.

        The rest is as in `JointModel.transform_one`.
        """
        return self.predictor_.predict_one(row, times, explain)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance: of two rows, how often that with the earlier event ranks higher.

        ``y`` and ``sample_weight`` are as in `fit`.
        """
        time, event = time_and_event(y)
        parts = self._scored(Data(X, event, sample_weight), time)
        for part in parts:
            Cox().checked(part.target, part.spans)
        columns = ((part.spans, part.target.amounts, part.sums, part.weights) for part in parts)
        return concordance(*map(np.concatenate, zip(*columns, strict=True)))
