"""What is being edited. Only this module tells bins, cards and joint models apart."""

from dataclasses import replace
from typing import Any

import numpy as np

from cutwise._additive.card import card_of, model_of
from cutwise._additive.family import Binomial
from cutwise._additive.predictor import Predictor, predictor_of
from cutwise._binning.binning import Binning
from cutwise._discretizers.base import Discretizer
from cutwise._models.joint.base import JointModel
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._reports.wording import Wording
from cutwise._sklearn import unfrozen
from cutwise._types import Floats

Fitted = Discretizer | Scorecard | JointModel


def checked(fitted: Any) -> Fitted:
    fitted = unfrozen(fitted)
    if not isinstance(fitted, Fitted):
        raise TypeError(
            "the editor takes a fitted discretizer, scorecard or joint model, got a "
            f'{type(fitted).__name__}. From a pipeline, pass the step: pipeline["name"].'
        )
    return fitted


def editable_bins(fitted: Fitted) -> Binning:
    """A card also has the bins of columns that do not score, and an edit may put them on it."""
    if isinstance(fitted, Scorecard):
        schema = fitted.binning_.schema
        return replace(fitted.discretizer_.binning_, schema=schema)
    return fitted.binning_


def left_out(fitted: Fitted) -> dict[str, str]:
    """The reason for each column that has no part in the output."""
    schema = fitted.binning_.schema
    reasons = dict(schema.left_out)
    if isinstance(fitted, Scorecard):
        reasons |= {name: column.reason for name, column in fitted.review_.dropped.items()}
    reasons |= dict.fromkeys(schema.dropped, "it was dropped by an edit")
    features = {*schema.names, *schema.dropped}.difference(schema.withheld)
    return {name: reason for name, reason in reasons.items() if name in features}


def keeps_trends(fitted: Fitted) -> bool:
    """Whether a trend is a lasting rule for terms, and not a merging of bins."""
    if isinstance(fitted, Scorecard):
        return not fitted.review_.coefficients
    return model_of(fitted) is not None


def sums_of(fitted: Fitted, columns: Any) -> Floats | None:
    """Each row's sum of terms, for which greater means more risk. Plain bins have none."""
    if (card := card_of(fitted)) is not None:
        return -card.scores(card.cells(columns))
    if (predictor := predictor_of(fitted)) is not None:
        return predictor.sums(columns)
    if (model := model_of(fitted)) is None:
        return None
    codes = dict(zip(fitted.binning_.partitions, fitted.binning_.codes(columns), strict=True))
    return model.sums(model.cells(columns, codes))


def wording_of(fitted: Fitted) -> Wording | None:
    if (card := card_of(fitted)) is not None:
        style = ".0f" if card.is_integer else ".2f"
        return Wording("points", style, False, "rows", "event rate", ".1%", is_reversed=True)
    if (predictor := predictor_of(fitted)) is not None:
        return Wording.of(predictor)
    if (model := model_of(fitted)) is None:
        return None
    # The terms of joint bins leave the counting to their bins.
    terms = tuple(
        replace(term, weights=np.sum(term.bins[0].known_counts("a term"), axis=1))
        for term in model.terms
    )
    wording = Wording.of(Predictor(fitted.binning_, replace(model, terms=terms)))
    return wording if isinstance(model.family, Binomial) else wording._replace(observed_style=".4g")
