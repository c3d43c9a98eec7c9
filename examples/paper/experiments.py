"""The paper's experiments, each under both protocols."""

from typing import NamedTuple

import numpy as np
from data_sets import DataSet
from published import BUTTERFLY
from sklearn.cluster import KMeans

from cutwise import CommitteeClassifier, MixtureDiscretizer, MuFCM, MuFCMDiscretizer
from cutwise.study import compare

PROTOCOLS = {"optimistic-loo": "own leave-one-out (optimistic)", "held-out": "held out"}
# The paper's sets have no shoulders.
METHODS = {
    "k-means": "kmeans",
    "μ": MuFCMDiscretizer(encode="mu"),
    "u": MuFCMDiscretizer(shoulders=False),
    "mixture": MixtureDiscretizer(shoulders=False),
}
BIN_COUNTS = [2, 3, 4, 5]


class Effort(NamedTuple):
    seeds: int
    held_out_seeds: int
    folds: int

    def options(self, protocol: str) -> dict:
        repeats = self.held_out_seeds if protocol == "held-out" else self.seeds
        return {"protocol": protocol, "repeats": repeats, "cv": self.folds}


class Score(NamedTuple):
    """Accuracy in percent, over the seeds."""

    mean: float
    std: float

    @classmethod
    def of(cls, accuracies: np.ndarray) -> "Score":
        return cls(100 * accuracies.mean(), 100 * accuracies.std(ddof=1))

    def __str__(self) -> str:
        return f"{self.mean:.2f} ± {self.std:.2f}"


class Butterfly(NamedTuple):
    points: np.ndarray
    centers: np.ndarray
    mu: np.ndarray
    memberships: np.ndarray
    kmeans_labels: np.ndarray


# By protocol, data set, method and number of sets.
Scores = dict[tuple[str, str, str, int], Score]
# By protocol, then by model.
ModelScores = dict[str, dict[str, Score]]


def butterfly() -> Butterfly:
    points = np.array(list(BUTTERFLY), dtype=float)
    fuzzy = MuFCM(2).fit(points)
    crisp = KMeans(2, n_init=10, random_state=0).fit(points)
    labels = (crisp.cluster_centers_[crisp.labels_, 0] > 0).astype(int)
    return Butterfly(
        points, fuzzy.cluster_centers_, fuzzy.mu(points), fuzzy.predict_proba(points), labels
    )


def iris_sets(X: np.ndarray, column: int, encode: str) -> MuFCMDiscretizer:
    return MuFCMDiscretizer(shoulders=False, encode=encode).fit(X[:, [column]])


def single_networks(
    data: dict[str, DataSet], methods: list[str], bin_counts: list[int], effort: Effort
) -> Scores:
    chosen = {name: METHODS[name] for name in methods}
    return {
        (protocol, row.data, row.method, row.n_bins): Score.of(row.scores.mean(axis=1))
        for protocol in PROTOCOLS
        for row in compare(data, chosen, n_bins=bin_counts, **effort.options(protocol))
    }


def members(data: DataSet, n_seeds: int) -> list[Score]:
    committees = [CommitteeClassifier(METHODS["μ"], random_state=seed) for seed in range(n_seeds)]
    accuracies = np.array([committee.fit(*data).member_scores_ for committee in committees])
    return [Score.of(member) for member in accuracies.T]


def committees(data: DataSet, exclusions: list[list[int]], effort: Effort) -> ModelScores:
    """The single networks, then committees on μ: whole, without some columns, and selecting."""
    models = {"k-means": ("k-means", None), "μFCM": ("μ", None)}
    for exclude in [[], *exclusions]:
        name = "without " + ", ".join(f"x{j + 1}" for j in exclude) if exclude else "all columns"
        models[name] = "μ", CommitteeClassifier(exclude=exclude, select=False)
    models["selecting"] = "μ", CommitteeClassifier()
    scores = {protocol: {} for protocol in PROTOCOLS}
    for protocol in PROTOCOLS:
        for name, (method, classifier) in models.items():
            options = effort.options(protocol)
            (row,) = compare(data, METHODS[method], n_bins=3, classifier=classifier, **options)
            scores[protocol][name] = Score.of(row.scores.mean(axis=1))
    return scores
