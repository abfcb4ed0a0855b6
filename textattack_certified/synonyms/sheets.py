"""The rows of a synonym table in a delimited file, a file of spaced words or a workbook."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

from ..support.errors import InputError, excerpt
from ..support.limits import MAX_TABLE_BYTES
from ..tabular import delimited
from ..tabular.decoding import read_lines
from ..tabular.workbooks import NOTES_TITLE, Unreadable, open_sheets, sheet_rows
from .columns import Row, has_header, row_entries
from .entries import Entry, Reading, unquoted
from .headers import find_header
from .thesauri import Lines, content_lines

# Whether a format of rows begins with an index. For the other formats, the rows show it.
INDEXED: dict[str | None, bool] = {"rows": False, "indexed": True}
_SAMPLE_LINES = 200
_HEADER_LINES = 5
_MOST_NAMES = 50
_FIRST_SEPARATOR = re.compile(r'(?:"[^"]*"|[^,;|])*+([,;|])')
_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}


def delimited_entries(
    path: Path, encoding: str, reading: Reading, table_format: str | None
) -> Iterator[Entry]:
    dialect, _ = delimited.sniff(path, encoding, lambda _: False, _separator(path, encoding))
    separators = _SEPARATOR_NAMES.get(dialect.separator, excerpt(dialect.separator))
    reading.layout = f"rows of a word and its synonyms, separated by {separators}, one way"

    def rows() -> Iterator[Row]:
        for line, cells in delimited.records(path, encoding, dialect):
            yield Row(f"line {line}", cells)

    if dialect.separator == "," and table_format is None and not has_header(rows()):
        reading.remark("If a row's words all stand for one another, give --table-format solr.")
    is_csv = table_format or ".csv" in path.name.lower()
    if dialect.separator == ";" and not is_csv and not has_header(rows()):
        raise InputError(
            f"{reading.name} has words separated by semicolons, and no header. Give --table-format "
            "openthesaurus if a line's words all stand for one another, or csv if the others are "
            "synonyms of the first."
        )
    return row_entries(rows(), reading, INDEXED.get(table_format))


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
    return row_entries((Row(place, line.split()) for place, line in lines), reading, None)


def pair_entries(lines: Lines, reading: Reading) -> Iterator[Entry]:
    for entry in spaced_entries(lines, reading):
        if len(entry.synonyms) > 1:
            raise reading.refusal(
                entry.place,
                "these words are separated by spaces, and are more than a pair. Give "
                "--table-format spaces if the others are synonyms of the first, or groups if all "
                "stand for one another. If there are phrases, separate the synonyms by tabs.",
            )
        yield entry


def workbook_entries(path: Path, reading: Reading, table_format: str | None) -> Iterator[Entry]:
    """Of several sheets, each must have a header or be named as notes are."""
    reading.layout = "a workbook's rows of a word and its synonyms, one way"
    with open_sheets(path, reading.name, limit=MAX_TABLE_BYTES) as book:
        sheets = {title: rows for title in book if (rows := _filled_rows(path, title, reading))}
    for title, rows in sheets.items():
        if len(sheets) == 1 or has_header(rows):
            yield from row_entries(rows, reading, INDEXED.get(table_format))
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
        place = f"row {number} of sheet {excerpt(title)}"
        for value in values:
            if isinstance(value, Unreadable):
                raise reading.refusal(place, value.problem)
        cells = list(map(_as_text, values))
        cell_count += len(re.findall(r"[,;|\t\r\n]", ",".join(cells))) + 1
        reading.check_items(cell_count)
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
