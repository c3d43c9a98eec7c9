"""Every public class says what it takes, and has an example, which pytest runs as a doctest."""

import doctest
import inspect
import re

import pytest

import cutwise


def public_classes(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_classes(value)
        elif inspect.isclass(value):
            yield value


def described(cls):
    """The names under Parameters and Attributes. A base class describes what all its kind share."""
    names = set()
    for base in cls.__mro__:
        text = inspect.cleandoc(vars(base).get("__doc__") or "")
        pattern = r"^(?:Parameters|Attributes)\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)"
        for section in re.findall(pattern, text, re.M | re.S):
            for entry in re.findall(r"^([^\s:][^:\n]*)", section, re.M):
                names.update(name.strip(" *") for name in entry.split(","))
    return names


CLASSES = pytest.mark.parametrize("cls", list(public_classes(cutwise)), ids=lambda c: c.__name__)


@CLASSES
def test_every_parameter_is_described(cls):
    taken = {name for name in inspect.signature(cls).parameters if not name.startswith("_")}
    assert taken - described(cls) == set()


@CLASSES
def test_there_is_an_example_that_runs(cls):
    examples = doctest.DocTestParser().get_examples(vars(cls).get("__doc__") or "")
    assert examples
    assert not any(example.options.get(doctest.SKIP) for example in examples)
