"""Every output column of `transform`, as an expression of any engine."""

from collections.abc import Sequence
from typing import NamedTuple

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._binning.frames import refuse_repeats
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.kind_formulas import formulas_of


class Output(NamedTuple):
    name: str
    expression: Expr
    source: str
    is_binned: bool


def outputs(binning: Binning, engine: Engine, keep: Sequence[str] | str | None) -> list[Output]:
    listed = []
    for name, is_binned in selection(binning, keep):
        if not is_binned:
            listed.append(Output(name, engine.column(name), name, False))
            continue
        partition, encoding = binning.partitions[name], binning.setups[name].encoding
        encoding.prepare(name, partition)
        expressions = encoding.expressions(formulas_of(engine, name, partition, encoding.missing))
        named = zip(binning.output_names(name), expressions, strict=True)
        listed += [Output(*pair, name, True) for pair in named]
    refuse_repeats([output.name for output in listed])
    return listed


def selection(binning: Binning, keep: Sequence[str] | str | None) -> list[tuple[str, bool]]:
    """The input columns in output order, and whether each is binned."""
    if keep is None:
        return [(name, name in binning.partitions) for name in binning.schema.names]
    kept = [keep] if isinstance(keep, str) else keep
    if not hasattr(kept, "__len__") or not all(isinstance(name, str) for name in kept):
        raise TypeError(check.refusal("keep", "a list of column names", keep))
    return [*((name, False) for name in kept), *((name, True) for name in binning.partitions)]
