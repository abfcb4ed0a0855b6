"""The rows of a synonym table in a delimited file, a file of spaced words or a workbook."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, product

from ..support.errors import InputError, excerpt
from ..tabular import delimited
from ..tabular.decoding import TextFile
from ..tabular.rows import SAMPLE_ROWS, Row
from ..tabular.workbooks import Unreadable, Worksheet
from .columns import has_header, row_entries
from .entries import Entry, Reading, unquoted
from .headers import parse_header
from .thesauri import Lines, content_lines

# Whether a format of rows begins with an index. For the other formats, the rows show it.
INDEXED: dict[str | None, bool] = {"rows": False, "indexed": True}
_HEADER_LINES = 5
_MOST_NAMES = 50
_FIRST_SEPARATOR = re.compile(r'(?:"[^"]*"|[^,;|])*+([,;|])')
_SEPARATOR_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}


def delimited_entries(
    file: TextFile, reading: Reading, table_format: str | None
) -> Iterator[Entry]:
    dialect, _ = delimited.sniff(file, lambda _: False, _separator(file))
    separators = _SEPARATOR_NAMES.get(dialect.separator, excerpt(dialect.separator))
    reading.layout = f"rows of a word and its synonyms, separated by {separators}, one way"
    rows = partial(delimited.records, file, dialect)
    if dialect.separator == "," and table_format is None and not has_header(rows()):
        reading.remark("If a row's words all stand for one another, give --table-format solr.")
    is_csv = table_format or ".csv" in file.path.name.lower()
    if dialect.separator == ";" and not is_csv and not has_header(rows()):
        raise InputError(
            f"{reading.name} has words separated by semicolons, and no header. Give --table-format "
            "openthesaurus if a line's words all stand for one another, or csv if the others are "
            "synonyms of the first."
        )
    return row_entries(rows(), reading, INDEXED.get(table_format))


def _separator(file: TextFile) -> str:
    """Tabs, a header's separator, or what most often ends the first cell, which lists nothing."""
    if any("\t" in line for _, line in content_lines(file)):
        return "\t"
    lines = list(islice(file.lines(), SAMPLE_ROWS))
    for line, separator in product(lines[:_HEADER_LINES], ",;|"):
        if parse_header(tuple(map(unquoted, line.split(separator, _MOST_NAMES)))):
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


def workbook_entries(
    sheets: Sequence[Worksheet], reading: Reading, table_format: str | None
) -> Iterator[Entry]:
    """Of several sheets, each must have a header or be named as notes are."""
    reading.layout = "a workbook's rows of a word and its synonyms, one way"
    filled = {sheet: rows for sheet in sheets if (rows := _filled_rows(sheet, reading))}
    for sheet, rows in filled.items():
        if len(filled) == 1 or has_header(rows):
            yield from row_entries(rows, reading, INDEXED.get(table_format))
        elif sheet.is_notes:
            reading.remark(f"Not reading the sheet {excerpt(sheet.title)}.")
        else:
            raise reading.refusal(
                f"sheet {excerpt(sheet.title)}",
                "the workbook has several sheets, and this one has no header. Name its columns "
                "word and synonyms to have it read, or name the sheet Notes to have it left out.",
            )


def _filled_rows(sheet: Worksheet, reading: Reading) -> list[Row]:
    rows = []
    cell_count = 0
    for number, values in sheet.rows():
        place = f"row {number} of sheet {excerpt(sheet.title)}"
        for value in values:
            if isinstance(value, Unreadable):
                raise reading.refusal(place, value.problem)
        cells = list(map(_as_text, values))
        cell_count += len(re.findall(r"[,;|\t\r\n]", ",".join(cells))) + 1
        reading.check_items(cell_count)
        if any(map(str.strip, cells)):
            rows.append(Row(place, cells))
    return rows


def _as_text(value: object) -> str:
    """A spreadsheet turns the words `true` and `false` into truth values."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
