"""An old pickle finds a class by the module that had it, so those modules must seem to exist."""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MODULES = {
    "_analysis": "report validation",
    "_binning": "history rule_base",
    "_data": "amounts moments schema summary target weights",
    "_fitting": "column_tally stream tally",
    "_methods": "base fixed_sets function fuzzy joint merging monotonic registry splitting "
    "supervised table together unsupervised variance",
    "_mufcm": "",
    "_networks": "calibration committee estimators layer scaling training",
    "_partition": "bins groups partition sets times",
    "_rules": "classifier wording",
    "_scorecard": "estimator",
    "_streaming": "layouts mixin table_layout tally",
    "_table": "discretizer groups",
    "compat": "_kbins",
    "study": "_friedman _results _wilcoxon",
}
_PATHS = {f"cutwise.{package}" for package in _MODULES} | {
    f"cutwise.{package}.{module}"
    for package, modules in _MODULES.items()
    for module in modules.split()
}


class OldModules:
    """Finds and loads them. As Python's last finder, it never hides a module that exists."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in _PATHS:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes an empty one."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(import_module("cutwise._saving.old").pickled_names())
