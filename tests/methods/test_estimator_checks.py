import pytest
import sklearn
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
from catalogue import EVERY, make

pytestmark = pytest.mark.filterwarnings("ignore:.*reached max_iter")
SKLEARN_1_6 = sklearn.__version__.startswith("1.6.")


@parametrize_with_checks([*map(make, EVERY), cutwise.MuFCM(2)])
def test_scikit_learn_contract(estimator, check):
    takes_two_classes = isinstance(estimator, cutwise.MonotonicDiscretizer)
    if takes_two_classes and "weight_equivalence" in repr(check) and SKLEARN_1_6:
        pytest.skip("scikit-learn 1.6 merges other classes for each of the check's two fits")
    check(estimator)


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
