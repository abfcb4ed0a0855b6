"""Finding the header, the text column and the label column. Doubt is refused, not guessed at."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ..labels import whole_number
from ..support.console import note
from ..support.errors import InputError, excerpt, nearest
from .rows import SAMPLE_ROWS, Row, Table, is_blank

# In each list the first name wins over the others.
_TEXT_NAMES = (
    *("text", "texts", "sentence", "review", "content", "body", "comment", "message", "tweet"),
    *("document", "utterance", "review text", "comment text"),
)
_LABEL_NAMES = ("label", "labels", "class", "target", "sentiment", "category", "polarity", "y")
_INDEX_NAME = re.compile(r"|#|no\.?|row|(.* )?id|idx|index|unnamed: \d+|index level \d+")
_NUMBER = re.compile(r"\s*[+-]?\d+([.,]\d+)?\s*")
_HEADER_WITHIN = 20


@dataclass(frozen=True)
class Columns:
    """`skip` counts the title and header rows, blank ones aside. `width` is the number of cells."""

    text: int
    label: int | None
    skip: int
    width: int
    header: Sequence[str] | None


def plain_name(cell: Any) -> str:
    return " ".join(str("" if cell is None else cell).replace("_", " ").casefold().split())


def _known_names(cells: Sequence[Any], *given: str | None) -> int:
    """A row of data can have the text "review". Beside a number it is no name."""
    known = {*_TEXT_NAMES, *_LABEL_NAMES, *(plain_name(n) for n in given if n and not n.isdigit())}
    return 0 if any(map(_is_number, cells)) else sum(plain_name(cell) in known for cell in cells)


def looks_like_header(cells: Sequence[Any], *given: str | None) -> bool:
    return _known_names(cells, *given) > 0


def choose_columns(table: Table, text_column: str | None, label_column: str | None) -> Columns:
    """Either option is a column's name, or its number from 1. `none` says there are no labels."""
    filled = (row for row in table.rows() if not all(map(is_blank, row.cells)))
    sample = list(islice(filled, SAMPLE_ROWS))
    header, skip = table.header, 0
    if (
        header is None
        and (found := _header_row(table, sample, text_column, label_column)) is not None
    ):
        header, skip = ["" if c is None else str(c) for c in sample[found].cells], found + 1
        if found:
            note(f"{table.where(sample[found].place)} is the header; what is above it is a title.")
    where = table.where(sample[skip - 1].place) if skip else table.name
    body = sample[skip:]
    width = len(header) if header is not None else _usual_width(body)
    chooser = _Chooser(where, header, _values(body, width))

    unlabelled = label_column is not None and label_column.lower() == "none"
    text = chooser.given(text_column, "--text-column")
    label = None if unlabelled else chooser.given(label_column, "--label-column")
    if label is None and not unlabelled:
        label = chooser.named(_LABEL_NAMES, text, "label")
    if text is None:
        text = chooser.named(_TEXT_NAMES, label, "text")
    if text is None:
        text = chooser.only_prose(label)
    if label is None and not unlabelled:
        label = chooser.only_other(text)
    if text == label:
        raise InputError("--text-column and --label-column name the same column. Change one.")
    return Columns(text, label, skip, width, header)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) or _NUMBER.fullmatch(str(cell)) is not None


def _usual_width(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 1


def _values(rows: Sequence[Row], width: int) -> list[list[Any]]:
    """Each column's cells that are not blank."""
    return [
        [row.cells[i] for row in rows if i < len(row.cells) and not is_blank(row.cells[i])]
        for i in range(width)
    ]


def _header_row(table: Table, sample: list[Row], *given: str | None) -> int | None:
    """The row with the most names that we know, if only titles can stand above it."""
    top = sample[:_HEADER_WITHIN]
    filled = [sum(not is_blank(cell) for cell in row.cells) for row in top]
    known = [
        _known_names(row.cells, *given) if not _recurs(row, sample[index + 1 :]) else 0
        for index, row in enumerate(top)
    ]
    if any(known):
        index = known.index(max(known))
        lone_titles = max(filled[:index], default=0) <= 1 and (filled[index] > 1 or index <= 2)
        if known[index] > 1 or lone_titles:
            return index
    first = next((index for index, count in enumerate(filled) if count > 1), None)
    if first is not None and _stands_out(top[first], sample[first + 1 :]):
        note(f"Taking {table.where(top[first].place)} as the header.")
        return first
    return None


def _recurs(row: Row, body: Sequence[Row]) -> bool:
    """Whether a cell beside the known names comes again below, as a label does."""
    others = [
        (c, cell)
        for c, cell in enumerate(row.cells)
        if not is_blank(cell) and not _known_names([cell])
    ]
    later = [other.cells for other in body if other.cells != row.cells]
    return any(cells[c : c + 1] == [cell] for c, cell in others for cells in later)


def _stands_out(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row of unknown names heads a column of numbers, or of labels that all recur."""
    if any(_is_number(cell) or len(str(cell).split()) > 4 for cell in row.cells):
        return False
    for name, values in zip(row.cells, _values(body, len(row.cells)), strict=True):
        seen = Counter(map(plain_name, values))
        recur = len(values) >= 4 and len(seen) <= len(values) / 2 and plain_name(name) not in seen
        if values and not is_blank(name) and (recur or all(map(_is_number, values))):
            return True
    return False


class _Chooser:
    def __init__(self, where: str, header: Sequence[str] | None, values: list[list[Any]]) -> None:
        self._where, self._header, self._values = where, header, values
        self._names = [plain_name(name) for name in header or ()]

    def _listed(self, columns: Sequence[int]) -> str:
        names = [excerpt(self._header[c].strip()) if self._header else str(c + 1) for c in columns]
        return " or ".join(names)

    def _ambiguous(self, columns: Sequence[int], role: str) -> InputError:
        none = ", or pass --label-column none" if role == "label" else ""
        return InputError(
            f"{self._where}: either column {self._listed(columns)} could be the {role}. "
            f"Pick one with --{role}-column{none}."
        )

    def given(self, choice: str | None, option: str) -> int | None:
        if choice is None:
            return None
        if (count := self._names.count(plain_name(choice))) == 1:
            return self._names.index(plain_name(choice))
        if choice.isdecimal() and 1 <= int(choice) <= len(self._values):
            return int(choice) - 1
        raise InputError(
            f"{self._where}: {'several columns are' if count else 'no column is'} called "
            f"{excerpt(choice)}. Give {option} one of {self._listed(range(len(self._values)))}, or "
            f"a column's number. {'' if count else nearest(choice, self._header or ())}".strip()
        )

    def named(self, names: Sequence[str], taken: int | None, role: str) -> int | None:
        found = [c for c, name in enumerate(self._names) if name in names and c != taken]
        found = [c for c in found if self._names[c] == names[0]] or found
        if len(found) > 1:
            raise self._ambiguous(found, role)
        return found[0] if found else None

    def _candidates(self, taken: int | None) -> list[int]:
        """The columns that hold something other than row numbers."""
        columns = [c for c, values in enumerate(self._values) if values and c != taken]
        if self._header is not None:
            return [c for c in columns if not _INDEX_NAME.fullmatch(self._names[c])]
        return [c for c in columns if not self._counts_up(c)]

    def _counts_up(self, column: int) -> bool:
        numbers = [whole_number(str(value)) for value in self._values[column]]
        runs = [list(range(start, start + len(numbers))) for start in (0, 1)]
        return len(self._values) > 2 and column == 0 and numbers in runs

    def only_prose(self, label: int | None) -> int:
        if len(self._values) == 1 and label is None:
            return 0
        worded = [c for c in self._candidates(label) if not all(map(_is_number, self._values[c]))]
        prose = [c for c in worded if self._is_prose(c)] or worded
        if len(prose) > 1:
            raise self._ambiguous(prose, "text")
        if not prose:
            raise InputError(
                f"{self._where}: no column holds text. Check the file, or pick one of "
                f"{self._listed(range(len(self._values)))} with --text-column."
            )
        return prose[0]

    def _is_prose(self, column: int) -> bool:
        values = [str(value) for value in self._values[column]]
        spaced = sum(" " in value.strip() for value in values)
        return spaced >= len(values) / 3 and len(set(values)) > len(values) / 2

    def only_other(self, text: int) -> int | None:
        others = self._candidates(text)
        if self._header is not None:
            others = [c for c in others if not self._is_prose(c)]
        if len(others) > 1:
            raise self._ambiguous(others, "label")
        if others and self._header is not None:
            note(f"{self._where}: taking column {self._listed(others)} as the label.")
        return others[0] if others else None
