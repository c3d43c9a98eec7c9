"""Draws the pictures of the pages that have some, by running each page's own code.

Sessions with >>> draw nothing, and are not run.

usage: gallery.py [PAGE ...]
"""

import contextlib
import re
import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib

DOCS = Path(__file__).resolve().parent.parent
PAGES = {"readme": DOCS.parent / "README.md"}
PAGES |= {name: DOCS / f"{name}.md" for name in ["gallery", "reading-models", "tariff"]}

if __name__ == "__main__":
    matplotlib.use("agg")
    for name in sys.argv[1:] or PAGES:
        page, folder = PAGES[name].read_text(encoding="utf-8"), DOCS / "images" / name
        folder.mkdir(exist_ok=True)
        blocks = re.findall(r"^```python\n(?!>>>)(.*?)^```", page, re.M | re.S)
        # The code may write other files too.
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            exec("\n".join(blocks), {})
            for picture in Path().glob("*.png"):
                shutil.copy(picture, folder)
