"""The joint fit's smooth model: main effects, then pairs, and then sharp terms, by backfitting."""

from functools import partial

import numpy as np

from cutwise.reference.grids import sharpen_pair
from cutwise.reference.joint_model import CellModel, Effect
from cutwise.reference.pairs import Pairs
from cutwise.reference.priors import (
    evidence_by_scale,
    find_standouts,
    smooth_values,
    useful_chances,
)
from cutwise.reference.sharp import rival_of_walk

# The sweep, counted from 0, in which noise is told from useful columns.
_SELECTING = 3


class Smoother:
    """It starts by fitting the main effects."""

    def __init__(self, model: CellModel) -> None:
        self.model, self.pairs, self.n_sweeps = model, Pairs(model), 0
        self.shared = np.full(4, 20 / max(len(model.effects), 20))
        for effect in model.effects:
            effect.useful, effect.variances = effect.n_ordinary > 1, self.shared
        self.evidence = {
            effect: evidence_by_scale(effect, *model.quadratic(effect))
            for effect in model.effects
            if effect.useful
        }
        self._settle(30)

    def add_pairs(self, pairs: Pairs, room: int) -> None:
        """The given ones, and then at most ``room`` others."""
        self.pairs = pairs
        pairs.add_given()
        if pairs.surfaces:
            self._settle(6)
        for most in (4, 8, 16, 32, 64, room):
            n_added = pairs.search(min(most, room)) if room else 0
            if not n_added:
                break
            room -= n_added
            self._settle(1)
            self._revive()
        if pairs.surfaces:
            self._settle(6)

    def sharpen(self) -> None:
        for surface in self.pairs.surfaces:
            sharpen_pair(self.model, surface)
        if any(effect.blocks is not None for effect in self.model.pair_effects):
            self._settle(4)
        for effect in self.model.effects:
            effect.blocks = rival_of_walk(self.model, effect)
            if effect.blocks is not None:
                self._visit(effect)
        if any(effect.blocks is not None for effect in self.model.effects):
            self._settle(4)

    def _revive(self) -> None:
        for effect in self.model.effects:
            if not effect.has_shape and effect.n_ordinary > 1:
                evidence = evidence_by_scale(effect, *self.model.quadratic(effect))
                effect.useful = evidence.max() > 2 + np.log(len(self.model.effects))

    def _settle(self, max_sweeps: int) -> None:
        model = self.model
        for _ in range(max_sweeps):
            moved = self._sweep()
            n_useful = sum(effect.useful for effect in model.effects) + len(model.pair_effects)
            small = max(0.01 * max(n_useful, 1), 1e-4 * model.gain())
            is_settled = self.n_sweeps > _SELECTING + 1 and moved <= small
            is_renewed = model.renew(self.n_sweeps, is_settled)
            if is_settled and not is_renewed:
                break

    def _sweep(self) -> float:
        model, moved = self.model, 0.0
        visits = [partial(self._visit, effect) for effect in model.effects]
        visits += [partial(surface.visit, model) for surface in self.pairs.surfaces]
        for index in sorted(range(len(visits)), key=partial(_scrambled, self.n_sweeps)):
            moved += visits[index]()
        shares = (effect.usage / (effect.usage[1] + 1) for effect in model.effects)
        squares, freedom = sum(shares, np.ones((2, 4)))
        self.shared = squares / freedom
        model.estimate_dispersion()
        if self.n_sweeps == _SELECTING and self.evidence:
            chances = useful_chances(list(self.evidence.values()))
            for effect, chance in zip(self.evidence, chances, strict=True):
                given = effect.rules.bins or effect.rules.peaks or []
                effect.useful = chance >= 0.3 or len(set(given)) > 1
        self.n_sweeps += 1
        return moved

    def _visit(self, effect: Effect) -> float:
        if effect.is_idle:
            return 0.0
        model = self.model
        h, b = model.quadratic(effect)
        if self.n_sweeps == _SELECTING and effect.useful:
            beside = evidence_by_scale(effect, h, b)
            self.evidence[effect] = np.maximum(self.evidence[effect], beside)
            effect.standouts = find_standouts(effect, h, b, model.dispersion)
            if effect.standouts:
                say = np.ones_like(h)
                for standout in effect.standouts:
                    say[standout.cells, standout.output] = 1e-9
                self.evidence[effect] = evidence_by_scale(effect, say * h, say * b)
        values = smooth_values(effect, h, b)
        effect.variances = (effect.usage[0] + self.shared) / (effect.usage[1] + 1)
        if self.n_sweeps >= 6 and model.family.n_outputs == 1 and not model.pair_effects:
            values = effect.values + 1.5 * (values - effect.values)
        return model.take_step(effect, values, h)


def _scrambled(sweep: int, index: int) -> int:
    """A column's place in the order of a sweep. The first sweep takes them as they come."""
    mixed = (sweep << 32 | index) * 0x9E3779B97F4A7C15 % 2**64
    return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 % 2**64 if sweep else index
