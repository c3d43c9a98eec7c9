"""Writes the measured figures of methods/variance.md and methods/index.md."""

from functools import cache

import numpy as np
from generate import markdown, write_between

import cutwise
from cutwise.reference.merging import modl_interval_cost
from cutwise.reference.segments import ln_groupings

N_FITS, N_TABLES = 1000, 5000


def variance_on_noise() -> str:
    rng, sizes = np.random.default_rng(0), [20, 50, 100, 1000, 10_000]

    def share(draw: str, n_rows: int) -> str:
        samples = (
            (rng.random((n_rows, 1)), getattr(rng, draw)(size=n_rows)) for _ in range(N_FITS)
        )
        whole = [cutwise.VarianceDiscretizer().fit(X, y).n_bins_[0] == 1 for X, y in samples]
        return f"{np.mean(whole):.1%}"

    draws = {"normal noise": "normal", "log-normal noise": "lognormal"}
    rows = [[title, *(share(draw, n) for n in sizes)] for title, draw in draws.items()]
    return markdown(["rows", *(f"{n:,}" for n in sizes)], rows)


@cache
def all_groupings(n_levels: int) -> np.ndarray:
    if n_levels == 1:
        return np.zeros((1, 1), int)
    shorter = all_groupings(n_levels - 1)
    return np.array([[*start, last] for start in shorter for last in range(start.max() + 2)])


def grouping_costs(counts: np.ndarray, groupings: np.ndarray) -> np.ndarray:
    n_groups = groupings.max(axis=1) + 1
    tables = np.eye(n_groups.max())[groupings].transpose(0, 2, 1) @ counts[:, counts.any(axis=0)]
    priors = ln_groupings(len(counts), n_groups.max())[n_groups]
    return priors + modl_interval_cost(tables).sum(axis=1)


def excess_cost(counts: np.ndarray) -> float:
    """How much more the groups that MODL finds cost than the best of all."""
    levels, classes = np.nonzero(counts)
    fitted = cutwise.TableDiscretizer("modl", categorical=[0], min_level_size=1)
    fitted.set_params(weight_type="frequency")
    fitted.fit(levels[:, None], classes, counts[levels, classes])
    found = fitted.transform(np.arange(len(counts))[:, None]).T.astype(int)
    every = all_groupings(len(counts))
    return max(grouping_costs(counts, found)[0] - grouping_costs(counts, every).min(), 0)


def grouping_against_brute_force() -> str:
    """The worst results over tables of 2, 3 and 5 classes."""
    rng, optimal_shares, worst_excess = np.random.default_rng(0), [], 0.0
    for n_classes in (2, 3, 5):
        excesses = []
        for n_levels in rng.integers(3, 8, N_TABLES):
            shares = rng.dirichlet(np.full(n_classes, rng.choice([0.3, 1, 5])), n_levels)
            sizes = rng.integers(1, rng.choice([10, 60, 300]), n_levels)
            excesses.append(excess_cost(rng.multinomial(sizes, shares)))
        optimal_shares.append(np.mean(np.less(excesses, 1e-8)))
        worst_excess = max(worst_excess, *excesses)
    return (
        f"Optimal on at least {min(optimal_shares):.1%} of random tables of 3 to 7 levels, "
        f"and never over {worst_excess:.2f} above the least cost"
    )


if __name__ == "__main__":
    write_between("methods/variance.md", "noise", f"\n\n{variance_on_noise()}\n")
    write_between("methods/index.md", "grouping", grouping_against_brute_force())
