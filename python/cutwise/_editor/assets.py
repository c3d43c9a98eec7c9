"""The files of the front end, which are served and sent as they are written."""

from functools import cache
from importlib.resources import files


@cache
def assets() -> dict[str, str]:
    folder = files("cutwise._editor") / "static"
    return {file.name: file.read_text("utf-8") for file in folder.iterdir() if file.is_file()}
