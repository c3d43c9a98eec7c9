"""What release 0b5ad7c stored opens whole, with the same output, and can be stored again."""

import json
import pickle

import pytest
from sklearn.base import clone

import cutwise
from releases import stored_0b5ad7c as stored
from releases.test_releases import assert_as_recorded

RESULTS = json.loads((stored.FOLDER / "results.json").read_text())
STREAMS = [name for name, (kind, _, _) in RESULTS.items() if kind == "stream"]
RENTER = stored.LOANS.iloc[0].to_dict() | {"home": "rent"}
SAVED = [name for name in RESULTS if name not in STREAMS]

# One pickle holds scikit-learn's own FrozenEstimator.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def unpickled(name):
    return pickle.loads((stored.FOLDER / f"{name}.pickle").read_bytes())


def loaded(name):
    return cutwise.load(stored.FOLDER / f"{name}.json")


def assert_gives_its_results(name, fitted):
    kind, label, recorded = RESULTS[name]
    if kind == "card":
        assert_as_recorded(stored.use_card(fitted), recorded)
    else:
        use = stored.use_model if kind == "model" else stored.use_discretizer
        assert_as_recorded(use(fitted, stored.TABLES[label]), recorded)


@pytest.mark.parametrize("opened", [unpickled, loaded])
@pytest.mark.parametrize("name", SAVED)
def test_it_opens_with_the_same_output_and_survives_being_stored_again(name, opened, tmp_path):
    fitted = opened(name)
    assert_gives_its_results(name, fitted)
    assert repr(clone(fitted)) == repr(fitted)
    cutwise.save(fitted, tmp_path / "again.json")
    assert_gives_its_results(name, cutwise.load(tmp_path / "again.json"))
    assert_gives_its_results(name, pickle.loads(pickle.dumps(fitted)))


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_continues_as_it_began(name):
    fitted, rest = unpickled(name), stored.LATER_PARTS[name]
    before = stored.use_discretizer(fitted, rest[0])
    after = stored.use_discretizer(fitted.partial_fit(*rest), rest[0])
    recorded = RESULTS[name][2]
    if "home" in rest[0]:
        # More rows make a new fit, in which the spelling RENT is no longer an unseen level.
        assert after["transform"].loc[1, "home"] == fitted.transform_one(RENTER)["home"]
        after["transform"].loc[1, "home"] = recorded[1]["transform"]["home"][1]
    assert_as_recorded([before, after], recorded)
