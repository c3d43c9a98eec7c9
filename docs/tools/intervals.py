"""Writes into uncertainty.md how often the intervals cover the truth, by simulation."""

import numpy as np
import pandas as pd
from generate import markdown, write_between
from scipy.special import expit, ndtri

import cutwise

N_ROWS, N_SAMPLES = 2000, 100
CUTS = ndtri([0.15, 0.4, 0.75]).round(2).tolist()
STEPS = {
    "a": np.array([-1.0, -0.3, 0.2, 1.0]),
    "b": np.array([0.6, 0.3, 0.0, -0.6]),
    "c": np.array([-0.2, 0.0, 0.1, 0.3]),
    "d": np.array([0.4, -0.2, -0.2, 0.3]),
}
GIVEN = dict.fromkeys(STEPS, CUTS)
KINDS = ["two classes", "card", "normal", "poisson", "gamma", "fraction", "survival"]


def sample(rng, kind, correlation, n_rows=N_ROWS):
    """A table, the arguments of a fit, and each row's true part from each column."""
    values = rng.normal(size=(n_rows, 4)) * (1 - correlation) ** 0.5
    table = pd.DataFrame(values + rng.normal(size=(n_rows, 1)) * correlation**0.5, columns=[*STEPS])
    parts = {name: STEPS[name][np.digitize(table[name], CUTS)] for name in STEPS}
    sums, options = sum(parts.values()), {}
    if kind == "normal":
        y = sums + rng.normal(0, 2, n_rows)
    elif kind == "poisson":
        options["exposure"] = rng.uniform(0.2, 2, n_rows)
        y = rng.poisson(0.3 * np.exp(sums) * options["exposure"])
    elif kind == "gamma":
        y = rng.gamma(1, 500 * np.exp(sums))
    elif kind == "fraction":
        y = rng.beta(2 * expit(sums), 2 * expit(-sums))
    elif kind == "survival":
        times, ends = rng.exponential(np.exp(-sums)), rng.exponential(1, n_rows)
        y = np.minimum(times, ends), times < ends
    else:
        y = rng.random(n_rows) < expit(sums - 1.5)
    return table, y, options, parts


def model_for(kind, cuts):
    if kind == "card":
        return cutwise.Scorecard(integer_points=False)
    if kind == "regression card":
        bins = cuts and cutwise.TableDiscretizer(per_column=cuts)
        return cutwise.Scorecard(bins, regression=True, integer_points=False)
    if kind == "two classes":
        return cutwise.JointClassifier(pairs=None, per_column=cuts)
    if kind == "survival":
        return cutwise.JointSurvival(pairs=None, per_column=cuts)
    return cutwise.JointRegressor(pairs=None, per_column=cuts, family=kind)


def covered_terms(kind, correlation, cuts, rng):
    """A bin's truth is the mean of its rows' true parts, less that of all rows."""
    hits = []
    for _ in range(N_SAMPLES):
        table, y, options, parts = sample(rng, kind, correlation)
        model = model_for(kind, cuts).fit(table, y, **options)
        if kind == "card" and cuts:
            # Unlike a card on given bins, an edited one keeps the joint model's terms.
            for name in cuts:
                model = model.set_cuts(name, cuts[name], table, y)
        weights = options.get("exposure", np.ones(len(table)))
        for name, bins in model.binning_.partitions.items():
            codes, rows = np.digitize(table[name], bins.cuts), model.table(name)
            sizes = np.bincount(codes, weights)
            truth = np.bincount(codes, weights * parts[name]) / sizes
            truth -= np.average(truth, weights=sizes)
            if kind == "card":
                points = rows["points"][: bins.n_bins]
                errors = points - np.average(points, weights=sizes) + truth * 20 / np.log(2)
                hits += list(np.abs(errors) <= rows["margin"][: bins.n_bins])
            else:
                truth = np.exp(truth) if kind in ("poisson", "gamma", "survival") else truth
                hits += list((rows["low"] <= truth) & (truth <= rows["high"]))
    return np.mean(hits)


def covered_points(correlation, cuts, rng):
    """A regression's truth is its fit on 200,000 rows, with the same columns and bins."""
    kind, hits = "regression card", []
    many, many_y, _, _ = sample(rng, kind, correlation, 200_000)
    for _ in range(N_SAMPLES):
        table, y, _, _ = sample(rng, kind, correlation)
        card = model_for(kind, cuts).fit(table, y)
        kept = {name: bins.cuts.tolist() for name, bins in card.binning_.partitions.items()}
        limit = model_for(kind, kept).set_params(drop_wrong_signs=False).fit(many[[*kept]], many_y)
        for name in kept:
            rows = card.table(name)
            errors = rows["points"] - limit.table(name)["points"]
            errors -= np.average(errors, weights=rows["weight"])
            hits += list((np.abs(errors) <= rows["margin"])[rows["weight"] > 0])
    return np.mean(hits)


def covered_measure(kind, rng):
    """One model on many samples of 500 new rows. The truth is its measure on 300,000."""
    table, y, options, _ = sample(rng, kind, 0)
    model = model_for(kind, GIVEN).fit(table, y, **options)

    def measured(n_rows):
        table, y, options, _ = sample(rng, kind, 0, n_rows)
        return model.validate(table, y, **options)

    whole = measured(300_000)
    key = whole.columns[1]
    found = (measured(500) for _ in range(10 * N_SAMPLES))
    return np.mean([one["low"][0] <= whole[key][0] <= one["high"][0] for one in found])


def terms_table(rng):
    header = ["model", "given bins", "and columns correlated by 0.7", "bins that the fit chose"]
    cases = (0, GIVEN), (0.7, GIVEN), (0, None)
    rows = [[kind, *(f"{covered_terms(kind, *case, rng):.0%}" for case in cases)] for kind in KINDS]
    rows.append(["regression card", *(f"{covered_points(*case, rng):.0%}" for case in cases)])
    return markdown(header, rows)


def measures_sentence(rng):
    shares = [covered_measure(kind, rng) for kind in KINDS if kind != "card"]
    return (
        f"In {10 * N_SAMPLES:,} samples of 500 new rows for each family, they covered the true "
        f"measure in {min(shares):.0%} to {max(shares):.0%}."
    )


if __name__ == "__main__":
    write_between("uncertainty.md", "terms", f"\n{terms_table(np.random.default_rng(0))}\n")
    sentence = measures_sentence(np.random.default_rng(0))
    write_between("uncertainty.md", "measures", f"\n{sentence}\n\n")
