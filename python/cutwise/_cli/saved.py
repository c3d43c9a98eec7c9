"""Opens and writes the saved bins, cards and models that commands name."""

from pathlib import Path

from cutwise._additive.card import card_of
from cutwise._cli.applying import Saved, remember_reading
from cutwise._cli.terminal import note
from cutwise._cli.writing import whole
from cutwise._discretizers.base import Discretizer
from cutwise._models.joint.base import JointModel
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._saving.files import load, save
from cutwise._sources.files.dataset import Files


def load_saved(path: Path) -> Saved:
    if not isinstance(fitted := load(path), Saved):
        raise ValueError(f"{path} holds a {type(fitted).__name__}, which only Python can use")
    return fitted


def unsuited(path: Path, fitted: Saved, lacking: str) -> ValueError:
    """Names the command that takes such a file to new rows."""
    noun, command = "bins", "apply"
    if isinstance(fitted, JointModel):
        noun, command = "a model", "predict"
    elif card_of(fitted) is not None:
        noun, command = "a card", "score"
    return ValueError(f"{path} holds {noun}, and no {lacking}. Use 'cutwise {command}'.")


def load_bins(path: Path) -> Discretizer | Scorecard:
    """A model's main terms have bins, but those are only a part of what it knows of a column."""
    if isinstance(fitted := load_saved(path), JointModel):
        raise unsuited(path, fitted, "bins to use on their own")
    return fitted


def save_fitted(fitted: Saved, opened: Files, output: Path | None, noun: str) -> None:
    if output is None:
        note(f"The {noun} was not saved. To keep it, pass -o {noun}.json.")
        return
    remember_reading(fitted, opened)
    with whole(output) as draft:
        save(fitted, draft)


def print_grades(fitted: Saved) -> None:
    if isinstance(fitted, Scorecard) and fitted.card_.grades is not None:
        print(f"\n{fitted.master_scale().as_text()}")
