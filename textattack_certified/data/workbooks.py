"""One sheet of an .xlsx workbook as a table."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ..support.errors import InputError, excerpt
from ..tabular.rows import Row, Table
from ..tabular.workbooks import NOTES_TITLE, open_sheets, sheet_rows
from .headers import count_names
from .options import ReadOptions

_TOP_ROWS = 20


def workbook_table(path: Path, name: str, options: ReadOptions) -> Table:
    with open_sheets(path, name) as sheets:
        filled = [s for s in sheets.values() if s.sheet_state == "visible" and _has_cells(s)]
        if options.sheet is not None:
            title = _given_sheet(list(sheets), options.sheet, name)
        else:
            title = _only_data_sheet(filled, name, options)

    table = Table(name, lambda: map(Row._make, sheet_rows(path, name, title)), unit="row")
    if others := [excerpt(sheet.title) for sheet in filled if sheet.title != title]:
        table.remarks.append(f"The sheet is {excerpt(title)}. Not read: {', '.join(others)}.")
    return table


def _has_cells(sheet: Any) -> bool:
    return any(cell is not None for row in sheet.values for cell in row)


def _given_sheet(titles: Sequence[str], choice: str, name: str) -> str:
    for title in titles:
        if title.strip().casefold() == choice.strip().casefold():
            return title
    if choice.isdecimal() and 1 <= int(choice) <= len(titles):
        return titles[int(choice) - 1]
    raise InputError(
        f"{name} has no sheet {excerpt(choice)}. Give --sheet one of "
        f"{', '.join(map(excerpt, titles))}, or a sheet's number."
    )


def _only_data_sheet(sheets: Sequence[Any], name: str, options: ReadOptions) -> str:
    """The one sheet that is left when those with notes on the data are set aside."""
    if not sheets:
        raise InputError(f"{name} holds no texts. Check that it is the right file.")
    data = [sheet for sheet in sheets if not NOTES_TITLE.fullmatch(sheet.title)]
    top = islice(data[0].values, _TOP_ROWS) if len(data) == 1 else ()
    if len(sheets) == 1 or any(count_names(cells, options) for cells in top):
        return str((data or sheets)[0].title)
    raise InputError(
        f"{name} has several sheets ({', '.join(excerpt(sheet.title) for sheet in sheets)}). "
        "Pick the one with the texts with --sheet NAME."
    )
