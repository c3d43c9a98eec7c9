"""Turn columns into intervals, groups or fuzzy sets."""

import importlib as _importlib
import sys as _sys
import threading as _threading
from typing import TYPE_CHECKING

from cutwise._old_modules import OldModules as _OldModules
from cutwise._pickling import restore as restore
from cutwise._version import __version__ as __version__

# A name is imported on first use, so that the command's help need not wait for scikit-learn.
# Type checkers and the API page read these imports, and Python reads `_NAMES_BY_MODULE`.
if TYPE_CHECKING:
    from cutwise import compat, distributed, export, plot, study
    from cutwise._additive.model import Term
    from cutwise._binning.edits import Edit
    from cutwise._bins.base import Bins
    from cutwise._bins.groups import Groups
    from cutwise._bins.partition import Partition, TimePartition
    from cutwise._config import config_context
    from cutwise._discretizers.base import Discretizer
    from cutwise._discretizers.clinical import LogRankDiscretizer, YoudenDiscretizer
    from cutwise._discretizers.function import FunctionDiscretizer
    from cutwise._discretizers.fuzzy import (
        FCMDiscretizer,
        FixedSetsDiscretizer,
        FuzzyCutDiscretizer,
        MixtureDiscretizer,
        MuFCMDiscretizer,
    )
    from cutwise._discretizers.multivariate import (
        Chi2Discretizer,
        HarteminkDiscretizer,
        JointDiscretizer,
    )
    from cutwise._discretizers.registry import MethodInfo, methods
    from cutwise._discretizers.supervised import (
        AmevaDiscretizer,
        CACCDiscretizer,
        CAIMDiscretizer,
        ChiMergeDiscretizer,
        ChiSplitDiscretizer,
        CorrelationDiscretizer,
        GiniDiscretizer,
        KhiopsDiscretizer,
        MDLPDiscretizer,
        MODLDiscretizer,
        MonotonicDiscretizer,
        OneRDiscretizer,
        SupervisedDiscretizer,
        VarianceDiscretizer,
    )
    from cutwise._discretizers.table import TableDiscretizer, discretize
    from cutwise._discretizers.unsupervised import (
        EqualFrequencyDiscretizer,
        EqualWidthDiscretizer,
        FixedDiscretizer,
        KMeansDiscretizer,
    )
    from cutwise._editor import editor
    from cutwise._models.clusters import MuFCM
    from cutwise._models.joint.base import JointModel
    from cutwise._models.joint.estimators import JointClassifier, JointRegressor, JointSurvival
    from cutwise._models.networks.committee import CommitteeClassifier
    from cutwise._models.networks.estimators import ELMClassifier, OPELMClassifier, OPELMRegressor
    from cutwise._models.rules.classifier import FuzzyRuleClassifier, Rule
    from cutwise._models.scorecard.estimator import Scorecard
    from cutwise._reports.quality import ModelValidation
    from cutwise._reports.report import Report
    from cutwise._reports.uncertainty import CutIntervals
    from cutwise._reports.validation import Validation
    from cutwise._saving.files import load, save

__all__ = [
    "AmevaDiscretizer",
    "Bins",
    "CACCDiscretizer",
    "CAIMDiscretizer",
    "Chi2Discretizer",
    "ChiMergeDiscretizer",
    "ChiSplitDiscretizer",
    "CommitteeClassifier",
    "CorrelationDiscretizer",
    "CutIntervals",
    "Discretizer",
    "ELMClassifier",
    "Edit",
    "EqualFrequencyDiscretizer",
    "EqualWidthDiscretizer",
    "FCMDiscretizer",
    "FixedDiscretizer",
    "FixedSetsDiscretizer",
    "FunctionDiscretizer",
    "FuzzyCutDiscretizer",
    "FuzzyRuleClassifier",
    "GiniDiscretizer",
    "Groups",
    "HarteminkDiscretizer",
    "JointClassifier",
    "JointDiscretizer",
    "JointModel",
    "JointRegressor",
    "JointSurvival",
    "KMeansDiscretizer",
    "KhiopsDiscretizer",
    "LogRankDiscretizer",
    "MDLPDiscretizer",
    "MODLDiscretizer",
    "MethodInfo",
    "MixtureDiscretizer",
    "ModelValidation",
    "MonotonicDiscretizer",
    "MuFCM",
    "MuFCMDiscretizer",
    "OPELMClassifier",
    "OPELMRegressor",
    "OneRDiscretizer",
    "Partition",
    "Report",
    "Rule",
    "Scorecard",
    "SupervisedDiscretizer",
    "TableDiscretizer",
    "Term",
    "TimePartition",
    "Validation",
    "VarianceDiscretizer",
    "YoudenDiscretizer",
    "compat",
    "config_context",
    "discretize",
    "distributed",
    "editor",
    "export",
    "load",
    "methods",
    "plot",
    "save",
    "study",
]

_SUBMODULES = ("compat", "distributed", "export", "plot", "study")
_NAMES_BY_MODULE = {
    "_additive.model": "Term",
    "_binning.edits": "Edit",
    "_bins.base": "Bins",
    "_bins.groups": "Groups",
    "_bins.partition": "Partition TimePartition",
    "_config": "config_context",
    "_discretizers.base": "Discretizer",
    "_discretizers.clinical": "LogRankDiscretizer YoudenDiscretizer",
    "_discretizers.function": "FunctionDiscretizer",
    "_discretizers.fuzzy": (
        "FCMDiscretizer FixedSetsDiscretizer FuzzyCutDiscretizer MixtureDiscretizer "
        "MuFCMDiscretizer"
    ),
    "_discretizers.multivariate": "Chi2Discretizer HarteminkDiscretizer JointDiscretizer",
    "_discretizers.registry": "MethodInfo methods",
    "_discretizers.supervised": (
        "AmevaDiscretizer CACCDiscretizer CAIMDiscretizer ChiMergeDiscretizer "
        "ChiSplitDiscretizer CorrelationDiscretizer GiniDiscretizer KhiopsDiscretizer "
        "MDLPDiscretizer MODLDiscretizer MonotonicDiscretizer OneRDiscretizer "
        "SupervisedDiscretizer VarianceDiscretizer"
    ),
    "_discretizers.table": "TableDiscretizer discretize",
    "_discretizers.unsupervised": (
        "EqualFrequencyDiscretizer EqualWidthDiscretizer FixedDiscretizer KMeansDiscretizer"
    ),
    "_editor": "editor",
    "_models.clusters": "MuFCM",
    "_models.joint.base": "JointModel",
    "_models.joint.estimators": "JointClassifier JointRegressor JointSurvival",
    "_models.networks.committee": "CommitteeClassifier",
    "_models.networks.estimators": "ELMClassifier OPELMClassifier OPELMRegressor",
    "_models.rules.classifier": "FuzzyRuleClassifier Rule",
    "_models.scorecard.estimator": "Scorecard",
    "_reports.quality": "ModelValidation",
    "_reports.report": "Report",
    "_reports.uncertainty": "CutIntervals",
    "_reports.validation": "Validation",
    "_saving.files": "load save",
}
# Threads that enter a package through different modules can deadlock on Python's own locks.
_importing = _threading.RLock()

# A type checker that saw this would accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            with _importing:
                return _importlib.import_module(f"cutwise.{name}")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                with _importing:
                    globals()[name] = getattr(_importlib.import_module(f"cutwise.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'cutwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__} - {"TYPE_CHECKING"})


_sys.meta_path.append(_OldModules())
