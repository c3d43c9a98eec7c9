"""Lists the public names and signatures. Run this file to pin additions."""

import inspect
from pathlib import Path

import cutwise

PINNED = Path(__file__).with_name("public_api.txt")


def signature(function):
    """Without annotations, which may widen freely."""
    own = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in own.parameters.values()]
    return str(own.replace(parameters=bare, return_annotation=own.empty))


def describe(path, value):
    if inspect.ismodule(value):
        for name in sorted(value.__all__):
            yield from describe(f"{path}.{name}", getattr(value, name))
        return
    yield path + signature(value) if callable(value) else path
    if inspect.isclass(value):
        ours = [vars(base) for base in value.__mro__ if base.__module__.startswith("cutwise")]
        for name in sorted({name for members in ours for name in members if name[0] != "_"}):
            # scikit-learn adds these for every estimator with extra fit arguments.
            if not name.endswith("_request"):
                yield from describe(f"{path}.{name}", getattr(value, name))


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in describe("cutwise", cutwise)))
