"""The cells of an .xlsx workbook, as a spreadsheet shows them."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..support.errors import InputError, brief
from .rows import Row
from .unpacking import check_unpacked_size, open_bytes

_NOTES = re.compile(r"read[ _-]*me|notes?|about|info\w*|instructions?|cover|legend", re.IGNORECASE)


@dataclass(frozen=True)
class Unreadable:
    """A cell without a usable value. It stops a run only if its column is read."""

    problem: str


@dataclass(frozen=True)
class Worksheet:
    """One sheet of a workbook. `rows` starts a new pass over its rows."""

    title: str
    is_visible: bool
    is_filled: bool
    rows: Callable[[], Iterator[Row]]

    @property
    def is_notes(self) -> bool:
        """Whether it has the title of a sheet that describes the others."""
        return _NOTES.fullmatch(self.title.strip()) is not None


def is_workbook(path: Path, name: str) -> bool:
    with open_bytes(path) as file:
        magic = file.read(4)
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{name} is an old or a locked Excel file. Save it as .xlsx or as CSV.")
    return magic == b"PK\x03\x04"


def read_sheets(path: Path, name: str, limit: int) -> list[Worksheet]:
    """A workbook's sheets, if it unpacks to no more than `limit` bytes."""
    with _opened(path, name, limit) as book:
        return [
            Worksheet(
                sheet.title,
                is_visible=sheet.sheet_state == "visible",
                is_filled=any(cell is not None for row in sheet.values for cell in row),
                rows=partial(_rows, path, name, limit, sheet.title),
            )
            for sheet in book.worksheets
        ]


@contextmanager
def _opened(path: Path, name: str, limit: int, saved_values: bool = False) -> Iterator[Any]:
    import openpyxl

    with open_bytes(path) as file:
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if unpacked > limit:
                raise InputError(
                    f"{name} unpacks to {unpacked // 10**6:,} MB, past the limit of "
                    f"{limit // 10**6} MB for a workbook. Save it as CSV."
                )
            check_unpacked_size(path, unpacked, path.stat().st_size)
            with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
                book = openpyxl.load_workbook(file, read_only=True, data_only=saved_values)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs record too small a size.
            yield book
        except InputError:
            raise
        except Exception as error:  # openpyxl raises whatever the damage leads to.
            raise InputError(
                f"{name} is damaged, and cannot be opened as an .xlsx workbook ({brief(error)}). "
                "Save it again."
            ) from None


def _rows(path: Path, name: str, limit: int, title: str) -> Iterator[Row]:
    """A formula gives the value that was saved with it."""

    def rows(saved_values: bool) -> Iterator[tuple[int, Any]]:
        with _opened(path, name, limit, saved_values) as book:
            yield from enumerate(book[title].rows, 1)

    saved_rows = rows(saved_values=True)  # Opened at the first formula.
    for number, cells in rows(saved_values=False):
        saved = cells
        if any(cell.data_type == "f" for cell in cells):
            saved = next(row for place, row in saved_rows if place == number)
        yield Row(number, list(map(_value, cells, saved)))


def _value(cell: Any, saved: Any) -> Any:
    if saved.data_type == "e":
        return Unreadable(f"cell {cell.coordinate} shows the error {saved.value}. Correct it.")
    # A formula whose value is the empty string is saved with the type "str".
    if cell.data_type == "f" and saved.value is None and saved.data_type != "str":
        return Unreadable(
            f"cell {cell.coordinate} has a formula but no saved value. Open the workbook in a "
            "spreadsheet and save it. If it is a text that begins with =, save the data as CSV."
        )
    return "" if saved.value is None else saved.value
