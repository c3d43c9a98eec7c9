"""What a user's type checker sees."""

from typing import get_args

import numpy as np
import pytest

import cutwise
from cutwise import _types
from cutwise._encodings.registry import ENCODINGS


def test_the_literals_are_the_registries():
    assert set(get_args(_types.MethodName)) == set(cutwise.methods())
    assert set(get_args(_types.Encode)) == set(ENCODINGS)
    crisp = {name for name, encoding in ENCODINGS.items() if None in encoding.sets}
    assert {*get_args(_types.CrispEncode), "effect"} == crisp


def test_every_discretizer_is_a_discretizer():
    classes = [cutwise.TableDiscretizer, *(m.discretizer for m in cutwise.methods().values())]
    assert all(issubclass(method, cutwise.Discretizer) for method in classes)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cuts": [3, 1, np.nan]}, r"cuts must be a list of finite values, got \[3.0, 1.0, nan\]"),
        ({"cuts": [1, 1]}, "increasing"),
        ({"cuts": [np.inf]}, "finite"),
        ({"cuts": [[1, 2]]}, "a list of finite"),
        ({"closed": "both"}, "closed must be one of"),
        ({"special": (1.0, 1.0)}, "free of repeated"),
        ({"event": 1}, "among two classes"),
        ({"counts": [[1.0]]}, "3 rows of 1 weights"),
        ({"counts": [[1], [-1], [0]]}, "3 rows of 1 weights"),
        ({"names": ("low",)}, "one for each of the 2 bins"),
    ],
)
def test_a_partition_checks_itself(fields, cause):
    with pytest.raises(ValueError, match=cause):
        cutwise.Partition(**{"cuts": [1], **fields})
