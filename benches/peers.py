"""Each peer's call. Run in the peer's own environment: ``python peers.py JOB ROWS|CSV``."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from workload import (
    CUTS,
    N_BINS,
    Call,
    additive,
    amounts,
    best_seconds,
    column,
    levels,
    table,
    with_pairs,
)


def sort(n_rows: int) -> Call:
    x, _ = column(n_rows)
    return lambda: np.sort(x)


def orange(n_rows: int) -> Call:
    from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
    from Orange.preprocess.discretize import EntropyMDL

    x, y = column(n_rows)
    attribute = ContinuousVariable("x")
    domain = Domain([attribute], DiscreteVariable("y", values=("a", "b", "c")))
    data = Table.from_numpy(domain, x[:, None], y.astype(float))
    return lambda: EntropyMDL()(data, attribute)


def tree(n_rows: int) -> Call:
    from sklearn.tree import DecisionTreeClassifier

    x, y = column(n_rows)
    return lambda: DecisionTreeClassifier(max_leaf_nodes=N_BINS).fit(x[:, None], y)


def k_bins(n_rows: int) -> Call:
    from sklearn.preprocessing import KBinsDiscretizer

    X, _ = table(n_rows, 4)
    return lambda: KBinsDiscretizer(N_BINS, encode="ordinal").fit_transform(X)


def k_bins_transform(n_rows: int) -> Call:
    from sklearn.preprocessing import KBinsDiscretizer

    X, _ = table(150, 4)
    fitted = KBinsDiscretizer(N_BINS, encode="ordinal").fit(X)
    return lambda: fitted.transform(X[:n_rows])


def k_bins_wide(n_rows: int) -> Call:
    from sklearn.preprocessing import KBinsDiscretizer

    X, _ = table(n_rows, 10)
    return lambda: KBinsDiscretizer(N_BINS, encode="ordinal", random_state=0).fit_transform(X)


def caimcaim(n_rows: int) -> Call:
    from caimcaim import CAIMD

    x, y = column(n_rows)
    return lambda: CAIMD().fit(x[:, None], y)


def toad(n_rows: int) -> Call:
    from toad.merge import ChiMerge

    x, y = column(n_rows)
    return lambda: ChiMerge(x, y, n_bins=N_BINS)


def khiops(n_rows: int) -> Call:
    from khiops.sklearn import KhiopsEncoder

    x, y = column(n_rows)
    return lambda: KhiopsEncoder(n_cores=1).fit(x[:, None], y)


def skfuzzy(n_rows: int) -> Call:
    from skfuzzy import cmeans

    x, _ = column(n_rows)
    return lambda: cmeans(x[None], 5, 2, 1e-5, 150, seed=0)


def ckmeans(n_rows: int) -> Call:
    from ckmeans import ckmeans

    x, _ = column(n_rows)
    return lambda: ckmeans(x, N_BINS)


def _polars(bin_series: Callable[..., object]) -> Callable[[int], Call]:
    def prepare(n_rows: int) -> Call:
        import polars as pl

        series = pl.Series(column(n_rows)[0])
        return lambda: bin_series(series)

    return prepare


polars_frequency = _polars(lambda series: series.bin_quantiles(N_BINS, labels=False))
polars_width = _polars(lambda series: series.bin_intervals(N_BINS, labels=False))
polars_transform = _polars(lambda series: series.bin_intervals(CUTS, labels=False))


def optbinning(n_rows: int) -> Call:
    from optbinning import OptimalBinning

    x, y = column(n_rows, 2)
    return lambda: OptimalBinning().fit(x, y)


def optbinning_levels(n_rows: int) -> Call:
    from optbinning import OptimalBinning

    x, y = levels(n_rows)
    return lambda: OptimalBinning(dtype="categorical").fit(x, y)


def optbinning_amounts(n_rows: int) -> Call:
    from optbinning import ContinuousOptimalBinning

    x, y = amounts(n_rows)
    return lambda: ContinuousOptimalBinning().fit(x, y)


def optbinning_table(n_rows: int) -> Call:
    from optbinning import BinningProcess

    X, y = additive(n_rows, 20)
    return lambda: BinningProcess([f"x{at}" for at in range(20)]).fit(X, y)


def k_bins_uniform(n_rows: int) -> Call:
    from sklearn.preprocessing import KBinsDiscretizer

    X, _ = table(n_rows, 20_000)
    return lambda: KBinsDiscretizer(N_BINS, encode="ordinal", strategy="uniform").fit_transform(X)


def k_bins_quantile(n_rows: int) -> Call:
    from sklearn.preprocessing import KBinsDiscretizer

    X, _ = table(n_rows, 20_000)
    return lambda: KBinsDiscretizer(N_BINS, encode="ordinal").fit_transform(X)


def optbinning_file(path: Path) -> Call:
    from optbinning import BinningProcess
    from quality_tables import AMOUNT, read_table, text_columns

    real = read_table(path)
    X, y, text = real.X, real.y, text_columns(real.X)
    # It takes a target of whole numbers for classes, whatever their type.
    y = y + 0.5 if real.task == AMOUNT and not (y % 1).any() else y
    return lambda: BinningProcess(list(X), categorical_variables=text).fit(X, y)


def lightgbm_fit(n_rows: int) -> Call:
    from lightgbm import LGBMClassifier

    X, y = with_pairs(n_rows)
    return lambda: LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y)


def lightgbm_predict(n_rows: int) -> Call:
    model, (X, _) = lightgbm_fit(n_rows)(), with_pairs(n_rows)
    return lambda: model.predict_proba(X)


def _hpelm(n_neurons: int) -> Callable[[int], Call]:
    def prepare(n_rows: int) -> Call:
        from hpelm import ELM

        X, y = table(n_rows, 20)
        targets = np.eye(3)[y]

        def train() -> None:
            network = ELM(20, 3)
            network.add_neurons(n_neurons, "tanh")
            network.train(X, targets, "LOO", "OP", "c")

        return train

    return prepare


hpelm_100, hpelm_500 = _hpelm(100), _hpelm(500)

if __name__ == "__main__":
    job, data = sys.argv[1:]
    call = globals()[job](int(data) if data.isdigit() else Path(data))
    print(f"\n{best_seconds(call)}")
