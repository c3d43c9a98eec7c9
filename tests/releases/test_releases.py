"""What release 0.1.0 saved still opens, and what it computed is still computed."""

import json
import pickle
from functools import cache
from pathlib import Path

import pytest
from sklearn.base import clone

import cutwise
from releases import program

FOLDER = Path(__file__).with_name("0.1.0")
RESULTS = json.loads((FOLDER / "results.json").read_text())
SAVED = sorted(path.stem for path in FOLDER.glob("*.json") if path.stem != "results")
STREAMS = [name for name in RESULTS if name.endswith("stream")]
OTHERS = sorted(RESULTS.keys() - {*SAVED, *STREAMS})
# A new fit of these has sampling weights or shoulders, as the changelog says.
WITH_NEW_DEFAULTS = {"table", "table-stream", "array-stream", "mufcm", "fcm", "partition"}

# The pickle of `compat` holds one of scikit-learn's own encoders.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@cache
def made_by(function):
    return {name: rest for name, *rest in function()}


def unpickled(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def assert_as_recorded(found, recorded):
    """Sums may differ in their last digits from one processor to another."""
    found = program.plain(found)
    if isinstance(recorded, dict):
        assert list(found) == list(recorded)
        found, recorded = list(found.values()), list(recorded.values())
    if isinstance(recorded, list):
        for pair in zip(found, recorded, strict=True):
            assert_as_recorded(*pair)
    else:
        assert type(found) is type(recorded)
        assert found == (pytest.approx(recorded, 1e-7) if type(recorded) is float else recorded)


def assert_used_as_recorded(fitted, table, recorded):
    """An old object prints the parameters that it keeps from then, and so has another `repr`."""
    assert_as_recorded(program.use(fitted, table) | {"repr": recorded["repr"]}, recorded)


@pytest.mark.parametrize("name", SAVED)
def test_a_discretizer_is_fitted_unpickled_and_loaded_as_before(name):
    fitted, table = made_by(program.discretizers)[name]
    opened = [unpickled(name), cutwise.load(FOLDER / f"{name}.json")]
    for stored in opened if name in WITH_NEW_DEFAULTS else [fitted, *opened]:
        assert_used_as_recorded(stored, table, RESULTS[name])


@pytest.mark.parametrize("name", SAVED)
def test_an_old_pickle_is_whole_and_keeps_the_old_defaults(name, tmp_path):
    old, loaded = unpickled(name), cutwise.load(FOLDER / f"{name}.json")
    new = made_by(program.discretizers)[name][0]
    assert vars(new).keys() - vars(old).keys() <= {"_inherited_edits"}
    assert (old.cv, old.weight_type) == (None, "frequency")
    assert repr(clone(old)) == repr(loaded)
    cutwise.save(pickle.loads(pickle.dumps(old)), tmp_path / "pickled.json")
    cutwise.save(loaded, tmp_path / "loaded.json")
    assert (tmp_path / "pickled.json").read_text() == (tmp_path / "loaded.json").read_text()


def test_an_old_edit_survives_a_fit():
    for old in (unpickled("edited"), cutwise.load(FOLDER / "edited.json")):
        again = clone(old).fit(program.TABLE, "bad")
        assert again.partitions_["debt"].labels == ["low", "high", "missing"]


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_continues(name):
    fitted, rest = made_by(program.streams)[name]
    for stored in [unpickled(name)] if name in WITH_NEW_DEFAULTS else [fitted, unpickled(name)]:
        assert_used_as_recorded(stored, rest[0], RESULTS[name][0])
        assert_used_as_recorded(stored.partial_fit(*rest), rest[0], RESULTS[name][1])


@pytest.mark.parametrize("name", OTHERS)
def test_other_objects(name):
    value, function = made_by(program.others)[name]
    if name == "report":
        # Today's table of fuzzy sets has their centres too, after the released fields.
        assert value._fields.popitem()[0] == "center"
        # And its event rates have intervals.
        del value._fields["low"], value._fields["high"]
    for stored in [unpickled(name)] if name in WITH_NEW_DEFAULTS else [value, unpickled(name)]:
        assert_as_recorded(function(stored), RESULTS[name])
