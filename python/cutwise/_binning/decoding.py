"""From a binning's output back to a value that stands for each bin."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise._binning import frames
from cutwise._binning.binning import Binning
from cutwise._data.schema import Schema
from cutwise._data.table import Input, SparseInput
from cutwise._messages import list_names


def decode(binning: Binning, X: Any) -> Any:
    """A mixed table comes back as a table of its type, and anything else as an array."""
    schema = binning.schema
    outputs = {name: binning.output_names(name) for name in schema.names}
    is_wide = all(setup.encoding.is_wide for setup in binning.setups.values())
    given = SparseInput(X) if is_wide and sparse.issparse(X) else Input(X)
    positions = _positions(schema, given, list(chain.from_iterable(outputs.values())))
    library = given.library if schema.mixed else None
    # The label and the values of each column of the result, by the position in X that it takes.
    columns: dict[int, tuple[Any, Any]] = {}
    remaining = iter(positions)
    for name, output_names in outputs.items():
        places = list(islice(remaining, len(output_names)))
        if not places:
            continue
        if name in binning.partitions:
            bins, encoding = binning.partitions[name], binning.setups[name].encoding
            decoded = encoding.decode(name, bins, _block(given, places, encoding.is_categorical))
            values = frames.native_column(decoded, library, getattr(bins, "clock", None))
        else:
            values = given.unchanged(places[0])
        columns[places[0]] = (name if schema.named else int(name[1:])), values
    if library:
        for position in set(range(len(given.labels))).difference(positions):
            columns[position] = given.labels[position], given.unchanged(position)
        columns = dict(sorted(columns.items()))
    labels = [label for label, _ in columns.values()]
    parts = [(values, [position]) for position, (_, values) in enumerate(columns.values())]
    return frames.assemble(library, labels, parts, given.native if library else None)


def _positions(schema: Schema, given: Input, expected: list[str]) -> Sequence[int]:
    """Where each of the outputs of ``transform`` is in X: by name, or else in their order."""
    positions = schema.features_in(given)
    if len(positions) != len(expected):
        raise ValueError(f"X has {len(positions)} columns, but transform gives {len(expected)}")
    labels = [given.labels[position] for position in positions]
    if Counter(labels) == Counter(expected):
        position_of = dict(zip(labels, positions, strict=True))
        return [position_of[label] for label in expected]
    if schema.mixed and schema.named and isinstance(labels[0], str):
        raise ValueError(
            f"X has the columns {list_names(labels)}, but transform gives {list_names(expected)}"
        )
    return positions


def _block(given: Input, positions: list[int], is_text: bool) -> NDArray[Any]:
    if given.library is None:
        return given.native[:, positions]
    if is_text:
        return np.array([given.series(given.labels[at]).to_list() for at in positions], object).T
    return np.column_stack(given.numbers(positions, [given.labels[at] for at in positions]))
