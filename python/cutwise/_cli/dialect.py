"""The grammar of CSV records, in text that ends with a line end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cutwise._cli.options import CsvOptions

# Stands for a mark that is not in use. Decoded text never holds a lone surrogate.
_UNUSED = "\ud800"
_LINE_END = re.compile(r"\r\n?|\n")


class Record(NamedTuple):
    start: int
    end: int
    # None is empty and not quoted. A comment has no fields, nor has a line with broken quoting.
    fields: list[str | None]
    is_comment: bool

    @property
    def n_filled(self) -> int:
        """The number of fields, without the blank ones at the end."""
        counts = range(len(self.fields), 0, -1)
        return next((n for n in counts if (self.fields[n - 1] or "").strip()), 0)


def squeezed(text: str, quote: str) -> str:
    """Lines whose columns are aligned by blanks, with one blank between the fields."""
    if quote in text:
        quoted = rf"({re.escape(quote)}[^\r\n]*?{re.escape(quote)})|[ \t]+"
        text = re.sub(quoted, lambda found: found[1] or " ", text)
    else:
        text = re.sub(r"[ \t]{2,}|\t", " ", text)
    for end in "\r\n":
        text = text.replace(f" {end}", end).replace(f"{end} ", end)
    return text.removeprefix(" ")


class Dialect:
    def __init__(self, sep: str, options: CsvOptions) -> None:
        self.sep, self.quote = sep, '"' if options.quote is None else options.quote or _UNUSED
        self.comment, escape = options.comment or _UNUSED, options.escape or self.quote
        s, q, e, c = map(re.escape, (sep, self.quote, escape, self.comment))
        before, blanks = ("", "") if sep.startswith(" ") else (" *+", " *")
        quoted = rf"{before}{q}((?:[^{q}{e}]++|{e}[{q}{e}]|(?!{q}){e})*+){q}{blanks}"
        self._field = re.compile(rf"(?:{quoted}|(?!{before}{q})([^\r\n]+?)??)(?:({s})|\r\n?|\n)")
        self._escaped, self._comment = re.compile(f"{e}([{q}{e}])"), re.compile(f"{blanks}{c}")
        tight = f"(?:{q}[^{q}]*+{q})++" if e == q else f"{q}[^{q}{e}]*+{q}"
        self._plain = rf"(?:{tight}|(?!{before}{q})[^{s}\r\n]*+)"
        # Arrow takes a separator of one byte. Another is replaced, and so must not be quoted.
        self.arrow_sep = sep if len(sep.encode()) == 1 else "\x1f"
        if sep != self.arrow_sep:
            self._plain, tight = rf"(?:(?!{s})[^{q}\r\n])*+", _UNUSED
        # Going from one quotation mark to the next is far quicker than going by fields.
        self._tight = re.compile(rf"(?:[^{q}]*+(?<![^{s}\r\n]){tight}(?=[{s}\r\n]))*+[^{q}]*+")

    def records(self, text: str, start: int = 0) -> Iterator[Record]:
        while start < len(text):
            fields, end, is_comment = [], start, bool(self._comment.match(text, start))
            line_end = next(_LINE_END.finditer(text, start))
            if not is_comment and self.quote not in (line := text[start : line_end.start()]):
                bare = [field or None for field in line.split(self.sep)]
                yield Record(start, line_end.end(), bare, False)
                start = line_end.end()
                continue
            while not is_comment and (found := self._field.match(text, end)):
                quoted, plain, sep = found.groups()
                fields.append(plain if quoted is None else self._escaped.sub(r"\1", quoted))
                end = found.end()
                if not sep:
                    break
            else:
                fields, end = [], line_end.end()
            yield Record(start, end, fields, is_comment)
            start = end

    def is_plain(self, text: str) -> bool:
        """Whether Arrow either reads the text rightly or refuses it."""
        return self.comment not in text and bool(self._tight.fullmatch(text))

    def plain_records(self, width: int, n_spare: int) -> re.Pattern[str]:
        """Matches a run of records that Arrow reads rightly, which end in empty spare fields."""
        field, s = self._plain, re.escape(self.sep)
        fields = f"{field}(?:{s}{field}){{{width - 1}}}{s * n_spare}"
        return re.compile(rf"(?:(?!{self._comment.pattern}){fields}(?:\r\n?|\n))*+")

    def plain(self, fields: list[str | None]) -> str:
        """A record as Arrow reads it rightly."""
        q = self.quote.replace(_UNUSED, "")
        texts = ("" if text is None else q + text.replace(q, q + q) + q for text in fields)
        return self.arrow_sep.join(texts) + "\r\n"
