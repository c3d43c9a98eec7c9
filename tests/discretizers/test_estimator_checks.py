import pytest
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_global_output_transform_pandas,
    check_set_output_transform_pandas,
    check_set_output_transform_polars,
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

import cutwise
from support.catalogue import EVERY, make
from support.contract import run_check

pytestmark = pytest.mark.filterwarnings("ignore:.*reached max_iter")


# The checks have no survival times to pass.
@parametrize_with_checks([*(make(name) for name in EVERY if name != "logrank"), cutwise.MuFCM(2)])
def test_scikit_learn_contract(estimator, check):
    takes_two_classes = isinstance(
        estimator, cutwise.MonotonicDiscretizer | cutwise.YoudenDiscretizer
    )
    run_check(estimator, check, takes_two_classes=takes_two_classes)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("method", ["mdlp", "mufcm", "width"])
@pytest.mark.parametrize(
    "check",
    [
        check_dataframe_column_names_consistency,
        check_global_output_transform_pandas,
        check_set_output_transform_pandas,
        check_set_output_transform_polars,
        check_transformer_get_feature_names_out,
        check_transformer_get_feature_names_out_pandas,
    ],
)
def test_names_and_frames(method, check):
    check(method, make(method))
