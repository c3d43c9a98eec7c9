"""Whether the cuts' intervals and p-values keep their promise, and how long they take.

    python benches/uncertainty.py coverage|noise|speed [--methods mdlp,joint] [--samples 200]

``speed`` installs optbinning in an environment of its own. ``--manual`` writes into the manual.
"""

import argparse
from typing import Any

import numpy as np
from environments import peer_seconds, processor
from pages import markdown, write_between
from workload import best_seconds, column

import cutwise

# The rows, where the step lies in a uniform column, and the event rates on its two sides.
STEPS = [(200, 0.63, 0.2, 0.8), (500, 0.3, 0.1, 0.3)]
# With 40 statistics, p ≤ 0.05 has a chance of just 5%.
N_RESAMPLES = 39


def target_for(method: str, rates: np.ndarray, rng: np.random.Generator) -> Any:
    if method == "variance":
        return rng.normal(rates, 0.4)
    if method == "logrank":
        times, ends = rng.exponential(1 / rates), rng.exponential(6, len(rates))
        return np.minimum(times, ends), times < ends
    return rng.random(len(rates)) < rates


def coverage(method: str, n_samples: int) -> list[str]:
    """Of the samples with a cut: how often the nearest one's interval holds the step."""
    cells = []
    for n_rows, step, low, high in STEPS:
        covered, widths = [], []
        for seed in range(n_samples):
            rng = np.random.default_rng([n_rows, seed])
            X = rng.random((n_rows, 1))
            y = target_for(method, np.where(X[:, 0] < step, low, high), rng)
            fitted = cutwise.methods()[method].discretizer(n_jobs=1).fit(X, y)
            found = fitted.cut_intervals(X, y, n_resamples=N_RESAMPLES, random_state=seed)
            if len(found):
                at = np.abs(found["cut"] - step).argmin()
                covered.append(found["low"][at] <= step <= found["high"][at])
                widths.append(found["high"][at] - found["low"][at])
        cells.append(f"{np.mean(covered):.1%} ({np.nanmedian(widths):.3f})")
    return cells


def noise(method: str, n_samples: int) -> list[str]:
    """How often p ≤ 0.05: for noise, and for a rate that steps from 20% to 40%."""
    cells = []
    for high in 0.2, 0.4:
        p_values = []
        for seed in range(n_samples if high == 0.2 else n_samples // 5):
            rng = np.random.default_rng(seed)
            X = rng.random((200, 1))
            y = target_for(method, np.where(X[:, 0] < 0.5, 0.2, high), rng)
            fitted = cutwise.methods()[method].discretizer(n_jobs=1).fit(X, y)
            report = fitted.significance(X, y, n_resamples=N_RESAMPLES, random_state=seed)
            p_values.append(report["p_value"][0])
        cells.append(f"{np.mean(np.array(p_values) <= 0.05):.1%}")
    return cells


def speed() -> list[str]:
    x, y = column(1000, 2)
    X = x[:, None]
    fitted = cutwise.MDLPDiscretizer(n_jobs=1).fit(X, y)
    jobs = {
        "ten fits by optbinning": 10 * peer_seconds("optbinning", "optbinning", 1000),
        "`cut_intervals`, 1,000 MDLP refits": best_seconds(lambda: fitted.cut_intervals(X, y)),
        "`significance`, 1,000 MDLP refits": best_seconds(lambda: fitted.significance(X, y)),
    }
    rows = [[job, f"{1000 * seconds:.0f}"] for job, seconds in jobs.items()]
    return [f"{processor()}, one thread", "", *markdown(["job", "ms"], rows)]


def main() -> None:
    steps = [f"{n_rows} rows, {low:.0%} to {high:.0%}" for n_rows, _, low, high in STEPS]
    simulations = {
        "coverage": (coverage, steps),
        "noise": (noise, ["noise", "a step from 20% to 40%"]),
    }
    supervised = [name for name, method in cutwise.methods().items() if method.supervised]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=[*simulations, "speed"])
    parser.add_argument("--methods", default=",".join(supervised))
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--manual", action="store_true")
    options = parser.parse_args()
    if options.what == "speed":
        lines = speed()
    else:
        simulate, header = simulations[options.what]
        methods = options.methods.split(",")
        rows = [[f"`{method}`", *simulate(method, options.samples)] for method in methods]
        lines = markdown(["method", *header], rows)
    print("\n".join(lines))
    if options.manual:
        write_between("uncertainty.md", options.what, "\n".join(lines))


if __name__ == "__main__":
    main()
