"""The joint fit on rows in parts, where predictions are expanded around those of the last pass."""

import json
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import softmax

from cutwise._types import Codes, Effort, Floats
from cutwise.reference.joint import effect_of, empty_model, fit_model
from cutwise.reference.joint_smooth import Effect, Model


def _class_pairs(n_classes: int) -> tuple[Any, Any]:
    """Amounts have one curvature, as two classes do."""
    return np.triu_indices(max(n_classes, 2), 1)


def expand_joint(
    cells: Sequence[Codes],
    terms: Sequence[Floats],
    n_classes: int,
    weights: Floats | None,
    effort: Effort,
) -> Floats:
    scores = np.sum([own[codes] for own, codes in zip(terms, cells, strict=True)], axis=0)
    predicted, curvatures = scores, np.ones((len(scores), 1))
    if n_classes:
        shares = softmax(scores if n_classes > 2 else np.pad(scores, [(0, 0), (1, 0)]), axis=1)
        first, second = _class_pairs(n_classes)
        predicted, curvatures = shares[:, -scores.shape[1] :], shares[:, first] * shares[:, second]

    def sums(codes: Any, size: int, rows: Floats) -> Floats:
        weighted = rows if weights is None else rows * weights[:, None]
        return (
            np.column_stack([np.bincount(codes, own, size) for own in weighted.T])
            .ravel()
            .astype(np.float64)
        )

    columns = [(codes.astype(np.intp), len(own)) for codes, own in zip(cells, terms, strict=True)]
    return np.concatenate(
        [sums(*column, np.hstack([predicted, curvatures])) for column in columns]
        + [sums(a * n + b, m * n, curvatures) for (a, m), (b, n) in combinations(columns, 2)]
    )


class _Expansion(Model):
    """Its arrays have a row for each code of each column."""

    def start(self, columns: list[Effect], goals: Floats, expand: Any, max_passes: int) -> None:
        self.columns, self.goals, self.expand = columns, goals, expand
        self.sizes = [own.rules["n_cells"] + own.rules["n_aside"] for own in columns]
        self.starts = np.cumsum([0, *self.sizes])
        self.rows = {id(own): at + own.codes for own, at in zip(columns, self.starts, strict=False)}
        self.cell_weights = np.zeros((len(goals), 1))
        for own in columns:
            self.cell_weights[self.rows[id(own)], 0] = own.weights
        self.left, self.kept, self.last_sweep = max_passes, max_passes // 3, 0
        self.read()

    def values(self) -> Floats:
        values = np.zeros_like(self.goals)
        for own in self.columns:
            values[self.rows[id(own)]] = own.values
        return values

    def read(self) -> None:
        self.anchor, self.left = self.values(), self.left - 1
        terms = np.split(self.values(), self.starts[1:-1])
        terms[0] += self.baseline
        (n, width), flat = self.goals.shape, self.expand(terms)
        depth = len(_class_pairs(width)[0])
        at = n * (width + depth)
        self.found, own = np.hsplit(flat[:at].reshape(n, -1), [width])
        self.predicted = self.found.copy()
        self.pairs = np.zeros((n, n, depth))
        for a, b in combinations(map(slice, self.starts, self.starts[1:]), 2):
            block = self.pairs[a, b]
            block[:], at = flat[at : at + block.size].reshape(block.shape), at + block.size
        self.pairs += self.pairs.transpose(1, 0, 2).copy()
        self.pairs[range(n), range(n)] = self.curvatures = own

    def by_class(self, outputs: Floats, other: Any) -> Floats:
        return outputs if self.link == "softmax" else np.hstack([other + 0 * outputs, outputs])

    def shares(self, rows: Any) -> tuple[Floats, Floats]:
        """Each class's share of a cell's predictions now, and each pair's curvature over then."""
        then, now = (own[rows] / self.cell_weights[rows] for own in (self.found, self.predicted))
        then, now = (np.maximum(self.by_class(own, 1 - own), 1e-12) for own in (then, now))
        now = np.maximum(now, then / 20)
        now /= now.sum(axis=1, keepdims=True)
        first, second = _class_pairs(self.goals.shape[1])
        return now, (now / then)[:, first] * (now / then)[:, second]

    def spread(self, by_pair: Floats, sign: float) -> Floats:
        """Adds what each pair of classes has to its second class, and to its first with a sign."""
        width = self.goals.shape[1]
        first, second = (np.eye(max(width, 2))[own] for own in _class_pairs(width))
        return np.asarray(by_pair @ (second + sign * first))[:, -width:]

    def moments(self, effect: Effect) -> tuple[Floats, Floats]:
        rows = self.rows[id(effect)]
        growth = 1 if self.link == "identity" else self.shares(rows)[1]
        return (self.goals - self.predicted)[rows], self.spread(self.curvatures[rows] * growth, 1)

    def move(self, effect: Effect, values: Floats) -> None:
        rows, flows = self.rows[id(effect)], values - effect.values
        if self.link != "identity":
            (shares, growth), (first, second) = self.shares(rows), _class_pairs(flows.shape[1])
            if_alike = self.cell_weights[rows] * shares[:, first] * shares[:, second]
            likeness = (self.curvatures[rows] * growth).sum(axis=1) / if_alike.sum(axis=1)
            likeness = np.clip(likeness, 1e-3, 1)[:, None]
            factors = np.exp(likeness * self.by_class(flows, 0))
            factors /= likeness * (shares * factors).sum(axis=1, keepdims=True)
            flows = growth * (factors[:, second] - factors[:, first])
        self.predicted += self.spread(np.einsum("abp,ap->bp", self.pairs[rows], flows), -1)
        effect.values = values

    def aim_at_predictions(self) -> None:
        self.goals = self.predicted.copy()

    def squared_error(self) -> float:
        return float(self.weights.sum() + (self.values() * (self.predicted - 2 * self.goals)).sum())

    def gain(self) -> float:
        mean = self.goals[: self.sizes[0]].sum(axis=0) / self.weights.sum()
        excess = self.goals - self.cell_weights * mean
        return float((excess * self.values()).sum() / 2 / self.dispersion)

    def renew(self, sweep: int | None, is_settled: bool) -> bool:
        spare = self.left - (0 if sweep is None else self.kept)
        drift = ((self.values() - self.anchor) * (self.predicted - self.found)).sum()
        curvature = self.curvatures[: self.sizes[0]].sum()
        if self.link == "identity" or spare < 1 or abs(drift) <= 0.02**2 * curvature:
            return False
        if sweep is not None:
            due = self.last_sweep ** (spare / (spare + 1)) * 30 ** (1 / (spare + 1))
            if not is_settled and sweep < due:
                return False
            self.last_sweep = sweep
        self.read()
        return True


def fit_joint_parts(
    stats: Sequence[Floats],
    rules: str,
    n_classes: int,
    options: str,
    passes: tuple[Callable[[list[Floats]], Floats], int],
    effort: Effort,
) -> dict[str, Any]:
    if n_classes:
        totals = stats[0].sum(axis=0)
        whole, origin, unit = empty_model(np.arange(n_classes), n_classes, totals)
        unit = float(np.count_nonzero(totals) > 1)
        weights = [own.sum(axis=1) for own in stats]
        goals = [own[:, -len(whole.baseline) :] for own in stats]
    else:
        held = stats[0][stats[0][:, 0] > 0]
        whole, origin, between = empty_model(held[:, 1], 0, held[:, 0])
        unit = np.sqrt(between**2 + held[:, 2].sum() / held[:, 0].sum())
        weights = [own[:, 0] for own in stats]
        goals = [own[:, :1] * (own[:, 1:2] - origin) / (unit or 1) for own in stats]
    model = _Expansion(**vars(whole))
    columns = [
        effect_of(np.flatnonzero(own), rule, own[own > 0], len(model.baseline))
        for own, rule in zip(weights, json.loads(rules), strict=True)
    ]
    if not n_classes:
        for effect, moments in zip(columns, stats, strict=True):
            effect.squares = moments[effect.codes, 2] / (unit or 1) ** 2
    model.start(columns, np.vstack(goals), *passes)
    mean = goals[0].sum(axis=0) / weights[0].sum()
    excesses = [(a - b[:, None] * mean)[b > 0] for a, b in zip(goals, weights, strict=True)]
    return fit_model(model, columns, excesses, options, (origin, unit))
