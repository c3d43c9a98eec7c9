"""What an export reads and gives: its inputs, and each output as an expression of any engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cutwise import _parameters as check
from cutwise._additive.card import Card, card_of
from cutwise._additive.grades import GRADE_OUTPUTS
from cutwise._additive.model import AdditiveModel
from cutwise._additive.predictor import Predictor, predictor_of
from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition
from cutwise._data.times import NANOSECONDS
from cutwise._encodings.base import Encoding
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.formulas import formulas_of
from cutwise._messages import called, list_names, switched_on
from cutwise.export._models import MAX_EXPONENT, Predictions, has_integer_sums, model_formulas

# One type for all columns of numbers, or a type for each of some columns.
Types = DTypeLike | Mapping[str, DTypeLike] | None
DTypes = dict[str, np.dtype[Any]]
_NOUNS = {
    "fiub": 'numbers, such as "float64", "float32" or "int64"',
    "U": 'text, which is "str"',
    "M": 'times, such as "datetime64[us]", in D, s, ms, us or ns',
    "m": 'durations, such as "timedelta64[us]", in D, s, ms, us or ns',
    "fiubUMm": 'numbers, text or times, such as "float64", "str" or "datetime64[us]"',
}


class Output(NamedTuple):
    """One column of an export's result."""

    name: str
    expression: Expr
    # The one column that it comes from. A model's outputs have none.
    source: str | None = None
    is_kept: bool = False


@dataclass(frozen=True)
class Export:
    """What a user asked to export, checked."""

    binning: Binning
    card: Card | None
    # The input columns in output order, and whether each is binned.
    selection: list[tuple[str, bool]]
    points: bool
    predictor: Predictor | None = None
    explain: bool = False
    # Those at which a model of survival times gives the chance to survive.
    times: tuple[float, ...] = ()

    @property
    def model(self) -> AdditiveModel | None:
        holder = self.card or self.predictor
        return None if holder is None else holder.model

    @cached_property
    def has_integer_scores(self) -> bool:
        return self.card is not None and has_integer_sums(self.card.model)

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.selection))

    def encoding(self, name: str) -> Encoding:
        return self.binning.setups[name].encoding

    def input_types(self, types: Types) -> DTypes:
        columns = {name: self.binning.partitions.get(name) for name in self.sources}
        given: Mapping[str, Any] = {}
        if isinstance(types, Mapping):
            given = types
        elif types is not None:
            numeric = [name for name, bins in columns.items() if bins and bins.kind == "number"]
            given = dict.fromkeys(numeric, types)
        if unknown := [name for name in given if name not in columns]:
            raise ValueError(
                f"types names the column {unknown[0]!r}, but the export reads only "
                f"{list_names(columns)}"
            )
        return {
            name: checked_type(name, bins, given[name]) if name in given else fitted_type(bins)
            for name, bins in columns.items()
        }

    def outputs(self, engine: Engine) -> list[Output]:
        listed = []
        for name, is_binned in self.selection:
            if not is_binned:
                listed.append(Output(name, engine.column(name), name, is_kept=True))
            elif self.model is None:
                listed += self._encoded(engine, name)
        if self.card is not None:
            points, score = card_formulas(engine, self.card)
            listed.append(Output("score", score))
            listed.append(Output("probability", probability(self.card, engine, score)))
            listed += starmap(Output, grade_formulas(self.card, engine, score).items())
            if self.points:
                listed += [Output(points_name(name), term) for name, term in points.items()]
        if self.predictor is not None:
            listed += self.predicted(Predictions(engine, self.predictor))
        refuse_repeats([output.name for output in listed])
        return listed

    def predicted(self, predictions: Predictions) -> list[Output]:
        names = predictions.predictor.output_names(self.times, self.explain)
        return [*map(Output, names, predictions.outputs(self.times, self.explain))]

    def output_names(self, outputs: Sequence[Output]) -> list[str]:
        """For a format in which an output cannot have an input's name: it ends in its encoding."""
        refuse_empty(outputs)
        sources = set(self.sources)
        names, of_model = [], "model" if self.card is None else "card"
        for name, _, source, _ in outputs:
            ending = of_model if source is None else self.encoding(source).name
            names.append(f"{name}_{ending}" if name in sources else name)
        refuse_repeats([*sources, *names])
        return names

    def _encoded(self, engine: Engine, name: str) -> list[Output]:
        bins, encoding = self.binning.partitions[name], self.encoding(name)
        encoding.prepare(name, bins)
        expressions = encoding.expressions(formulas_of(engine, name, bins, encoding.missing))
        named = zip(self.binning.output_names(name), expressions, strict=True)
        return [Output(output, expression, name) for output, expression in named]


def refuse_empty(outputs: Sequence[Output]) -> None:
    if not outputs:
        raise ValueError("there is nothing to export, as drop_one_bin leaves out every column")


def export_of(
    fitted: object,
    encode: str | None,
    keep: Sequence[str] | str | None,
    points: bool,
    explain: bool = False,
    times: Any = None,
) -> Export:
    card, predictor = card_of(fitted), predictor_of(fitted)
    points, explain = check.flag("points", points), check.flag("explain", explain)
    with_points, with_parts = switched_on("points"), switched_on("explain")
    if card is not None and encode is not None:
        raise ValueError(
            f"a scorecard is exported as its scores, so it takes no {called.encode}={encode!r}. "
            f"For the points of each column, pass {with_points}."
        )
    if predictor is not None:
        if encode is not None or points:
            given = with_points if points else f"{called.encode}={encode!r}"
            raise ValueError(
                f"a {predictor.binning.title} is exported as its predictions, so it takes no "
                f"{given}. For the part of each term, pass {with_parts}."
            )
        read = [name for name in predictor.binning.partitions if name in predictor.model.columns]
        binning, times = predictor.binning.of_columns(read), predictor.checked_times(times)
        return Export(binning, None, _selection(binning, keep), False, predictor, explain, times)
    binning = binning_of(fitted).encoded_as(encode) if card is None else card.binning
    title = binning.title if card is None else "Scorecard"
    if explain:
        cure = "" if card is None else f". For the points of each column, pass {with_points}."
        raise ValueError(f"{with_parts} needs a joint model, got a {title}{cure}")
    if times is not None:
        raise ValueError(f"{called.times} needs a JointSurvival, got a {title}")
    if card is None and points:
        raise ValueError(f"{with_points} needs a Scorecard, but a {title} has only bins")
    if keep is None and card is None:
        names = (name for name in binning.schema.names if name not in binning.schema.withheld)
        selection = [(name, name in binning.partitions) for name in names]
        return Export(binning, card, selection, points)
    return Export(binning, card, _selection(binning, keep), points)


def _selection(binning: Binning, keep: Sequence[str] | str | None) -> list[tuple[str, bool]]:
    kept = () if keep is None else keep
    if isinstance(kept, str):
        kept = [kept]
    if not hasattr(kept, "__len__") or not all(isinstance(name, str) for name in kept):
        raise TypeError(check.refusal("keep", "a list of column names", keep))
    return [*((name, False) for name in kept), *((name, True) for name in binning.partitions)]


def fitted_type(bins: Bins | None) -> np.dtype[Any]:
    """Floats unless that would lose something, as only they can be missing."""
    if isinstance(bins, TimePartition):
        return np.dtype("m8[us]" if bins.clock == "duration" else "M8[us]")
    if isinstance(bins, Groups):
        levels: list[Any] = list(bins.code_of_level)
        if all(isinstance(level, str) for level in levels):
            return np.dtype(str)
        if all(isinstance(level, int) for level in levels) and max(map(abs, levels)) >= 2**53:
            return np.dtype(np.int64 if max(levels) < 2**63 else np.uint64)
    return np.dtype(np.float32 if isinstance(bins, Partition) and bins.float32 else np.float64)


def checked_type(name: str, bins: Bins | None, given: DTypeLike) -> np.dtype[Any]:
    is_free = bins is None or (isinstance(bins, Groups) and not bins.code_of_level)
    kinds: str = "fiubUMm" if is_free else fitted_type(bins).kind
    kinds = kinds if kinds in _NOUNS else "fiub"
    refusal = check.refusal(f"the type of column {name!r}", f"one of {_NOUNS[kinds]}", given)
    try:
        dtype: np.dtype[Any] = np.dtype(given)
    except TypeError:
        raise TypeError(refusal) from None
    dtype = np.dtype(str) if dtype.kind in "OUT" else dtype.newbyteorder("=")
    is_odd_float = dtype.kind == "f" and dtype.itemsize not in (4, 8)
    units = [(unit, 1) for unit in NANOSECONDS]
    is_odd_time = dtype.kind in "Mm" and np.datetime_data(dtype) not in units
    if dtype.kind not in kinds or is_odd_float or is_odd_time:
        raise ValueError(refusal)
    return dtype


def checked_class(label: float | str, n_bits: int, engine: str) -> float | str:
    if isinstance(label, int) and not -(2 ** (n_bits - 1)) <= label < 2 ** (n_bits - 1):
        raise ValueError(
            f"the class {label} is beyond the {n_bits} bits of an integer in {engine}. Convert the "
            "target to text, and fit on that."
        )
    return label


def card_formulas(engine: Engine, card: Card) -> tuple[dict[str, Expr], Expr]:
    """The points of each term, by its name, and the score."""
    kind = int if has_integer_sums(card.model) else float
    parts, (score,) = model_formulas(engine, card.model, card.binning, "points", kind)
    return {name: points for name, (points,) in zip(card.points, parts, strict=True)}, score


def points_name(term: str) -> str:
    return f"{term}_points"


def probability(card: Card, engine: Engine, score: Expr) -> Expr:
    """That of the event."""
    number, scale = engine.number, card.scale
    log_odds = (number(scale.offset) - score) / number(scale.factor)
    lowest = sum(points.min() for points in card.points.values())
    highest = sum(points.max() for points in card.points.values())
    if max(scale.log_odds(lowest), -scale.log_odds(highest)) > MAX_EXPONENT:
        log_odds = engine.clip(log_odds, -MAX_EXPONENT, MAX_EXPONENT)
    return card.model.family.mean_formula(engine, log_odds)


def grade_formulas(card: Card, engine: Engine, score: Expr) -> dict[str, Expr]:
    """The grade and its probability, by their names, if the card has grades."""
    if (grades := card.grades) is None:
        return {}
    below = [score < engine.number(cut) for cut in grades.cuts.tolist()]
    formulas = {}
    for name, values in zip(
        GRADE_OUTPUTS, (grades.numbers, grades.probabilities.tolist()), strict=True
    ):
        *worse, best = map(engine.literal, values)
        formulas[name] = engine.case(list(zip(below, worse, strict=True)), best)
    return formulas
