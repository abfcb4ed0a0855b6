"""What every source is reduced to before its columns are chosen."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from ..support.errors import InputError

SAMPLE_ROWS = 200


class Row(NamedTuple):
    """`place` is the row's number in its table's `unit`, or its file in a folder."""

    place: int | str
    cells: Sequence[Any]


@dataclass(frozen=True)
class Table:
    """Rows that can be read any number of times.

    Without a `header`, the columns' names may be among the rows. `typed` sources tell numbers from
    text; in the others a label such as `1` is taken as a number.
    """

    name: str
    rows: Callable[[], Iterator[Row]]
    header: Sequence[str] | None = None
    unit: str = "line"
    typed: bool = False

    def where(self, place: int | str) -> str:
        return place if isinstance(place, str) else f"{self.name}, {self.unit} {place}"


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def table_of_items(name: str, items: Callable[[], Iterable[tuple[int, Any]]], unit: str) -> Table:
    """From numbered items, which are all mappings, all texts or all lists such as (text, label)."""
    sample = [item for _, item in islice(items(), SAMPLE_ROWS)]
    first = sample[0] if sample else ""
    kind: Any = next((k for k in (str, Mapping) if isinstance(first, k)), (list, tuple))
    keys: list[Any] = ["text"]
    if kind is Mapping:
        keys = list(dict.fromkeys(k for item in sample if isinstance(item, Mapping) for k in item))
        if "label" not in map(str.lower, map(str, keys)) and len(keys) == 1:
            keys.append("label")  # Labels may begin further down.

    def rows() -> Iterator[Row]:
        for number, item in items():
            if not isinstance(item, kind):
                raise InputError(
                    f"{name}, {unit} {number}: expected every record to be an object with a text, "
                    f"a text, or a (text, label) pair, all alike, not {type(item).__name__}."
                )
            if kind is Mapping:
                yield Row(number, [item.get(key) for key in keys])
            else:
                yield Row(number, [item] if kind is str else item)

    header = [str(key) for key in keys] if kind in (str, Mapping) else None
    return Table(name, rows, header, unit, typed=True)
