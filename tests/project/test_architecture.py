"""The page on the architecture names types that exist."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_type_that_it_names_is_defined_once():
    page = (ROOT / "docs" / "architecture.md").read_text()
    named = set(re.findall(r"`([A-Z][a-z]\w+)`", page)) - {"MemoryError", "Sample"}
    sources = "".join(path.read_text() for path in (ROOT / "python" / "cutwise").rglob("*.py"))
    defined = re.findall(r"^class (\w+)", sources, re.MULTILINE)
    assert len(named) > 50
    assert {name for name in named if defined.count(name) != 1} == set()
