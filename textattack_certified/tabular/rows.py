"""Rows of cells: what every source is reduced to before its columns are chosen."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..support.errors import InputError

SAMPLE_ROWS = 200
_MAX_KEYS = 1_000
_NUMBER = re.compile(r"\s*[+\u2212-]?\d+([.,]\d+)?\s*")


class Row(NamedTuple):
    """`place` is the row's number in its table's `unit`, or else says in words where it is."""

    place: int | str
    cells: Sequence[Any]


@dataclass
class Table:
    """Rows that can be read any number of times.

    Attributes:
        name: The source, as messages call it.
        rows: Starts a new pass over the rows.
        header: The columns' names. If None, they may be among the rows.
        unit: What a row's number counts: lines, rows or records.
        typed: Whether the source tells numbers from text. If not, a label `1` is a number.
        layout: For a source without named columns, a phrase that says where texts and labels are.
        class_names: For a column that holds class numbers, the name of each number.
        remarks: Sentences for the user on how the source was read.
        path: The file that the rows are read from, if there is just one.
        reads_text: Whether they come from a user's text files, to which an encoding applies.
        has_pairs: Whether the source says that its first two columns are a pair of texts.
    """

    name: str
    rows: Callable[[], Iterator[Row]]
    header: Sequence[str] | None = None
    unit: str = "line"
    typed: bool = False
    layout: str | None = None
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    path: Path | None = None
    reads_text: bool = False
    has_pairs: bool = False

    def where(self, place: int | str) -> str:
        return place if isinstance(place, str) else f"{self.name}, {self.unit} {place}"


def place_name(place: int | str, unit: str = "line") -> str:
    return place if isinstance(place, str) else f"{unit} {place}"


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_number(cell: object) -> bool:
    return isinstance(cell, int | float) or _NUMBER.fullmatch(str(cell)) is not None


def column_values(rows: Sequence[Row], column: int) -> list[Any]:
    """The cells of a column that are not blank."""
    cells = (row.cells[column] for row in rows if column < len(row.cells))
    return [cell for cell in cells if not is_blank(cell)]


def table_of_columns(name: str, columns: Mapping[Any, Any], unit: str, first: int) -> Table:
    """From a list of cells for each column. The rows are numbered from `first`."""
    lists = list(columns.values())
    if not all(isinstance(cells, list | tuple) and len(cells) == len(lists[0]) for cells in lists):
        raise InputError(f"{name} needs a list for each column, all of one length.")
    rows = [Row(*pair) for pair in enumerate(zip(*lists, strict=True), first)]
    return Table(name, lambda: iter(rows), list(map(str, columns)), unit, typed=True)


def table_of_items(
    name: str,
    items: Callable[[], Iterable[tuple[int, Any]]],
    unit: str,
    keys: Sequence[Any] | None = None,
) -> Table:
    """From numbered items, which are all mappings, all texts or all lists such as (text, label).

    A key may first appear in the last mapping, so all are read once here unless `keys` are given.
    """
    _, first = next(iter(items()), (0, ""))
    kind: Any = list | tuple
    if isinstance(first, Mapping):
        kind = Mapping
        keys = keys or _all_keys(name, items())
    elif isinstance(first, str):
        kind = str
        keys = ["text"]

    def rows() -> Iterator[Row]:
        for number, item in items():
            if not isinstance(item, kind):
                raise InputError(
                    f"{name}, {unit} {number}: expected every record to be an object with a text, "
                    f"a text, or a (text, label) pair, all alike, not {type(item).__name__}."
                )
            if kind is Mapping:
                yield Row(number, [item.get(key) for key in keys or ()])
            else:
                yield Row(number, [item] if kind is str else item)

    header = None if keys is None else [str(key) for key in keys]
    return Table(name, rows, header, unit, typed=True)


def _all_keys(name: str, items: Iterable[tuple[int, Any]]) -> list[Any]:
    keys: dict[Any, None] = {}
    for _, item in items:
        if isinstance(item, Mapping):
            keys |= dict.fromkeys(item)
        if len(keys) > _MAX_KEYS:
            raise InputError(
                f"{name} has more keys than the limit of {_MAX_KEYS:,}. Give each record the same "
                "keys, such as text and label."
            )
    return list(keys)
