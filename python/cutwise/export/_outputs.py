"""Every output column of a discretizer or a scorecard, as an expression of any engine."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from cutwise import _parameters as check
from cutwise._additive.card import Card, card_of
from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.frames import refuse_repeats
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.formulas import formulas_of
from cutwise.export._scores import has_integer_scores, score_columns


class Output(NamedTuple):
    name: str
    expression: Expr
    # The one column that it comes from. A scorecard's outputs have none.
    source: str | None
    is_kept: bool = False


@dataclass(frozen=True)
class Export:
    """What a user asked to export, checked."""

    binning: Binning
    card: Card | None
    # The input columns in output order, and whether each is binned.
    selection: list[tuple[str, bool]]
    points: bool

    @cached_property
    def has_integer_scores(self) -> bool:
        return self.card is not None and has_integer_scores(self.card)

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.selection))

    @property
    def kept(self) -> list[str]:
        return [name for name, is_binned in self.selection if not is_binned]

    def outputs(self, engine: Engine) -> list[Output]:
        listed = []
        for name, is_binned in self.selection:
            if not is_binned:
                listed.append(Output(name, engine.column(name), name, is_kept=True))
            elif self.card is None:
                listed += self._encoded(engine, name)
        if self.card is not None:
            scores = score_columns(self.card, engine, self.points)
            listed += [Output(*pair, None) for pair in scores.items()]
        refuse_repeats([output.name for output in listed])
        return listed

    def _encoded(self, engine: Engine, name: str) -> list[Output]:
        partition, encoding = self.binning.partitions[name], self.binning.setups[name].encoding
        encoding.prepare(name, partition)
        expressions = encoding.expressions(formulas_of(engine, name, partition, encoding.missing))
        named = zip(self.binning.output_names(name), expressions, strict=True)
        return [Output(*pair, name) for pair in named]


def refuse_empty(outputs: Sized) -> None:
    if not len(outputs):
        raise ValueError("there is nothing to export, as drop_one_bin leaves out every column")


def export_of(
    fitted: Any, encode: str | None, keep: Sequence[str] | str | None, points: bool
) -> Export:
    card, points = card_of(fitted), check.flag("points", points)
    if card is not None and encode is not None:
        raise ValueError(
            f"a scorecard is exported as its scores, so it takes no encode={encode!r}. "
            "For the points of each column, pass points=True."
        )
    binning = binning_of(fitted).encoded_as(encode) if card is None else card.binning
    if card is None and points:
        raise ValueError(f"points=True needs a Scorecard, but a {binning.title} has only bins")
    if keep is None and card is None:
        names = (name for name in binning.schema.names if name not in binning.schema.withheld)
        selection = [(name, name in binning.partitions) for name in names]
        return Export(binning, card, selection, points)
    kept = [keep] if isinstance(keep, str) else () if keep is None else keep
    if not hasattr(kept, "__len__") or not all(isinstance(name, str) for name in kept):
        raise TypeError(check.refusal("keep", "a list of column names", keep))
    selection = [*((name, False) for name in kept), *((name, True) for name in binning.partitions)]
    return Export(binning, card, selection, points)
