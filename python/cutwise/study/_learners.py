"""The classifiers of a comparison, the encoding that each gets, and how they are scored."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

from sklearn.base import BaseEstimator, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, get_scorer, get_scorer_names, make_scorer
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cutwise import _parameters as check
from cutwise._models.networks.estimators import OPELMClassifier
from cutwise._types import Encode
from cutwise.study._arguments import named_entries


class Learner(NamedTuple):
    name: str
    classifier: Any
    # Its stand-in for columns that were not discretized.
    for_raw: Any
    # None leaves each method with its own.
    encode: str | None


class Scoring(NamedTuple):
    name: str
    # None is the accuracy, which is measured anyway.
    scorer: Callable[..., float] | None


def _presets() -> dict[str, tuple[Any, Any, str | None]]:
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    logistic = LogisticRegression(max_iter=2000)
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return {
        "opelm": (OPELMClassifier(), OPELMClassifier(), None),
        "naive-bayes": (CategoricalNB(), make_pipeline(imputer, GaussianNB()), "ordinal"),
        "tree": (tree, tree, "ordinal"),
        "logistic": (logistic, make_pipeline(imputer, StandardScaler(), logistic), "onehot"),
    }


def read_learners(classifier: Any, encode: Any) -> list[Learner]:
    # An ensemble or a pipeline can be iterated, and is still one classifier.
    given = classifier if isinstance(classifier, Mapping | list | tuple) else [classifier]
    named = named_entries("classifier", given, _name, "tree")
    encodes = encode if isinstance(encode, Mapping) else dict.fromkeys(named, encode)
    for name, own in encodes.items():
        check.choice("each key of encode", name, named)
        if own is not None:
            check.choice("encode", own, get_args(Encode))
    learners = [_learner(name, entry) for name, entry in named.items()]
    return [own._replace(encode=encodes.get(own.name) or own.encode) for own in learners]


def _name(classifier: Any) -> str:
    if classifier is None:
        return "opelm"
    return classifier if isinstance(classifier, str) else type(classifier).__name__


def _learner(name: str, classifier: Any) -> Learner:
    if classifier is None or isinstance(classifier, str):
        presets = _presets()
        return Learner(name, *presets[check.choice("classifier", _name(classifier), presets)])
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        wanted = "a scikit-learn classifier, a name such as 'tree', or a list or dict of these"
        raise TypeError(check.refusal("classifier", wanted, classifier))
    return Learner(name, classifier, classifier, None)


def read_scoring(scoring: Any) -> Scoring:
    if callable(scoring):
        return Scoring("score", scoring)
    if not isinstance(scoring, str) or scoring not in ("kappa", *get_scorer_names()):
        wanted = (
            "'kappa', one of scikit-learn's names, such as 'balanced_accuracy', 'f1_macro' or "
            "'roc_auc', or a scorer"
        )
        refusal = ValueError if isinstance(scoring, str) else TypeError
        raise refusal(check.refusal("scoring", wanted, scoring))
    if scoring == "kappa":
        return Scoring(scoring, make_scorer(cohen_kappa_score))
    return Scoring(scoring, None if scoring == "accuracy" else get_scorer(scoring))
