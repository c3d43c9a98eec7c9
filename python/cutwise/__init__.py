"""Turn columns into intervals, groups or fuzzy sets."""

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
from cutwise._pickling import CLASSES as _PICKLED
from cutwise._pickling import pickled_as as _pickled_as
from cutwise._pickling import restore as restore
from cutwise._reports.quality import ModelValidation
from cutwise._reports.report import Report
from cutwise._reports.uncertainty import CutIntervals
from cutwise._reports.validation import Validation
from cutwise._saving import old as _old
from cutwise._saving.files import load, save
from cutwise._version import __version__ as __version__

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

for _prefix, _names in ("", globals()), ("study.", vars(study)), ("compat.", vars(compat)):
    for _name in _names["__all__"]:
        if isinstance(_names[_name], type) and _names[_name] not in _PICKLED.values():
            _pickled_as(_prefix + _name)(_names[_name])

_old.register()
