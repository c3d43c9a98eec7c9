"""Adds a card's scores to the rows of files, batch by batch."""

from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from cutwise._additive.card import Card
from cutwise._cli.applying import CheckedRows
from cutwise._cli.files import Files
from cutwise._cli.names import find_names
from cutwise._data.kinds import Values
from cutwise._models.scorecard.scoring import reasons
from cutwise.export._scores import points_name


class ScoredFiles:
    """Iterating gives the output in batches that all have its ``schema``."""

    def __init__(
        self,
        card: Card,
        files: Files,
        keep: Sequence[str] | None,
        n_reasons: int,
        has_points: bool,
        as_cell: Callable[[str], str],
    ) -> None:
        self._card, self._n_reasons, self._has_points = card, n_reasons, has_points
        self.rows = CheckedRows(card.binning, files, replaces=False)
        self._kept = find_names(keep, files.names, "--keep", files.aliases) or files.names
        self._as_cell = as_cell
        self._cells = {name: as_cell(name) for name in card.points}
        self.schema = self._scored(*self.rows.nothing()).schema.with_metadata(self.rows.metadata)

    def __iter__(self) -> Iterator[pa.Table]:
        return (self._scored(*own) for own in self.rows)

    def _scored(self, table: pa.Table, values: dict[str, Values]) -> pa.Table:
        card, codes = self._card, self._card.binning.codes(values)
        scores = card.scores(codes).astype(card.score_type)
        added = {"score": scores, "probability": card.scale.probability(scores)}
        if self._has_points:
            for name, points in card.points_by_column(codes).items():
                added[self._as_cell(points_name(name))] = points
        found = reasons(card, codes, self._n_reasons) if self._n_reasons else []
        for at in range(self._n_reasons):
            cells = [self._cells[row[at]] if at < len(row) else None for row in found]
            added[f"reason_{at + 1}"] = pa.array(cells, pa.string())
        if taken := [name for name in self._kept if name in added]:
            raise ValueError(
                f"the files have a column {taken[0]!r} already. Name the columns to keep, without "
                "it, in --keep."
            )
        table = table.select(list(dict.fromkeys(self._kept)))
        return pa.table([*table.columns, *added.values()], [*table.column_names, *added])
