"""Runs a README's examples in the current folder, with the cutwise that is installed.

usage: run_readme.py README.md [--without-command]

Its `python` blocks run in order, in one namespace. A `text` block is exactly what the `python`
block before it prints. Then each line of an `sh` block that begins with `cutwise ` runs.
"""

import contextlib
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path


def run_python(blocks: list[tuple[str, str]]) -> None:
    namespace, printed = {"__name__": "__main__"}, None
    for language, text in blocks:
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(text, "README.md", "exec"), namespace)
            printed = output.getvalue()
        elif language == "text" and text != printed:
            sys.exit(f"The README shows:\n{text}\nBut its example prints:\n{printed}")


def run_commands(blocks: list[tuple[str, str]]) -> None:
    lines = [line for language, text in blocks if language == "sh" for line in text.splitlines()]
    for line in lines:
        if line.startswith("cutwise "):
            words = shlex.split(line, comments=True)
            subprocess.run(words, check=True)
            if "-o" in words and not Path(words[words.index("-o") + 1]).exists():
                sys.exit(f"This wrote no file: {line}")


def main(readme: str, *options: str) -> None:
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", Path(readme).read_text("utf-8"), re.M | re.S)
    if "python" not in dict(blocks):
        sys.exit(f"{readme} has no example")
    run_python(blocks)
    if "--without-command" not in options:
        run_commands(blocks)


if __name__ == "__main__":
    main(*sys.argv[1:])
