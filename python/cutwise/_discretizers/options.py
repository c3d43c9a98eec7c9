"""The keyword parameters that discretizers share, so that a method declares only its own."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any, Literal, TypedDict, TypeVar

from cutwise._types import CrispEncode, Label, Missing, Special, TargetType, WeightType

_F = TypeVar("_F", bound=Callable[..., None])


class Options(TypedDict, total=False):
    missing: Missing
    special: Special
    pos_label: Label | None
    n_jobs: int | None
    target_type: TargetType
    cv: Any
    weight_type: WeightType


class CrispOptions(Options, total=False):
    encode: CrispEncode


class SupervisedOptions(CrispOptions, total=False):
    max_bins: int | None
    min_bin_size: float | Literal["auto"] | None


def extends(parent: Any) -> Callable[[_F], _F]:
    """Spells out a constructor's ``**options`` as the parent's keywords.

    scikit-learn finds an estimator's parameters in that signature, and so does `help`.
    """

    def spell_out(constructor: _F) -> _F:
        own = signature(constructor)
        given = {n: p for n, p in own.parameters.items() if p.kind is not Parameter.VAR_KEYWORD}
        keywords = signature(parent.__init__).parameters
        merged = given | {n: p for n, p in keywords.items() if p.kind is Parameter.KEYWORD_ONLY}
        constructor.__signature__ = own.replace(parameters=[*(merged | given).values()])  # type: ignore[attr-defined]
        return constructor

    return spell_out
