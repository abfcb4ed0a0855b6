"""The rows of a synonym table in a delimited file, a file of spaced words or a workbook."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

from ..support import delimited
from ..support.decoding import read_lines
from ..support.errors import excerpt
from ..support.limits import MAX_TABLE_BYTES
from ..support.workbooks import NOTES_TITLE, Unreadable, open_sheets, sheet_rows
from .table_entries import Entry, Reading, unquoted
from .table_headers import find_header
from .table_rows import Row, has_header, row_entries
from .table_thesauri import Lines, content_lines

_SAMPLE_LINES = 200
_HEADER_LINES = 5
_MOST_NAMES = 50
_FIRST_SEPARATOR = re.compile(r'(?:"[^"]*"|[^,;|])*+([,;|])')
_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}


def delimited_entries(
    path: Path, encoding: str, reading: Reading, indexed: bool | None
) -> Iterator[Entry]:
    dialect, _ = delimited.sniff(path, encoding, lambda _: False, _separator(path, encoding))
    separators = _SEPARATOR_NAMES.get(dialect.separator, excerpt(dialect.separator))
    reading.layout = f"rows of a word and its synonyms, separated by {separators}, one way"

    def rows() -> Iterator[Row]:
        for line, cells in delimited.records(path, encoding, dialect):
            yield Row(f"line {line}", cells)

    if dialect.separator == "," and indexed is None and not has_header(rows(), reading):
        reading.remark("If a row's words all stand for one another, give --table-format solr.")
    return row_entries(rows(), reading, indexed)


def _separator(path: Path, encoding: str) -> str:
    """Tabs, a header's separator, or what most often ends the first cell, which lists nothing."""
    if any("\t" in line for _, line in content_lines(path, encoding)):
        return "\t"
    lines = list(islice(read_lines(path, encoding), _SAMPLE_LINES))
    for line, separator in product(lines[:_HEADER_LINES], ",;|"):
        if find_header(tuple(map(unquoted, line.split(separator, _MOST_NAMES)))):
            return separator
    found = (_FIRST_SEPARATOR.match(line) for line in lines if not line.startswith("# "))
    counts = Counter(match[1] for match in found if match)
    return max(",;|", key=counts.__getitem__)


def spaced_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    reading.layout = "rows of a word and its synonyms, separated by spaces, one way"
    return row_entries(_spaced_rows(lines), reading, None)


def pair_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    reading.layout = "pairs of a word and one synonym, separated by spaces, one way"
    for entry in row_entries(_spaced_rows(lines), reading, None):
        if len(entry.synonyms) > 1:
            raise reading.refusal(
                entry.place,
                "these words are separated by spaces, and are more than a pair. Give "
                "--table-format spaces if the others are synonyms of the first, or groups if all "
                "stand for one another. If there are phrases, separate the synonyms by tabs.",
            )
        yield entry


def _spaced_rows(lines: Lines) -> Iterator[Row]:
    return (Row(place, line.split()) for place, line in lines)


def workbook_entries(path: Path, reading: Reading, indexed: bool | None) -> Iterator[Entry]:
    """Of several sheets, each must have a header or be named as notes are."""
    reading.layout = "a workbook's rows of a word and its synonyms, one way"
    with open_sheets(path, reading.name, limit=MAX_TABLE_BYTES) as book:
        sheets = {title: rows for title in book if (rows := _filled_rows(path, title, reading))}
    for title, rows in sheets.items():
        if len(sheets) == 1 or has_header(rows, reading):
            yield from row_entries(rows, reading, indexed)
        elif NOTES_TITLE.fullmatch(title):
            reading.remark(f"Not reading the sheet {excerpt(title)}.")
        else:
            raise reading.refusal(
                f"sheet {excerpt(title)}",
                "the workbook has several sheets, and this one has no header. Name its columns "
                "word and synonyms to have it read, or name the sheet Notes to have it left out.",
            )


def _filled_rows(path: Path, title: str, reading: Reading) -> list[Row]:
    rows = []
    cell_count = 0
    for number, values in sheet_rows(path, reading.name, title):
        cell_count += len(values)
        reading.check_items(cell_count)
        place = f"row {number} of sheet {excerpt(title)}"
        for value in values:
            if isinstance(value, Unreadable):
                raise reading.refusal(place, value.problem)
        cells = list(map(_as_text, values))
        if any(map(str.strip, cells)):
            rows.append(Row(place, cells))
    return rows


def _as_text(value: Any) -> str:
    """A spreadsheet turns the words `true` and `false` into truth values."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
