"""Which columns are binned, in what form, and why the others are not."""

from collections.abc import Collection, Mapping
from typing import get_args

import pyarrow as pa

from cutwise._cli import times
from cutwise._cli.contents import Contents
from cutwise._cli.files import Files
from cutwise._cli.forms import Form
from cutwise._cli.terminal import quoted
from cutwise._cli.values import is_numeric, is_text, is_time, remedy
from cutwise._messages import counted
from cutwise._types import Kind

EMPTY = "empty"
HOW_TO_BIN = "To bin categories and times too, pass --kinds all, or name them in --columns."


def wanted_kinds(listed: str | None) -> list[str]:
    kinds = [kind.strip() for kind in ("number" if listed is None else listed).split(",")]
    if not set(kinds) <= {"all", *get_args(Kind)}:
        raise ValueError(
            "--kinds must be all, or some of number, category and time with commas between, "
            f"got {listed!r}"
        )
    return [kind for kind in get_args(Kind) if kind in kinds or "all" in kinds]


class Chooser:
    """``contents`` describes the columns of text that were read."""

    def __init__(
        self, files: Files, contents: Mapping[str, Contents], kinds: Collection[str]
    ) -> None:
        self._files, self._contents, self._kinds = files, contents, kinds
        # Whether a column was left alone that --kinds all would bin.
        self.has_more = False

    def choose(self, name: str, *, is_named: bool, is_categorical: bool) -> Form | str:
        """A column's form, or the reason to leave it alone."""
        contents, types = self._contents.get(name), self._files.types(name)
        if name.startswith("__index_level_") and not (is_named or is_categorical):
            return "the index of a pandas table"
        if is_categorical:
            return self._checked(name, self._as_levels(contents, types))
        if name in self._files.nominal:
            if is_named or "category" in self._kinds:
                return Form("category", "text")
            self.has_more = True
            return "nominal"
        form, reason = self._by_type(types) if contents is None else self._by_contents(contents)
        # What can be read as numbers too is a category only if categories are asked for.
        is_coded = types == {pa.bool_()} or (contents and not contents.n_texts)
        if is_named and (form is None or (form.kind == "category" and is_coded)):
            form = form if form and "category" in self._kinds else Form()
        is_chosen = form is not None and (is_named or form.kind in self._kinds)
        if contents is not None:
            self._refuse_spoilt(name, contents, form, is_chosen=is_chosen, is_named=is_named)
        if form is not None and is_chosen:
            return self._checked(name, form)
        self.has_more |= form is not None and form.kind != "number"
        return reason

    def require_numbers(self, name: str) -> None:
        Form().check(name, self._files)
        if (contents := self._contents.get(name)) and contents.n_texts:
            raise self._not_numbers(name, contents, "")
        if contents:
            self._refuse_doubt(name, contents)

    def check_target(self, name: str) -> None:
        """Amounts among which something else stands must not pass for class labels."""
        contents = self._contents[name]
        if contents.is_spoilt_numbers:
            is_marker = not any(map(str.isalnum, "".join(contents.texts)))
            if is_marker or not contents.is_digits:
                labels = " If its values are labels, pass --target-type classes."
                raise self._not_numbers(name, contents, labels)
        elif not contents.n_texts:
            self._refuse_doubt(name, contents)

    def _refuse_doubt(self, name: str, contents: Contents, leave: str = "") -> None:
        if contents.doubt:
            raise ValueError(f"{self._files}: column {name!r} {contents.doubt}{leave}")

    def _checked(self, name: str, form: Form) -> Form:
        form.check(name, self._files)
        types, narrow = self._files.types(name), {pa.float16(), pa.float32()}
        return form._replace(float32=form.kind == "number" and bool(types) and types <= narrow)

    def _by_type(self, types: set[pa.DataType]) -> tuple[Form | None, str]:
        others = [own for own in types if not is_numeric(own)]
        if not others:
            return Form(), "not in --kinds"
        if all(map(is_text, others)):
            reason = "stored as text; if it holds numbers, name it in --columns"
            return Form("category", "text"), reason
        reason = f"of type {min(map(str, others))}"
        if all(map(is_time, types)):
            holds = "durations" if any(map(pa.types.is_duration, types)) else "times"
            return Form("time", holds), reason
        return Form("category", "booleans") if types == {pa.bool_()} else None, reason

    def _by_contents(self, contents: Contents) -> tuple[Form | None, str]:
        if contents.is_times:
            example = contents.texts or contents.padded
            return Form(
                "time", "times"
            ), f"times{f', such as {quoted(example[0])}' if example else ''}"
        if not (contents.n_texts or contents.n_numbers):
            return None, EMPTY
        reason = contents.why_not_numbers()
        if self._files.is_typed and contents.is_digits:
            reason = "stored as text"
        return (self._as_levels(contents, set()), reason) if reason else (Form(), "not in --kinds")

    def _as_levels(self, contents: Contents | None, types: set[pa.DataType]) -> Form:
        """A CSV file's levels have the type that dataframe libraries and databases give them."""
        if contents is None or self._files.is_typed:
            if types == {pa.bool_()}:
                return Form("category", "booleans")
            return Form("category", "numbers" if any(map(is_numeric, types)) else "text")
        if contents.n_numbers and not (
            contents.why_not_numbers() or contents.units or contents.doubt
        ):
            return Form("category", "numbers")
        return Form("category", "booleans" if contents.is_booleans else "text")

    def _refuse_spoilt(
        self, name: str, contents: Contents, form: Form | None, *, is_chosen: bool, is_named: bool
    ) -> None:
        """Numbers or times among which something else stands must not pass for levels."""
        leave = "" if is_named else f" To leave the column alone, pass --exclude {name!r}."
        leave += f" If its values are levels, pass --categorical {name!r}."
        if is_chosen and form is not None and form.kind != "category":
            self._refuse_doubt(name, contents, leave)
        if form is not None and form.kind == "time":
            if is_chosen and contents.not_times:
                text = contents.not_times[0]
                raise ValueError(
                    f"{self._files}: column {name!r} looks like times, but {quoted(text)} cannot "
                    f"be read as one. {self._files.hint.strip() or times.remedy(text)}{leave}"
                )
            return
        if self._files.is_typed:
            as_numbers = not contents.is_digits or (is_named and "category" not in self._kinds)
            is_spoilt = contents.is_spoilt_numbers and is_chosen and as_numbers
        else:
            is_spoilt = contents.is_spoilt_numbers
        if is_spoilt:
            raise self._not_numbers(name, contents, leave)

    def _not_numbers(self, name: str, contents: Contents, leave: str) -> ValueError:
        text = contents.texts[0]
        advice = self._files.hint or f" {remedy(text)}"
        return ValueError(
            f"{self._files}: column {name!r} has {counted(contents.n_numbers, 'number')} and "
            f"{counted(contents.n_texts, 'other value')}, such as {quoted(text)}.{advice}{leave}"
        )
