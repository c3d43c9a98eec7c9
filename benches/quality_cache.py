"""Scores a model on a table once, and keeps the result until either changes."""

import json
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path

import environments
from environments import HERE, AbsentError
from quality_models import Model, warm_up
from quality_protocol import Result, held_out
from quality_tables import Table

import cutwise


@cache
def build(package: str) -> str:
    """A peer's version, or a digest of cutwise's files, which change within a version."""
    if package != "cutwise":
        return environments.version(package)
    files = sorted(Path(cutwise.__file__).parent.rglob("*"))
    code = [path.read_bytes() for path in files if path.suffix in {".py", ".so", ".pyd"}]
    return sha256(b"".join(code)).hexdigest()


def measure(table: Table, model: Model) -> Result:
    if not isinstance(model.method, str):
        warm_up(model.method, table.task)
        return held_out(table, model.method)
    python, script = environments.interpreter(model.package), HERE / "quality_peers.py"
    line = environments.run(python, script, model.method, table.path, json.dumps(table.options))
    return Result(*json.loads(line))


def result(table: Table, model: Model, folder: Path) -> Result | None:
    """None if the model cannot be installed or refuses the table, which is tried again later."""
    try:
        setting = repr((table.options, model.name, build(model.package)))
        kept = folder / f"{sha256(table.path.read_bytes() + setting.encode()).hexdigest()}.json"
        if kept.exists():
            return Result(*json.loads(kept.read_text()))
        found = measure(table, model)
    except (AbsentError, ValueError) as error:
        print(f"{table.name}, {model.name}: failed: {error}", file=sys.stderr)
        return None
    print(
        f"{table.name}, {model.name}: {found.score:.2f} in {found.seconds:.2f} s", file=sys.stderr
    )
    folder.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps(found))
    return found
