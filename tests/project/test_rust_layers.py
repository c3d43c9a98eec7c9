"""The files of the Rust core import each other in layers, and never in a circle."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "rust" / "core" / "src"
# A module may import from its own layer and from those before it.
LAYERS = [
    "error cushion memory crew context parameters precision simd special_functions",
    "activation lanes gaussians sets bins encode matrices",
    "data",
    "search clustering",
    "methods grouping",
    "fit fit_amounts table resampling",
    "compat joint networks mufcm_clusters",
]
LAYER_OF = {module: depth for depth, layer in enumerate(LAYERS) for module in layer.split()}


def paths_in(code):
    """Every path that starts with ``crate`` or ``super``, with braces multiplied out."""
    group = re.compile(r"((?:\w+::)+)\{([^{}]*)\}")

    def spread(match):
        return ", ".join(match[1] + name.strip() for name in match[2].split(",") if name.strip())

    while group.search(code):
        code = group.sub(spread, code)
    return {tuple(path.split("::")) for path in re.findall(r"\b(?:crate|super)(?:::\w+)+", code)}


def imports(sources):
    """The modules that each one imports or declares. A module is the parts of its path."""
    graph = {}
    for module, text in sources.items():
        code = re.sub(r"//.*", "", text.split("#[cfg(test)]\nmod tests")[0])
        graph[module] = {(*module, child) for child in re.findall(r"\bmod (\w+);", code)}
        for path in paths_in(code):
            ups = path.count("super")
            target = module[:-ups] + path[ups:] if ups else path[1:]
            while target and target not in sources:
                target = target[:-1]
            # The root exports only these two modules' names.
            graph[module].add(target or (("context",) if path[-1] == "Context" else ("error",)))
        graph[module].discard(module)
    return graph


@pytest.fixture(scope="module")
def graph():
    sources = {}
    for file in SOURCE.rglob("*.rs"):
        parts = file.relative_to(SOURCE).with_suffix("").parts
        sources[parts[:-1] if parts[-1] == "mod" else parts] = file.read_text(encoding="utf-8")
    del sources["lib",], sources["examples",]
    return imports(sources)


def test_no_files_import_each_other_in_a_circle(graph):
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def test_no_module_imports_from_a_later_layer(graph):
    assert {module[0] for module in graph} <= set(LAYER_OF), "give the new module a layer"
    pairs = [(user, used) for user in graph for used in graph[user]]
    assert [(user, used) for user, used in pairs if LAYER_OF[used[0]] > LAYER_OF[user[0]]] == []


def test_every_way_to_import_is_seen():
    sources = {
        ("a",): "mod b;\nmod c;",
        ("a", "b"): "use super::Thing;\nuse crate::{Context, d::{self, E}};\n// crate::a::c",
        ("a", "c"): "fn f() { super::b::g() }\n#[cfg(test)]\nmod tests { use crate::d; }",
        ("d",): "use crate::Result;",
    }
    assert imports(sources) == {
        ("a",): {("a", "b"), ("a", "c")},
        ("a", "b"): {("a",), ("context",), ("d",)},
        ("a", "c"): {("a", "b")},
        ("d",): {("error",)},
    }
