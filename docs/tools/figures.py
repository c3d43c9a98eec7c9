"""Prints the measured tables of methods/variance.md and methods/groups.md."""

from functools import cache

import numpy as np
from generate import markdown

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
        whole = [cutwise.VarianceDiscretizer().fit(*own).n_bins_[0] == 1 for own in samples]
        return f"{np.mean(whole):.1%}"

    draws = {"normal noise": "normal", "log-normal noise": "lognormal"}
    rows = [[title, *(share(draw, n) for n in sizes)] for title, draw in draws.items()]
    return markdown(["rows", *(f"{n:,}" for n in sizes)], rows)


@cache
def all_groupings(n_levels: int) -> np.ndarray:
    if n_levels == 1:
        return np.zeros((1, 1), int)
    shorter = all_groupings(n_levels - 1)
    return np.array([[*own, last] for own in shorter for last in range(own.max() + 2)])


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
    rng, rows = np.random.default_rng(0), []
    for n_classes in (2, 3, 5):
        excesses = []
        for n_levels in rng.integers(3, 8, N_TABLES):
            shares = rng.dirichlet(np.full(n_classes, rng.choice([0.3, 1, 5])), n_levels)
            sizes = rng.integers(1, rng.choice([10, 60, 300]), n_levels)
            excesses.append(excess_cost(rng.multinomial(sizes, shares)))
        rows.append(
            [str(n_classes), f"{np.mean(np.less(excesses, 1e-8)):.1%}", f"{max(excesses):.2f}"]
        )
    return markdown(["classes", "tables where it found the optimum", "worst excess cost"], rows)


if __name__ == "__main__":
    print(variance_on_noise(), grouping_against_brute_force(), sep="\n")
