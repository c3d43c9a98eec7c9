"""Sharp terms of the joint fit: a few flat blocks, where those beat the smooth prior."""

import numpy as np

from cutwise._types import Floats
from cutwise.reference.cells import CheckedLimits, Numbers, checked_limits
from cutwise.reference.joint_model import Blocks, CellModel, Effect
from cutwise.reference.priors import blocks_posterior, smooth_factor
from cutwise.reference.runs import best_steps

MAX_BLOCKS = 5
BLOCK_COST = 2


def block_limits(weights: Floats) -> CheckedLimits:
    return checked_limits({"min_weight": 10, "min_share": 0.02}, weights.sum())


def ln_ways(n_cells: int, n_blocks: int, ordered: bool) -> float:
    """About the logarithm of the number of ways to join the cells into the blocks."""
    n_cells = max(n_cells, 1)
    return float((n_blocks - 1) * np.log(n_cells) if ordered else (n_cells - 1) * np.log(n_blocks))


def winning_blocks(of_cell: Numbers, h: Floats, b: Floats, rival: float) -> Blocks | None:
    """With their best variance, if their log Bayes factor is then above the rival's by 2."""

    def ln_factor(blocks: Blocks) -> float:
        return sum(blocks_posterior(blocks, *output)[2] for output in zip(h.T, b.T, strict=True))

    best = max((Blocks(of_cell, 4 * 0.25**step) for step in range(7)), key=ln_factor)
    return best if of_cell.any() and ln_factor(best) > rival + 2 else None


def is_even(model: CellModel, effect: Effect, block_of_cell: Numbers) -> bool:
    """Whether no block's rows are more than twice as noisy as the model expects."""
    if model.family.dispersions is None:
        return True
    _, expected, seen = model.residuals(0)
    by_cell = np.bincount(model.cells_of_rows(effect), seen - 2 * expected)
    return bool((np.bincount(block_of_cell, by_cell[: len(block_of_cell)]) <= 0).all())


def rival_of_walk(model: CellModel, effect: Effect) -> Blocks | None:
    """The blocks that are to replace a main effect's prior, if any."""
    if not (effect.useful and effect.rules.ordered) or effect.standouts:
        return None
    m = effect.n_ordinary
    h, b = (part[:m] for part in model.quadratic(effect))
    weights, penalty = effect.weights[:m], BLOCK_COST * h.shape[1] + np.log(m)
    of_cell = best_steps(h, b, weights, penalty, block_limits(weights))
    n_blocks = of_cell[-1] + 1
    if n_blocks > MAX_BLOCKS or n_blocks == m:
        return None
    rival = smooth_factor(effect, effect.variances, h, b) + ln_ways(m, n_blocks, True)
    blocks = winning_blocks(of_cell, h, b, rival)
    return blocks if blocks is not None and is_even(model, effect, of_cell) else None
